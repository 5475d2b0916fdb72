"""Pairs the cases of two results, and prints how the overhead of each changed. The intervals hold
for all cases together, so that two runs of one build show no change."""

import argparse
import math
import re
import statistics
import sys
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from barrierbench.binary import BASELINE, OPTIONAL_OPTIONS, SCHEMA_VERSION, Binary
from barrierbench.errors import EXIT_FAILED, EXIT_OK, Refusal, did_you_mean, say
from barrierbench.files import is_same_path, number_cell, require_writable, save_rows
from barrierbench.results.labels import (
    NO_FIGURE,
    axes_text,
    estimate_text,
    number_text,
    system_labels,
)
from barrierbench.results.pairing import pair_cases
from barrierbench.results.reader import COLLECTOR_INTERVAL, Axes, System, is_same_rate, read_results
from barrierbench.results.summary import (
    ERROR_RATE,
    Estimate,
    Summary,
    estimate_cells,
    own_half_widths,
    summarise,
    t_factor,
)
from barrierbench.results.verdicts import INCONCLUSIVE, SAME, is_within
from barrierbench.sweep.folder import RESULTS_NAME
from barrierbench.units import NUMBER, counted

# A few processes say little about how much processes differ, and one says nothing. So their spread
# is pooled with an assumed one, as a share of the time per operation, that weighs as much as this
# many processes. Memory and other cores vary more than a core by itself.
ASSUMED_PROCESSES = 4
CORE_BOUND_SPREAD = 0.02
OTHER_SPREAD = 0.10
CORE_BOUND_BYTES = 64 << 10
BASELINE_TOLERANCE = 0.1

MARGIN_PERCENT = 5

CONCLUSIONS = ("slower", "now fails", "faster", INCONCLUSIVE, SAME, "noisy", "not measured")

# A label, the old case and the new.
Pair = tuple[str, Summary, Summary]
# By the system's label, and the options that identify the case.
Cases = dict[tuple[str, Axes], Summary]


@dataclass(frozen=True)
class Change:
    label: str
    verdict: str
    old_ns: float = math.nan
    new_ns: float = math.nan
    ns: Estimate | None = None
    percent: Estimate | None = None  # of the old time per operation

    def conclusion(self, margin_percent: float) -> str:
        """The released verdict `same` says only that the interval includes zero."""
        if self.verdict == SAME and not (self.percent and is_within(self.percent, margin_percent)):
            return INCONCLUSIVE
        return self.verdict

    def is_regression(self, limit_percent: float) -> bool:
        if self.verdict == "slower" and self.percent:
            return self.percent.mean > limit_percent
        return self.verdict == "now fails"

    def could_hide_regression(self, limit_percent: float) -> bool:
        """It passes the gate, though its interval reaches above the limit."""
        passes = self.verdict in (SAME, "slower") and not self.is_regression(limit_percent)
        return passes and self.percent is not None and self.percent.high > limit_percent


def percentage(text: str) -> float:
    if match := re.fullmatch(NUMBER + " *%", text.strip()):
        return float(match[1])
    raise argparse.ArgumentTypeError(f"'{text}' is not a percentage such as 5%")


def barrier_names(text: str) -> tuple[str, str]:
    old, _, new = (part.strip() for part in text.partition("="))
    if old and new:
        return old, new
    raise argparse.ArgumentTypeError(f"'{text}' is not two barriers' names, as in card=card-cond")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("old", type=Path, metavar="OLD", help="a sweep's folder, or a result CSV")
    add("new", type=Path, metavar="NEW", help="the same, after the change")
    add(
        "--fail-above",
        type=percentage,
        metavar="PERCENT",
        help="exit 1 if a case now fails, or is slower by more than this, as in 5%%",
    )
    add(
        "--margin",
        type=percentage,
        metavar="PERCENT",
        help=f"the most that is still the same (default: --fail-above, or {MARGIN_PERCENT}%%)",
    )
    add(
        "--pair",
        type=barrier_names,
        action="append",
        metavar="OLD=NEW",
        help="compare just these two barriers, whose names differ; may be repeated",
    )
    add("--with-collector", action="store_true", help="add the collector's time to the overhead")
    add("--csv", metavar="FILE", help="write the changes; - is standard output, with no table")


