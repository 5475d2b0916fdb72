"""How the time and memory of `report` grow. Its argument is the barrierbench executable.

The rows are the worst kind: each is a case of its own, with every figure filled in at random.
"""

import csv
import io
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PLAN = "--barrier all --workload field,random,mixed,array --threads 1,2 --dry-run --csv -".split()


def write_rows(path, cases, count):
    generator = random.Random(1)
    with path.open("w", newline="") as stream:
        writer = csv.DictWriter(stream, list(cases[0]))
        writer.writeheader()
        for index in range(count):
            turn, place = divmod(index, len(cases))
            row = dict(cases[place], status="ok", host=f"host{turn % 8}")
            row["epoch_ops"] = 1024 * (1 + turn // 8 % 10)
            row["working_set_bytes"] = 32768 * (1 + turn // 80)
            row.update({name: f"{generator.random():.10g}" for name in row if "_per_op" in name})
            for name in ("overhead_ns", "overhead_cycles"):
                mean = 10 * generator.random()
                for end, factor in (("", 1), ("_low", 0.99), ("_high", 1.01)):
                    row[name + end] = f"{mean * factor:.10g}"
            writer.writerow(row)


def main(program):
    cases = list(csv.DictReader(io.StringIO(subprocess.check_output([program, *PLAN], text=True))))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "results.csv")
        for count in (25_000, 50_000, 100_000):
            write_rows(path, cases, count)
            started = time.monotonic()
            command = [program, "report", path, "--out", folder]
            process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            assert status == 0
            seconds = time.monotonic() - started
            print(f"{count:7,} rows {seconds:5.1f} s {usage.ru_maxrss >> 10:5} MiB", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
