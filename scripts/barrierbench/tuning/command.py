"""Measures how well the barriers are tuned on this machine: the assembly against the compilers' C,
the effect of moving a kernel, the bulk routines, and the variants against production. It also
checks that `explain` finds planted causes."""

import argparse
import math
import sys
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from barrierbench.binary import BASELINE, Binary, Row, Variant, case_filter
from barrierbench.errors import EXIT_OK, Refusal, say
from barrierbench.files import is_same_path, number_cell, require_writable, save_rows
from barrierbench.results.labels import NO_FIGURE, VARIANTS_HEADING, number_text
from barrierbench.tuning import checks, matches, programs, rivals
from barrierbench.tuning.checks import Check
from barrierbench.tuning.saved import TUNING_VERSION, unmet_in
from barrierbench.units import parse_words

# The single stores whose objects and stream fit in L1.
L1_WORKLOADS = "field,null,same-region,young,old-to-young,hot-slot,array"
VARIANT_WORKLOADS = "field,null,same-region,mixed,random,hot-slot,shared-object,tree,lru-cache"

HEADINGS = {
    "assembly": "cycles by which an assembly kernel is slower than the C; at most the target",
    "placement": "cycles by which moving a kernel changes it the most; at most the target",
    "bulk": "times as fast as the reference; at least the target",
    "variants": "share of production's overhead saved in our loops; at least the target",
    "programs": "share of production's overhead saved on traces; at least the target",
    "causes": "error of explain's cycles for a cause, as a share of the plant; within the target",
}
# These have hundreds of rows, of which only the CSV has all.
ONLY_MISSES_ARE_PRINTED = ("assembly", "placement")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--part", default=",".join(HEADINGS), help="of %(default)s (default: all)")
    add("--other", type=Path, metavar="BINARY", help="another compiler's build, for its C as well")
    add("--barrier", default="all", help="for assembly and placement (default: all)")
    add("--workload", help="for all parts but bulk (default: a choice for each)")
    add(
        "--retry",
        type=Path,
        metavar="CSV",
        help="for assembly: after a change, what that file has not met",
    )
    add("--time", default="0.3s", help="for each case (default: %(default)s)")
    add("--trace", default="all", help="for programs: names or files (default: the shipped ones)")
    add("--trace-time", default="2s", help="for each case of programs (default: %(default)s)")
    add("--csv", metavar="FILE", help="write every comparison; - is standard output, with no text")


class Bench:
    def __init__(self, binary: Binary, options: argparse.Namespace) -> None:
        self._program = binary
        self._options = options
        self.identity = {"tuning_version": str(TUNING_VERSION)}
        self._unmet = unmet_in(options.retry) if options.retry else None
        self._rivals: list[Path] = []
        self._other: Binary | None = None  # only if it has no rivals to give

    def compile_kernels(self, parts: Sequence[str]) -> None:
        """First of all, so that the user is told of the wait."""
        Binary(self._program.path.absolute()).completed()
        if not (self._options.other and "assembly" in parts):
            return
        if folder := rivals.build_folder(self._options.other):
            self._rivals = [rivals.compiled(folder)]
        else:
            say("--other is not in its build folder, so its C is timed apart, and less exactly")
            self._other = Binary(self._options.other.absolute()).completed()

    def _measure(self, *arguments: str, binary: Binary | None = None) -> list[Row]:
        is_replay = any(word.startswith("--trace=") for word in arguments)
        time = self._options.trace_time if is_replay else self._options.time
        rows = (binary or self._program).table([*arguments, "--time", time])
        for column in "host", "cpu_model", "compiler", "version":
            self.identity.setdefault(column, rows[0][column])
        return rows

    def _select(self, barriers: str, workloads: str) -> list[str]:
        return ["run", "--barrier", barriers, "--workload", self._options.workload or workloads]

    def assembly(self) -> Iterable[Check]:
        selection = self._select(self._options.barrier, L1_WORKLOADS)
        selected = self._program.table([*selection, "--dry-run"])
        names = {row["barrier"] for row in selected if row["impl"] == "asm"}
        loaded = Binary(self._program.path, self._rivals)
        call = ["versus", *self._select(",".join(names | {BASELINE}), L1_WORKLOADS)[1:]]

        def is_wanted(key: tuple[str, str]) -> bool:
            return key[0].split()[0] in names and (self._unmet is None or key in self._unmet)

        def measure(planned: Sequence[Row], seed: int) -> list[Row]:
            chosen = case_filter((row["name"], row["threads"]) for row in planned)
            return self._measure(*call, chosen, f"--seed={seed}", binary=loaded)

        planned = matches.plan(loaded.table([*call, "--dry-run"]))
        wanted = [each for each in planned if is_wanted(each.key)]
        if self._unmet and not (wanted or self._other):
            raise Refusal("--retry: no unmet case in that file is of these barriers and compilers")
        found = list(matches.play(wanted, measure))
        if self._other:
            ours = self._measure(*selection, "--impl=asm")
            theirs = self._measure(*selection, "--impl=c", binary=self._other)
            apart = checks.assembly_against_c(ours, theirs)
            found += [check for check in apart if is_wanted((check.case, check.against))]
        return found

    def placement(self) -> Iterable[Check]:
        selection = self._select(self._options.barrier, "field")
        return checks.moved_against_unmoved(self._measure(*selection, "--code-offset=0,16,32,48"))

    def bulk(self) -> Iterable[Check]:
        return checks.bulk_speedups(self._measure("bulk"))

    def variants(self) -> Iterable[Check]:
        variants = self._program.variants
        barriers = ",".join([*variants, *(each.production for each in variants.values())])
        rows = self._measure(*self._select(barriers, VARIANT_WORKLOADS))
        return checks.variant_savings(rows, variants)

    def programs(self) -> Iterable[Check]:
        return programs.hold_contests(lambda call: self._measure("run", *call), self._options.trace)

    def causes(self) -> Iterable[Check]:
        workloads = self._options.workload or "all"
        return checks.planted_causes(
            self._measure("rerun", "--self-check", "--workload", workloads)
        )