def is_core_bound(case: Summary) -> bool:
    working_set = case.axes.get("working-set")
    return (
        case.axes["threads"] == 1
        and case.axes.get("collector") != "concurrent"
        and isinstance(working_set, int)
        and working_set <= CORE_BOUND_BYTES
    )


def clock_ratio(old: Summary, new: Summary) -> float:
    """How much faster one CPU's clock ran for `new`. That moves every time, and is no barrier's
    doing. Between different CPUs it is part of the difference."""
    rates = [
        case.means["baseline_cycles_per_op"] / case.means["baseline_ns_per_op"]
        for case in (old, new)
        if case.means.get("baseline_cycles_per_op") and case.means.get("baseline_ns_per_op")
    ]
    is_same_cpu = old.system.cpu_model == new.system.cpu_model
    return rates[1] / rates[0] if len(rates) == 2 and is_same_cpu else 1


def baseline_moved(old: Summary, new: Summary) -> bool:
    before, after = (case.means.get("baseline_ns_per_op") for case in (old, new))
    if not (before and after and old.status == new.status == "ok" and is_core_bound(old)):
        return False
    if old.axes.get("work"):
        # Work is sized in time, so it does not follow the clock.
        return False
    return abs(after * clock_ratio(old, new) / before - 1) > BASELINE_TOLERANCE


def change_of(label: str, old: Summary, new: Summary, with_collector: bool, tests: int) -> Change:
    before, after = (case.total if with_collector else case.overhead for case in (old, new))
    now_fails = "failed" in new.row_counts and "failed" not in old.row_counts
    if before is None or after is None or not old.means.get("ns_per_op", 0) > 0:
        is_noisy = "noisy" in (statuses := {old.status, new.status}) and statuses <= {"ok", "noisy"}
        return Change(label, "now fails" if now_fails else "noisy" if is_noisy else "not measured")
    time_ns = old.means["ns_per_op"] + with_collector * old.means.get("collector_ns_per_op", 0)
    sides = ((before, old.processes), (after, new.processes))
    freedom = old.processes + new.processes - 2
    squares = sum((count - 1) * side.deviation**2 for side, count in sides if count > 1)
    spread = CORE_BOUND_SPREAD if is_core_bound(old) else OTHER_SPREAD
    assumed = ASSUMED_PROCESSES * (spread * time_ns) ** 2
    own = [side.half_width for side, count in sides if count == 1]
    if with_collector:
        # A collector's time varies far more than the spread that is assumed.
        own += own_half_widths([old.means, new.means], *COLLECTOR_INTERVAL)
    variance = max(
        (squares + assumed) / (freedom + ASSUMED_PROCESSES),
        squares / max(freedom, 1),
        *((half_width / 2) ** 2 for half_width in own),
    )
    # Bonferroni's correction: each case gets its share of the error rate.
    factor = t_factor(freedom + ASSUMED_PROCESSES, ERROR_RATE / tests)
    half_width = factor * math.sqrt(variance / old.processes + variance / new.processes)
    # A core's time follows its clock. Memory's may or may not, so the interval covers both.
    correction = after.mean * (clock_ratio(old, new) - 1)
    if not is_core_bound(old):
        correction /= 2
        half_width += abs(correction)
    ns = Estimate(after.mean + correction - before.mean, half_width, math.nan)
    if now_fails:
        verdict = "now fails"
    elif "noisy" in (old.status, new.status):
        verdict = "noisy"
    else:
        verdict = "slower" if ns.low > 0 else "faster" if ns.high < 0 else SAME
    percent = Estimate(100 * ns.mean / time_ns, 100 * half_width / time_ns, math.nan)
    return Change(label, verdict, before.mean, after.mean + correction, ns, percent)


def systems_of(cases: Sequence[Summary]) -> dict[System, str]:
    return system_labels({case.system for case in cases})


def by_identity(
    cases: Sequence[Summary], labels: dict[System, str], unshared: Collection[str]
) -> Cases:
    """An option that only one side has a column for counts only where it is not at its default,
    which is where the name mentions it."""
    return {
        (
            labels[case.system],
            tuple(
                (option, value)
                for option, value in case.axes.items()
                if option not in unshared or option == "impl" or f"/{option}:" in case.name
            ),
        ): case
        for case in cases
    }


