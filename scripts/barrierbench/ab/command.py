"""Says whether B is faster than A. It measures the two in turn, in fresh processes, until each case
is decided or the time is up."""

import argparse
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from barrierbench.ab.amounts import amount
from barrierbench.ab.duel import Duel, Rules
from barrierbench.ab.output import csv_row, print_verdicts
from barrierbench.ab.rounds import measure_rounds
from barrierbench.ab.sides import Side, side_of
from barrierbench.binary import (
    BASELINE,
    OPTION_PREFIX,
    OPTIONAL_OPTIONS,
    Binary,
    Row,
    barrier_options,
    given_store_rate,
)
from barrierbench.errors import EXIT_FAILED, EXIT_INTERRUPTED, EXIT_OK, Refusal, say
from barrierbench.files import require_writable, save_rows
from barrierbench.report.promises import promise_text
from barrierbench.results.labels import axes_text, axis_text
from barrierbench.results.pairing import mismatches, pair_cases, values_taken
from barrierbench.results.reader import Value
from barrierbench.results.summary import ERROR_RATE
from barrierbench.units import counted, duration_text, parse_seconds

PASSES_OPTIONS_ON = True
# Options of `run` that would undo the pairing, or that have no meaning here.
WITHHELD_OPTIONS = ("--barrier", "--table", "--slices", "--benchmark_")


def seconds(text: str) -> float:
    if number := parse_seconds(text):
        return number
    raise argparse.ArgumentTypeError(f"'{text:.80}' is not a time such as 30s or 5min")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    parser.usage = "%(prog)s A B [SELECT] [HOW] [options]"
    parser.allow_abbrev = False
    add("a", metavar="A", help="a barrier, a plug-in's file, or FILE:BARRIER if it has several")
    add("b", metavar="B", help="the same, after the change")
    add("--time", type=seconds, default="60s", help="for all the cases (default: %(default)s)")
    add(
        "--round-time",
        type=seconds,
        default="0.05s",
        metavar="TIME",
        help="for one side of one round (default: %(default)s)",
    )
    add(
        "--margin",
        type=amount,
        metavar="AMOUNT",
        help="the most that is still the same, as in 0.05cycles, 0.02ns or 2%% of A's operation "
        "(default: the larger of 0.1cycles and 1%%)",
    )
    add(
        "--fail-above",
        type=amount,
        metavar="AMOUNT",
        help="exit 1 if a case fails, or B is slower by more than this",
    )
    add("--fail-inconclusive", action="store_true", help="exit 1 if a case is left undecided")
    add("--with-collector", action="store_true", help="add the collector's time to the overhead")
    add("--seed", type=int, default=1, metavar="N", help="of the first round (default: 1)")
    add("--load", type=Path, action="append", metavar="PLUGIN.so", help="for a barrier by name")
    add("--option", action="append", metavar="NAME=N", help="for each side that declares it")
    add("--csv", metavar="FILE", help="write the verdicts; - is standard output, with no table")
    add("--dry-run", action="store_true", help="list the cases; measure and write nothing")


def make_sides(binary: Binary, arguments: argparse.Namespace) -> list[Side]:
    for word in arguments.passed_on:
        if word.startswith(WITHHELD_OPTIONS):
            raise Refusal(f"{word.partition('=')[0]} is not an option of 'ab' (see its --help)")
    # Only the binary knows which options take a value, so the parser gave this one's to A or B.
    for word, following in zip(arguments.passed_on, [*arguments.passed_on[1:], "--"]):
        if word.startswith("--") and "=" not in word and following.startswith("--"):
            raise Refusal(f"{word:.80} lacks its value; both A and B come before the options")
    loaded = Binary(binary.path, [path.absolute() for path in arguments.load or []])
    sides = [
        side_of(given, binary, loaded, list(arguments.passed_on))
        for given in (arguments.a, arguments.b)
    ]
    for option in arguments.option or []:
        name = option.partition("=")[0].lower()
        declaring = [side for side in sides if name in side.binary.names("barrier_option")]
        for side in declaring or sides:
            side.arguments.append(f"--option={option}")
    return sides


def options_of(row: Row, axes: Mapping[str, str]) -> dict[str, Value]:
    cells = {option: row.get(column, "") for option, column in axes.items()}
    cells |= barrier_options(row["options"]) | {"store-rate": given_store_rate(row["name"])}
    return {option: int(x) if x.isdecimal() else x for option, x in cells.items() if x}


def labels_of(pairs: Sequence[Sequence[Mapping[str, Value]]]) -> list[str]:
    """The workload, and whatever tells its cases apart."""

    def label(pair: Sequence[Mapping[str, Value]]) -> str:
        own = [other for other in pairs if other[0]["workload"] == pair[0]["workload"]]
        shown: dict[str, Value] = {}
        for side in (1, 0):
            for option, value in pair[side].items():
                varies = len(values_taken([other[side] for other in own], option)) > 1
                if varies or option in ("workload", "marking", *OPTIONAL_OPTIONS):
                    shown.setdefault(option, value)
        order = dict.fromkeys(["workload", "trace", "mix", *shown])
        return axes_text(shown, order)

    return [label(pair) for pair in pairs]