def print_part(part: str, found: Sequence[Check], variants: Mapping[str, Variant]) -> None:
    counts = Counter(check.verdict for check in found)
    print(f"\n{part}: {HEADINGS[part]}")
    print(", ".join(f"{count} {verdict}" for verdict, count in counts.most_common()) or "no case")
    if part == "assembly" and found:
        missed, met = (counts[verdict] / len(found) for verdict in ("missed", "met"))
        print(
            f"{missed:.1%} are missed (target: at most {checks.TOLERATED_MISSED_SHARE:.0%}), and "
            f"{1 - met - missed:z.1%} have no verdict (target: under "
            f"{checks.TOLERATED_UNDECIDED_SHARE:.0%})"
        )
    shown = [c for c in found if c.verdict == "missed" or part not in ONLY_MISSES_ARE_PRINTED]
    width = max([38, *(len(check.case) for check in shown)])
    line = f"  {{:{width}}} {{:16}} {{:>6}} {{:>6}} {{:>6}} {{:>6}}  {{}}"
    if shown:
        print(line.format("case", "against", "ours", "theirs", "figure", "target", "verdict"))
    barriers = sorted({check.case.split()[0] for check in shown})
    cause = None
    experimental = [name for name in barriers if name in variants]
    for barrier in sorted(barriers, key=lambda name: name in variants):
        if [barrier] == experimental[:1]:
            print(f"  {VARIANTS_HEADING}")
        for check in (each for each in shown if each.case.split()[0] == barrier):
            numbers = (check.ours, check.theirs, check.figure, check.target)
            figures = ("-" if math.isnan(number) else number_text(number) for number in numbers)
            is_empty = check.verdict == "noisy" and math.isnan(check.ours + check.theirs)
            verdict = NO_FIGURE if is_empty else check.verdict
            if part == "assembly" and check.cause != cause:
                cause = check.cause
                print(f"  next rows' cause: {cause or 'not found'}")
            print(line.format(check.case, check.against[:16], *figures, verdict))
    if experimental:
        print("No runtime ships the experimental variants, and our loops can flatter them:")
    for name in experimental:
        caveat = f"  {name} {variants[name].caveat}."
        print(textwrap.fill(caveat, 100, subsequent_indent="    ", break_on_hyphens=False))
    sys.stdout.flush()


def csv_row(check: Check) -> Row:
    return {
        column: cell if isinstance(cell, str) else number_cell(cell)
        for column, cell in vars(check).items()
    }


def run(binary: Binary, options: argparse.Namespace) -> int:
    bench = Bench(binary, options)
    measurers: dict[str, Callable[[], Iterable[Check]]] = {
        "assembly": bench.assembly,
        "placement": bench.placement,
        "bulk": bench.bulk,
        "variants": bench.variants,
        "programs": bench.programs,
        "causes": bench.causes,
    }
    parts = parse_words("--part", options.part, list(measurers))
    if options.other:
        Binary(options.other.absolute()).names("barrier")
    if options.retry and options.csv and is_same_path(Path(options.csv), options.retry):
        raise Refusal("--csv would replace the file of --retry with only the retried cases")
    require_writable(options.csv)
    if "programs" in parts:
        replays = [f"--trace={options.trace}", f"--time={options.trace_time}"]
        binary.table(["run", *replays, "--dry-run"])
    bench.compile_kernels(parts)
    rows: list[Row] = []
    try:
        for part in parts:
            say(f"measuring: {part}")
            found = list(measurers[part]())
            rows += [bench.identity | csv_row(check) for check in found]
            if options.csv != "-":
                print_part(part, found, binary.variants)
    finally:
        save_rows(options.csv, rows)
    return EXIT_OK
