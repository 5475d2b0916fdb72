"""The verdicts, for a terminal and as rows of a CSV."""

import math
import statistics
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence

from barrierbench.ab.duel import DEFAULT_MARGINS, Duel, Rules
from barrierbench.ab.sides import Side
from barrierbench.binary import Row
from barrierbench.files import number_cell
from barrierbench.results.labels import number_text
from barrierbench.results.summary import Interval
from barrierbench.results.verdicts import INCONCLUSIVE, SAME
from barrierbench.units import counted, duration_text

AB_VERSION = 1
WIDTH_CHARACTERS = 100
IDENTITY_COLUMNS = ("host", "cpu_model", "compiler", "version", "commit", "os_kernel", "started")
UNITS = ("cycles", "ns", "percent", "slowdown_points")
ANSWERS = {
    "slower": "B is slower",
    "faster": "B is faster",
    SAME: "they are the same within the margin",
    INCONCLUSIVE: "it is inconclusive",
    "failed": "a side failed",
    "skipped": "a side was skipped",
}


def changes(duel: Duel) -> dict[str, Interval]:
    """By unit, with no entry for one that does not apply."""
    if not (change := duel.change):
        return {}
    cycle_ns, operation_cycles = duel.scale
    points = cycle_ns * statistics.median(each.points_per_ns for each in duel.shown)
    factors = zip(UNITS, (1, cycle_ns, 100 / operation_cycles, points))
    return {unit: change.scaled(factor) for unit, factor in factors if not math.isnan(factor)}


def costs_cycles(duel: Duel) -> list[float]:
    pairs = ((each.a_cycles, each.b_cycles) for each in duel.shown)
    return [statistics.median(side) for side in zip(*pairs)] or [math.nan, math.nan]


def reason(duel: Duel) -> str:
    if duel.verdict != INCONCLUSIVE:
        return duel.ending_reason
    parts = []
    if more_seconds := duel.more_seconds:
        parts.append(f"about {duration_text(more_seconds)} more would decide it")
    elif len(duel.quiet) > 2:
        parts.append("no time would decide it at this margin")
    elif duel.quiet and (least_seconds := duel.seconds_for(math.inf)):
        parts.append(f"it needs at least {duration_text(least_seconds)} more, to have an interval")
    elif not duel.attempts:
        parts.append("the comparison ended before its turn")
    else:
        parts.append("no quiet round from which to say how much longer it would take")
    if (lost := duel.attempts - len(duel.quiet)) > len(duel.quiet):
        # The --time in a run's remedy is that of one round.
        noise = duel.noise.replace("--time is", "--round-time is").replace(
            "longer --time", "longer --round-time"
        )
        parts.append(f"{lost} of {counted(duel.attempts, 'round')} noisy: {noise}")
    return "; ".join(parts)


def wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(
        text,
        WIDTH_CHARACTERS,
        initial_indent=indent,
        subsequent_indent=indent,
        break_on_hyphens=False,
    )


def table_lines(duels: Sequence[Duel]) -> Iterator[str]:
    def figure(change: Interval) -> str:
        centre, low, high = (format(number, "+z.2f") for number in change)
        return centre if math.isnan(change.low) else f"{centre} ({low} to {high})"

    rows = [["case", "A", "B", "B - A, cycles", "ns", "% of A", "margin", "rounds", "verdict"]]
    for duel in duels:
        found = changes(duel)
        mark = "" if duel.quiet else " ~"
        cells = [""] * 6
        if found:
            cells = [number_text(cost) for cost in costs_cycles(duel)]
            cells += [figure(found["cycles"]) + mark, f"{found['ns'].centre:+z.3f}"]
            cells += [f"{found['percent'].centre:+z.1f}", number_text(duel.margin_cycles)]
        rows.append([duel.label, *cells, str(len(duel.quiet)), duel.verdict])
    widths = [max(map(len, column)) for column in zip(*rows)]
    for shown, (label, *cells, verdict) in zip([None, *duels], rows):
        yield "  ".join([label.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), verdict])
        if shown and shown.has_interval and (points := changes(shown).get("slowdown_points")):
            yield f"    the predicted slowdown changes by {figure(points)} points"
        if shown and (text := reason(shown)):
            yield wrapped(text, "    ")


