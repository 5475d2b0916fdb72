"""Measures the two targets of `ab`, on x86-64 and an idle machine.

Its arguments are a build tree's executable, a folder for the plug-ins, `copies` or `planted`, and
the first and last seed. Every seed is one call of `ab` with its default settings.
"""

import shutil
import statistics
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))
from executable import Binary  # noqa: E402
from plug_in_builds import YOUNG_CARD, compiled, edited  # noqa: E402

WORKLOADS = ("field", "null", "old-to-young", "array")
# Each link waits one cycle for the last. With four for each store, the chain sets the loop's pace.
LINK = '__asm__ volatile("paddq %%xmm15, %%xmm15" ::: "xmm15");'
STORE = "bb_store(context, write);"
MARK = 'bb_count_exit(context, "card-marked");'
CHAINED = edited(YOUNG_CARD, (STORE, STORE + 4 * LINK))
# One store in five has a young value, and so a fifth link: 0.2 cycle.
SOURCES = {"plain": YOUNG_CARD, "chained": CHAINED, "planted": edited(CHAINED, (MARK, MARK + LINK))}
ONE_IN_FIVE = "--mix=field=80,old-to-young=20"


def main(program, folder, target, first_seed, last_seed):
    barrierbench = Binary(str(Path(program).absolute()))
    files = {name: Path(folder, f"{name}.so") for name in (*SOURCES, "copy")}
    for name, source in SOURCES.items():
        if not files[name].exists():
            compiled(barrierbench, files[name], source)
    shutil.copy(files["plain"], files["copy"])
    rows = []
    for seed in range(int(first_seed), int(last_seed) + 1):
        call = {
            "copies": [files["plain"], files["copy"], "--workload", WORKLOADS[seed % 4]],
            "planted": [files["chained"], files["planted"], ONE_IN_FIVE],
        }[target]
        # A call uses a seed for each round.
        (row,) = barrierbench.table("ab", *call, "--seed", 1000 * seed)
        shown = "case verdict change_cycles change_cycles_low change_cycles_high rounds seconds"
        print(seed, *(row[column] for column in shown.split()), flush=True)
        rows.append(row)
    if rows:
        seconds = statistics.median(float(row["seconds"]) for row in rows)
        print(dict(Counter(row["verdict"] for row in rows)), f"median {seconds:.1f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
