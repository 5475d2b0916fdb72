"""What the tests of sweep, report, compare and fleets share."""

import csv
import json
import subprocess
import sys
import time
from collections import Counter

SMALL = """
time = "1ms"
repeats = 2
retries = 0

[[matrix]]
barrier = ["none", "card", "card-[cy]*"]
workload = ["field", "null"]
"""


def read_csv(path):
    with open(path, newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream, strict=True))


def write_csv(path, rows, **dialect):
    with open(path, "w", newline="", encoding="utf-8") as stream:
        writer = csv.DictWriter(stream, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return path


def keys(rows):
    return sorted(
        (row["machine"], row["build"], row["name"], row["threads"], row["repeat"]) for row in rows
    )


def rows_by_machine(folder):
    rows = read_csv(folder / "results.csv")
    assert len(set(keys(rows))) == len(rows)
    return Counter(row["machine"] for row in rows)


def journal_rows(folder):
    path = folder / "journal.jsonl"
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    records = map(json.loads, lines)
    return [dict(zip(record["columns"], row)) for record in records for row in record["rows"]]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


def start(barrierbench, *arguments, **options):
    """In a process group of its own, as a shell would start it."""
    return subprocess.Popen(
        [barrierbench.path, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        **options,
    )


def wrapper(barrierbench, path, before="pass", after="pass"):
    """A build that is the real one, but for Python run before and after each measuring call.

    Both see `cases`, the filter that names the batch, and `calls`, which counts from 1.
    `after` may change `output`.
    """
    path.write_text(
        f"""#!{sys.executable}
import os, re, signal, subprocess, sys, time
command = [{barrierbench.path!r}, *sys.argv[1:]]
cases = next((word for word in command if word.startswith("--benchmark_filter")), None)
if not cases:
    os.execv(command[0], command)
with open({str(path) + ".calls"!r}, "a+") as log:
    print(os.getpid(), cases, file=log)
    log.seek(0)
    calls = len(log.readlines())
{before}
output = subprocess.run(command, stdout=subprocess.PIPE).stdout
{after}
sys.stdout.buffer.write(output)
"""
    )
    path.chmod(0o755)
    return f"--build=wrapped={path}"


def calls_of(path):
    """The process id and the filter of each measuring call to a wrapper."""
    log = path.with_name(path.name + ".calls")
    return [line.split() for line in log.read_text().splitlines()] if log.exists() else []
