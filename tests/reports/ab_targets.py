"""Measures the two targets of `ab`, on x86-64 and an idle machine.

Its arguments are a build tree's executable, a folder for the plug-ins, `copies` or `planted`, and
the first and last seed. Every seed is one call of `ab` with its default time.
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
# Each link waits for the last. With this many for each store, the chain sets the loop's pace.
LINKS = 10
PLANTED_CYCLES = 0.2
LINK = '__asm__ volatile("paddq %%xmm15, %%xmm15" ::: "xmm15");'
STORE = "bb_store(context, write);"
MARK = 'bb_count_exit(context, "card-marked");'
CHAINED = edited(YOUNG_CARD, (STORE, STORE + LINKS * LINK))
# A store of a young value has one more link.
SOURCES = {"plain": YOUNG_CARD, "chained": CHAINED, "planted": edited(CHAINED, (MARK, MARK + LINK))}


def planting_options(barrierbench, chained):
    """A link takes one cycle on most cores, and two on Zen 5."""
    (row,) = barrierbench.table("run", "--load", chained, "--mix=field=80,old-to-young=20")
    link_cycles = float(row["cycles_per_op"]) / LINKS
    assert abs(link_cycles - round(link_cycles)) < 0.1, "the chain does not set the pace"
    young = round(100 * PLANTED_CYCLES / round(link_cycles))
    # The default margin would grow with the chain.
    return [f"--mix=field={100 - young},old-to-young={young}", "--margin=0.1cycles"]


def main(program, folder, target, first_seed, last_seed):
    barrierbench = Binary(str(Path(program).absolute()))
    files = {name: Path(folder, f"{name}.so") for name in (*SOURCES, "copy")}
    for name, source in SOURCES.items():
        if not files[name].exists():
            compiled(barrierbench, files[name], source)
    shutil.copy(files["plain"], files["copy"])
    planting = planting_options(barrierbench, files["chained"]) if target == "planted" else []
    rows = []
    for seed in range(int(first_seed), int(last_seed) + 1):
        call = {
            "copies": [files["plain"], files["copy"], "--workload", WORKLOADS[seed % 4]],
            "planted": [files["chained"], files["planted"], *planting],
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