def case_label(machine: str, case: Summary) -> str:
    name = f"{case.name}/threads:{case.axes['threads']}"
    name = name if case.name else axes_text(case.axes, case.axes)
    return f"{machine}: {name}" if machine else name


def barriers_of(cases: Cases) -> list[str]:
    return sorted({str(case.axes["barrier"]) for case in cases.values()})


def pairs_across(olds: Cases, news: Cases, names: tuple[str, str]) -> Iterator[Pair]:
    """Of two barriers with different names."""
    keys = []
    for side, cases, name in zip(("OLD", "NEW"), (olds, news), names):
        if name not in (known := barriers_of(cases)):
            raise Refusal(f"--pair: {side} has no barrier '{name}'; {did_you_mean(name, known)}")
        keys.append([key for key, case in cases.items() if case.axes["barrier"] == name])
    options = ([dict(axes, machine=machine) for machine, axes in side] for side in keys)
    for first, second in pair_cases(*options):
        old, new = olds[keys[0][first]], news[keys[1][second]]
        yield f"{case_label(keys[0][first][0], old)} -> {case_label('', new)}", old, new


def pairs_of(olds: Cases, news: Cases, arguments: argparse.Namespace) -> list[Pair]:
    names = list(dict.fromkeys(arguments.pair or []))
    before, after = ([b for b in barriers_of(side) if b != BASELINE] for side in (olds, news))
    are_renamed = bool(before and after) and set(before).isdisjoint(after)
    # A gate must not pass because it was given the wrong file.
    if not names and are_renamed and len(before + after) == 2 and arguments.fail_above is None:
        say(f"pairing {before[0]} in OLD with {after[0]} in NEW")
        names = [(before[0], after[0])]
    pairs = [pair for each in names for pair in pairs_across(olds, news, each)]
    if not arguments.pair:
        pairs += [(case_label(k[0], case), case, news[k]) for k, case in olds.items() if k in news]
    if not pairs:
        hint = "; several machines or builds pair by name" * any(machine for machine, _ in olds)
        if are_renamed and not names:
            hint += f"; to pair two barriers, give --pair {before[0]}={after[0]}"
        raise Refusal(f"'{arguments.old}' and '{arguments.new}' have no case in common{hint}")
    for index, (side, cases) in enumerate((("OLD", olds), ("NEW", news))):
        named = {each[index] for each in arguments.pair or []}
        wanted = {c for c in cases.values() if not named or c.axes["barrier"] in named}
        if alone := wanted.difference(both[index] for _, *both in pairs):
            say(f"{counted(len(alone), 'case')} only in {side}")
    return pairs


def paired(binary: Binary, arguments: argparse.Namespace) -> list[Pair]:
    old, new = arguments.old, arguments.new
    sides = [read_results([path], binary.axes) for path in (old, new)]
    for path, results in zip((old, new), sides):
        for warning in results.warnings:
            say(f"{path}: {warning}")
    for trace, rate in sides[0].trace_rates.items():
        new_rate = sides[1].trace_rates.get(trace, rate)
        if not is_same_rate(rate, new_rate):
            say(
                f"the trace '{trace}' was recorded again: it has {rate:g} stores a microsecond in "
                f"OLD, and {new_rate:g} in NEW"
            )
    unshared = (sides[0].columns.keys() ^ sides[1].columns.keys()) - {"values", *OPTIONAL_OPTIONS}
    cases = [summarise(results) for results in sides]
    labels = [systems_of(side) for side in cases]
    if len(labels[0]) == len(labels[1]) == 1:
        for field, before, after in zip(System._fields, *labels[0], *labels[1]):
            if before != after:
                say(f"{field} differs: '{before}' in OLD, '{after}' in NEW")
        labels = [dict.fromkeys(side, "") for side in labels]
    olds, news = (by_identity(*side, unshared) for side in zip(cases, labels))
    return pairs_of(olds, news, arguments)


