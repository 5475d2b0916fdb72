"""Pairs the cases of two results, and prints how the overhead of each changed. The intervals hold
for all cases together, so that two runs of one build show no change."""

import argparse
import math
import re
import statistics
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from barrierbench.binary import OPTIONAL_OPTIONS, SCHEMA_VERSION, Binary
from barrierbench.errors import EXIT_FAILED, EXIT_OK, Refusal, say
from barrierbench.files import number_cell, write_csv
from barrierbench.results.labels import (
    NO_FIGURE,
    axes_text,
    estimate_text,
    number_text,
    system_labels,
)
from barrierbench.results.reader import RATE_TOLERANCE, System, read_results
from barrierbench.results.summary import (
    ERROR_RATE,
    Estimate,
    Summary,
    estimate_cells,
    summarise,
    t_factor,
)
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

VERDICTS = ("slower", "now fails", "faster", "same", "noisy", "not measured")


@dataclass(frozen=True)
class Change:
    label: str
    verdict: str
    old_ns: float = math.nan
    new_ns: float = math.nan
    ns: Estimate | None = None
    percent: Estimate | None = None  # of the old time per operation


def percentage(text: str) -> float:
    if match := re.fullmatch(NUMBER + " *%", text.strip()):
        return float(match[1])
    raise argparse.ArgumentTypeError(f"'{text}' is not a percentage such as 5%")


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
    add("--with-collector", action="store_true", help="add the collector's time to the overhead")
    add("--csv", type=Path, metavar="FILE", help="also write the changes to this file")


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
    variance = max(
        (squares + assumed) / (freedom + ASSUMED_PROCESSES),
        squares / max(freedom, 1),
        *((side.half_width / 2) ** 2 for side, count in sides if count == 1),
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
        verdict = "slower" if ns.low > 0 else "faster" if ns.high < 0 else "same"
    percent = Estimate(100 * ns.mean / time_ns, 100 * half_width / time_ns, math.nan)
    return Change(label, verdict, before.mean, after.mean + correction, ns, percent)


def systems_of(cases: Sequence[Summary]) -> dict[System, str]:
    return system_labels({case.system for case in cases})


def by_identity(
    cases: Sequence[Summary], labels: dict[System, str], unshared: Collection[str]
) -> dict[tuple[str, object], Summary]:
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


def paired(binary: Binary, old: Path, new: Path) -> list[tuple[str, Summary, Summary]]:
    sides = [read_results([path], binary.axes) for path in (old, new)]
    for path, results in zip((old, new), sides):
        for warning in results.warnings:
            say(f"{path}: {warning}")
    for trace, rate in sides[0].trace_rates.items():
        new_rate = sides[1].trace_rates.get(trace, rate)
        if not math.isclose(rate, new_rate, rel_tol=RATE_TOLERANCE):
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
    pairs = []
    for key, case in olds.items():
        if key in news:
            name = f"{case.name}/threads:{case.axes['threads']}"
            name = name if case.name else axes_text(case.axes, case.axes)
            pairs.append((f"{key[0]}: {name}" if key[0] else name, case, news[key]))
    if not pairs:
        hint = "; several machines or builds pair by name" if any(labels[0].values()) else ""
        raise Refusal(f"'{old}' and '{new}' have no case in common{hint}")
    for side, count in (("OLD", len(olds)), ("NEW", len(news))):
        if count > len(pairs):
            say(f"{counted(count - len(pairs), 'case')} only in {side}")
    return pairs


def print_changes(changes: Sequence[Change]) -> None:
    print(f"{'':12}{'old ns':>8}{'new ns':>8}{'change, ns':>19}{'change, %':>16}  case")
    for change in changes:
        figures = f"{NO_FIGURE if change.verdict == 'noisy' else '':>35}{'':16}"
        if change.ns and change.percent:
            figures = (
                f"{number_text(change.old_ns):>8}{number_text(change.new_ns):>8}"
                f"{estimate_text(change.ns, '+'):>19}{estimate_text(change.percent, '+'):>16}"
            )
        print(f"{change.verdict:12}{figures}  {change.label}")
    counts = Counter(change.verdict for change in changes)
    print(
        "\nns: the overhead per operation. %: of the old time per operation. With 95% confidence "
        "all the\nintervals hold at once. Noisy cases are not judged.\n"
        + f"{counted(len(changes), 'case')}: "
        + ", ".join(f"{count:,} {verdict}" for verdict, count in counts.items())
    )


def save_changes(path: Path, changes: Sequence[Change]) -> None:
    def cells(change: Change) -> list[str]:
        times = map(number_cell, (change.old_ns, change.new_ns))
        changed = [*estimate_cells(change.ns), *estimate_cells(change.percent)]
        return [str(SCHEMA_VERSION), change.label, change.verdict, *times, *changed]

    header = ["schema_version", "case", "verdict", "old_ns", "new_ns"]
    header += [f"change_{unit}{end}" for unit in ("ns", "percent") for end in ("", "_low", "_high")]
    write_csv(path, header, map(cells, changes))


def run(binary: Binary, arguments: argparse.Namespace) -> int:
    inputs = [
        path / RESULTS_NAME if path.is_dir() else path for path in (arguments.old, arguments.new)
    ]
    if arguments.csv and arguments.csv.resolve() in map(Path.resolve, inputs):
        raise Refusal(f"--csv: '{arguments.csv}' is one of the inputs")
    pairs = paired(binary, arguments.old, arguments.new)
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
    changes.sort(key=lambda change: VERDICTS.index(change.verdict))
    if arguments.csv:
        save_changes(arguments.csv, changes)
    print_changes(changes)
    limit = arguments.fail_above
    if limit is None:
        return EXIT_OK
    regressions = sum(
        change.verdict == "now fails"
        or (
            change.verdict == "slower"
            and change.percent is not None
            and change.percent.mean > limit
        )
        for change in changes
    )
    if not regressions and not tests:
        raise Refusal(
            "no case is ok on both sides, so --fail-above has nothing to judge; measure again, "
            "with a longer time"
        )
    unjudged = sum(change.verdict in ("noisy", "not measured") for change in changes)
    print(
        f"{counted(regressions, 'regression') if regressions else 'No regression'} above {limit:g}%"
        + f" in the {counted(len(changes) - unjudged, 'case')} judged"
        + (f"; {unjudged:,} could not be" if unjudged else "")
    )
    return EXIT_FAILED if regressions else EXIT_OK