def note_unlike_sides(a: Row, b: Row) -> None:
    """Either may explain a difference that the user would put down to the barrier's steps."""
    if a["promises"] != b["promises"] and BASELINE not in (a["barrier"], b["barrier"]):
        first, second = (promise_text(row["promises"]) for row in (a, b))
        say(f"they do different jobs: A is among barriers {first}, and B among those {second}")
    first, second = (row["plug_in_compiler"] or row["compiler"] for row in (a, b))
    if first != second:
        say(f"A was compiled by {first}, and B by {second}")


def plan_duels(binary: Binary, sides: Sequence[Side], arguments: argparse.Namespace) -> list[Duel]:
    rows = [side.binary.table(side.call(["--dry-run"])) for side in sides]
    cases = [[options_of(row, binary.axes) for row in side] for side in rows]
    indexes = list(pair_cases(*cases))
    if not indexes:
        raise Refusal(f"'{sides[0].given}' and '{sides[1].given}' have no case in common")
    pairs = [(cases[0][a], cases[1][b]) for a, b in indexes]
    for name, planned, used in zip("AB", rows, map(set, zip(*indexes))):
        if len(used) < len(planned):
            say(f"left out {counted(len(planned) - len(used), 'case')} that only {name} has")
    differences = {(option, a[option], b[option]) for a, b in pairs for option in mismatches(a, b)}
    for option, *values in sorted(differences, key=str):
        first, second = (axis_text(option, value, in_full=True) for value in values)
        flag = "option" if option.startswith(OPTION_PREFIX) else option
        say(f"A has {first} where B has {second}; --{flag} can ask the same of both")
    note_unlike_sides(rows[0][0], rows[1][0])
    # Bonferroni's correction: each case gets its share of the error rate.
    error_rate = ERROR_RATE / len(pairs)
    rules = Rules(error_rate, arguments.margin, arguments.fail_above, arguments.with_collector)
    duels = [
        Duel(label, (rows[0][a], rows[1][b]), rules)
        for label, (a, b) in zip(labels_of(pairs), indexes)
    ]
    for duel in duels:
        duel.note_ending(*duel.planned)
    return duels


def measure_duels(
    sides: Sequence[Side], duels: Sequence[Duel], arguments: argparse.Namespace
) -> None:
    said = set()

    def show(text: str) -> None:
        if sys.stderr.isatty():
            print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)

    def warn(message: str) -> None:
        if message not in said:
            said.add(message)
            show("")
            print(message, file=sys.stderr, flush=True)

    def measure(side: int, planned: Row, seed: int) -> tuple[Row, float]:
        how = [f"--time={arguments.round_time:f}s", f"--seed={seed}"]
        return sides[side].measure(planned, how, warn)

    def on_round(undecided: int, used_seconds: float) -> None:
        show(f"{undecided} of {len(duels)} undecided after {duration_text(used_seconds)}")

    try:
        measure_rounds(duels, measure, arguments.time, arguments.seed, on_round)
    finally:
        show("")


def gate_status(duels: Sequence[Duel], arguments: argparse.Namespace) -> int:
    limit = arguments.fail_above
    undecided = sum(duel.is_undecided for duel in duels)
    if limit and (regressions := sum(duel.is_regression for duel in duels)):
        say(
            f"--fail-above: B is slower by over {limit}, or a side failed, in {regressions:,} of "
            f"{counted(len(duels), 'case')}"
        )
        return EXIT_FAILED
    if arguments.fail_inconclusive and undecided:
        say(f"--fail-inconclusive: {undecided:,} of {counted(len(duels), 'case')} undecided")
        return EXIT_FAILED
    if (limit or arguments.fail_inconclusive) and not any(duel.has_interval for duel in duels):
        raise Refusal("no case has an interval, so the gate has nothing to judge")
    if limit and (unsure := sum(duel.could_hide_regression for duel in duels)):
        say(
            f"--fail-above passes, but a regression could hide in {unsure:,} of "
            f"{counted(len(duels), 'case')}"
        )
    return EXIT_OK


def run(binary: Binary, arguments: argparse.Namespace) -> int:
    require_writable(arguments.csv)
    sides = make_sides(binary, arguments)
    duels = plan_duels(binary, sides, arguments)
    if arguments.dry_run:
        print(*(duel.label for duel in duels), sep="\n")
        return EXIT_OK
    is_interrupted = False
    try:
        measure_duels(sides, duels, arguments)
    except KeyboardInterrupt:
        is_interrupted = True
    if arguments.csv != "-":
        print_verdicts(sides, duels)
        sys.stdout.flush()
    save_rows(arguments.csv, [csv_row(sides, duel) for duel in duels])
    return EXIT_INTERRUPTED if is_interrupted else gate_status(duels, arguments)