def print_changes(changes: Sequence[Change], margin_percent: float) -> None:
    print(f"{'':12}{'old ns':>8}{'new ns':>8}{'change, ns':>19}{'change, %':>16}  case")
    for change in changes:
        figures = f"{NO_FIGURE if change.verdict == 'noisy' else '':>35}{'':16}"
        if change.ns and change.percent:
            figures = (
                f"{number_text(change.old_ns):>8}{number_text(change.new_ns):>8}"
                f"{estimate_text(change.ns, '+'):>19}{estimate_text(change.percent, '+'):>16}"
            )
        print(f"{change.conclusion(margin_percent):12}{figures}  {change.label}")
    counts = Counter(change.conclusion(margin_percent) for change in changes)
    print(
        "\nns: the overhead per operation. %: of the old time per operation. With 95% confidence "
        "all the\nintervals hold at once. Noisy cases are not judged.\n"
        f"same: the interval includes zero, and lies within {margin_percent:g}% of it.\n"
        + "inconclusive: it includes zero, but is wider; more repeats or fewer cases narrow it.\n"
        * (INCONCLUSIVE in counts)
        + f"{counted(len(changes), 'case')}: "
        + ", ".join(f"{count:,} {verdict}" for verdict, count in counts.items())
    )


def save_changes(csv_name: str | None, changes: Sequence[Change], margin_percent: float) -> None:
    def cells(change: Change) -> list[str]:
        times = map(number_cell, (change.old_ns, change.new_ns))
        changed = [*estimate_cells(change.ns), *estimate_cells(change.percent)]
        concluded = [change.conclusion(margin_percent), number_cell(margin_percent)]
        return [str(SCHEMA_VERSION), change.label, change.verdict, *times, *changed, *concluded]

    header = ["schema_version", "case", "verdict", "old_ns", "new_ns"]
    header += [f"change_{unit}{end}" for unit in ("ns", "percent") for end in ("", "_low", "_high")]
    header += ["conclusion", "margin_percent"]
    save_rows(csv_name, [dict(zip(header, cells(change))) for change in changes])


def run(binary: Binary, arguments: argparse.Namespace) -> int:
    inputs = [
        path / RESULTS_NAME if path.is_dir() else path for path in (arguments.old, arguments.new)
    ]
    if arguments.csv and any(is_same_path(Path(arguments.csv), path) for path in inputs):
        raise Refusal(f"--csv: '{arguments.csv}' is one of the inputs")
    require_writable(arguments.csv)
    pairs = paired(binary, arguments)
    tests = sum(old.status == new.status == "ok" for _, old, new in pairs)
    changes = [change_of(*pair, arguments.with_collector, max(tests, 1)) for pair in pairs]
    drift = statistics.median(clock_ratio(old, new) for _, old, new in pairs) - 1
    if abs(drift) >= 0.01:
        say(f"the CPU's clock differs by {drift:+.0%} in NEW, whose times are corrected for that")
    if moved := sum(baseline_moved(old, new) for _, old, new in pairs):
        say(
            f"the loop with no barrier itself changed by over {BASELINE_TOLERANCE:.0%} in "
            f"{counted(moved, 'case')}; a slower loop can hide a barrier's cost"
        )
    limit = arguments.fail_above
    margin = next(x for x in (arguments.margin, limit, MARGIN_PERCENT) if x is not None)
    changes.sort(key=lambda change: CONCLUSIONS.index(change.conclusion(margin)))
    save_changes(arguments.csv, changes, margin)
    if arguments.csv != "-":
        print_changes(changes, margin)
    if limit is None:
        return EXIT_OK
    regressions = sum(change.is_regression(limit) for change in changes)
    if not regressions and not tests:
        raise Refusal(
            "no case is ok on both sides, so --fail-above has nothing to judge; measure again, "
            "with a longer time"
        )
    unjudged = sum(change.verdict in ("noisy", "not measured") for change in changes)
    unsure = sum(change.could_hide_regression(limit) for change in changes)
    print(
        f"{counted(regressions, 'regression') if regressions else 'No regression'} above {limit:g}%"
        + f" in the {counted(len(changes) - unjudged, 'case')} judged"
        + (f"; {unjudged:,} could not be" if unjudged else "")
        + (f"; one could hide in {counted(unsure, 'case')}" if unsure else ""),
        file=sys.stderr if arguments.csv == "-" else sys.stdout,
    )
    return EXIT_FAILED if regressions else EXIT_OK