def margin_text(rules: Rules) -> str:
    if rules.margin:
        return str(rules.margin)
    text = f"the larger of {' and '.join(map(str, DEFAULT_MARGINS))}"
    return text + f", but at most {rules.limit}" * bool(rules.limit)


def answer(duels: Sequence[Duel]) -> str:
    counts = Counter(duel.verdict for duel in duels)
    everywhere = {1: "", 2: " in both cases"}.get(len(duels), f" in all {len(duels)} cases")
    parts = [
        f"{text}{everywhere if len(counts) == 1 else ' in ' + counted(counts[verdict], 'case')}"
        for verdict, text in ANSWERS.items()
        if verdict in counts
    ]
    text = f"Answer: {'; '.join(parts)}."
    needs = [duel.more_seconds for duel in duels if duel.verdict == INCONCLUSIVE]
    if needs and all(needs):
        more_seconds = sum(filter(None, needs))
        in_all = duration_text(more_seconds + sum(duel.seconds for duel in duels))
        text += f" Deciding would take about {duration_text(more_seconds)} more: {in_all} in all."
    elif needs:
        is_busy = any(duel.attempts > 2 * len(duel.quiet) for duel in duels)
        text += f" Give a longer --time{', on a quiet machine' * is_busy}."
    return text


def print_verdicts(sides: Sequence[Side], duels: Sequence[Duel]) -> None:
    rules = duels[0].rules
    print(f"A: {sides[0].title}\nB: {sides[1].title}\n", *table_lines(duels), "", sep="\n")
    legend = (
        "A, B and the margin are cycles added to an operation"
        f"{', with the collector' * rules.with_collector}; % is of A's whole operation. "
        "Each figure is the median of the rounds. With 95% "
        f"confidence all the intervals hold at once. The margin is {margin_text(rules)}."
        + " ~: from noisy rounds, and not judged."
        * any(duel.shown and not duel.quiet for duel in duels)
        + " A change of slowdown is a prediction, and its interval leaves out the method's error."
        * any(duel.has_interval and "slowdown_points" in changes(duel) for duel in duels)
        + f" Measured on {duels[0].planned[0]['cpu_model']}, in "
        f"{duration_text(sum(duel.seconds for duel in duels))}."
    )
    print(wrapped(legend), "", wrapped(answer(duels)), sep="\n")


def csv_row(sides: Sequence[Side], duel: Duel) -> Row:
    row = {"ab_version": str(AB_VERSION)}
    row |= {column: duel.planned[0].get(column, "") for column in IDENTITY_COLUMNS}
    row |= {"a": sides[0].given, "b": sides[1].given, "case": duel.label}
    row |= {f"{side}_name": planned["name"] for side, planned in zip("ab", duel.planned)}
    row |= {"threads": duel.planned[0]["threads"], "verdict": duel.verdict, "reason": reason(duel)}
    # A column cannot be marked as noisy, so it has only what was judged.
    found = changes(duel) if duel.quiet else {}
    for side, cost in zip("ab", costs_cycles(duel)):
        row[f"{side}_cycles"] = number_cell(cost) if found else ""
    for unit in UNITS:
        columns = (f"change_{unit}{end}" for end in ("", "_low", "_high"))
        row |= zip(columns, map(number_cell, found[unit]) if unit in found else [""] * 3)
    return row | {
        "margin_cycles": number_cell(duel.margin_cycles) if found else "",
        "rounds": str(len(duel.quiet)),
        "noisy_rounds": str(duel.attempts - len(duel.quiet)),
        "seconds": number_cell(duel.seconds),
        "more_seconds": number_cell(duel.more_seconds or math.nan),
    }
