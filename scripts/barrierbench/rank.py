"""Says which barrier, or which value of another option, is the cheapest in each setting of some
results, and ends with an answer for them all. Only barriers that promise the same are ranked."""

import argparse
import itertools
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from barrierbench.binary import BASELINE, Binary
from barrierbench.errors import EXIT_OK, Refusal, say
from barrierbench.report.contests import Contest, Outcome, contests_of, standing
from barrierbench.report.findings import variant_findings
from barrierbench.report.promises import promise_text
from barrierbench.report.views import Views, grouped, overhead, processors, total, varying
from barrierbench.results.labels import (
    NO_FIGURE,
    VARIANTS_HEADING,
    estimate_text,
    listed,
    number_text,
)
from barrierbench.results.reader import read_results
from barrierbench.results.summary import Summary, summarise
from barrierbench.units import counted, parse_words

WIDTH_CHARACTERS = 100
NO_RIVAL = "not ranked: no rival with the same promise and marking"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", type=Path, metavar="INPUT", help="a sweep's folder, or a result CSV")
    add(
        "--by",
        default="barrier",
        metavar="OPTION",
        help="a SELECT option, or option.NAME for a barrier's own (default: barrier)",
    )
    add("--across-promises", action="store_true", help="rank barriers that do different jobs too")


def outcome_text(outcome: Outcome) -> str:
    if outcome.unclear:
        return f"inconclusive between {listed(outcome.unbeaten)}"
    return outcome.tied[0] if len(outcome.tied) == 1 else f"a tie of {listed(sorted(outcome.tied))}"


def collector_ns(case: Summary) -> float:
    return total(case).mean - overhead(case).mean


def verdict(contest: Contest) -> str:
    if not contest.is_judged:
        return "not judged"
    alone, together = contest.outcome(overhead), contest.outcome(total)
    is_alike = all(set(ours) == set(theirs) for ours, theirs in zip(alone, together))
    change = f"; with the collector, {outcome_text(together)}" * (not is_alike)
    return f"cheapest: {outcome_text(alone)}{change}"


def contest_lines(contest: Contest, is_ranked: bool = True) -> Iterator[str]:
    everyone = contest.cases | contest.variants
    width = max(map(len, everyone))
    impls_differ = bool(varying(list(everyone.values()), ["impl"]))

    def line(name: str, case: Summary) -> str:
        figures = f"{NO_FIGURE}, " * (case.status == "noisy") + f"{case.status}: {case.reason}"
        if case.overhead:
            has_half = "collector_ns_per_op" in case.means
            collector = f"{number_text(collector_ns(case))} ns" if has_half else "none"
            figures = f"{estimate_text(case.overhead):>16} ns   collector {collector}"
            figures += f"   impl {case.axes.get('impl')}" * impls_differ
            figures += "   noisy" * (case.status == "noisy")
        return f"  {name:{width}} {figures}"

    yield contest.title + f"; barriers {promise_text(contest.promises or '')}" * bool(
        contest.promises
    )
    yield from itertools.starmap(line, contest.cases.items())
    if contest.cases:
        yield f"  {verdict(contest) if is_ranked else NO_RIVAL}"
    if contest.variants:
        yield f"  {VARIANTS_HEADING}"
        yield from itertools.starmap(line, contest.variants.items())


def span_text(changes: Sequence[float]) -> str:
    return " to ".join(dict.fromkeys(f"{change:+z.2f}" for change in (min(changes), max(changes))))


def changes(contests: Sequence[Contest], before: str, after: str) -> Iterator[str]:
    pairs = [(contest.cases[before], contest.cases[after]) for contest in contests]
    changes_ns = [overhead(new).mean - overhead(old).mean for old, new in pairs]
    mutator = span_text(changes_ns)
    collector = span_text([collector_ns(new) - collector_ns(old) for old, new in pairs])
    yield (
        f"Going from {before} to {after} changes an operation's mean by {mutator} ns for the "
        f"mutator, and by {collector} ns for the collector."
    )
    unproven = [
        change_ns
        for change_ns, contest in zip(changes_ns, contests)
        if not contest.outcome(overhead).beaten
    ]
    if unproven:
        yield (
            f"The mutator's change is unproven in {counted(len(unproven), 'setting')} "
            f"({span_text(unproven)} ns); more repeats narrow the intervals."
        )


def answer(contests: Sequence[Contest]) -> Iterator[str]:
    judged = [contest for contest in contests if contest.is_judged]
    if all(len(contest.cases) == 1 for contest in contests):
        yield "No ranking: there is only one barrier in each setting, apart from the variants."
        return
    if not judged:
        yield "No answer: no setting has all of its cases ok. Measure again, with a longer time."
        return
    yield f"Answer: for the mutator, {standing(judged, overhead)}."
    yield f"With the collector's time added, {standing(judged, total)}."
    names = list(judged[0].cases)
    if len(names) == 2 and all(list(contest.cases) == names for contest in judged):
        yield from changes(judged, *names)
    if len(judged) < len(contests):
        yield f"That leaves out {counted(len(contests) - len(judged), 'setting')}, not judged."
    if any(case.processes == 1 for contest in judged for case in contest.cases.values()):
        yield "Some intervals are from one run; a sweep's repeats show how the machine changes."


def answers(contests: Sequence[Contest]) -> Iterator[list[str]]:
    """One for each promise, on recorded programs and then on the workloads."""
    leagues = grouped(contests, lambda contest: (contest.is_of_program, contest.promises))
    for (is_of_program, promises), league in leagues.items():
        heading = "On recorded programs" if is_of_program else "On the workloads"
        if promises is not None:
            heading += f", among barriers {promise_text(promises)}"
        yield [f"{heading}:"] * (len(leagues) > 1 or bool(promises)) + list(answer(league))


def leftovers(views: Views, ranked: str, contests: Sequence[Contest]) -> Iterator[Contest]:
    """The cases that have a rival only across promises, whose figures are still worth showing."""
    entered = {case for each in contests for case in (each.cases | each.variants).values()}
    for contest in contests_of(views, ranked, across_promises=True):
        cases, variants = (
            {name: case for name, case in own.items() if case not in entered}
            for own in (contest.cases, contest.variants)
        )
        if cases or variants:
            yield Contest(contest.title, cases, variants, None)


def without_rivals(views: Views, contests: Sequence[Contest]) -> Iterator[str]:
    """A replay's defaults depend on the barrier, so one selection can make several settings."""

    def kind(case: Summary) -> tuple[object, bool]:
        return case.axes["barrier"], "trace" in case.axes

    entered = {kind(case) for each in contests for case in (each.cases | each.variants).values()}
    lone = [c for c in views.cases if kind(c) not in entered and c.axes["barrier"] != BASELINE]
    for are_replays, cases in grouped(lone, lambda case: "trace" in case.axes).items():
        names = sorted({str(views.marked_axes(case)["barrier"]) for case in cases})
        shared = "marking, trace, threads and oops" if are_replays else "marking and setting"
        yield (
            f"Not ranked: {'replays of ' * are_replays}{', '.join(names)}, with no rival that has "
            f"the same promise, {shared}."
        )
    if lone:
        yield "'barrierbench report' shows them all, and --across-promises ranks different jobs."
    if any("trace" in case.axes for case in lone):
        yield "Replays have the same threads and oops if both options are given to the run."


def run(binary: Binary, arguments: argparse.Namespace) -> int:
    results = read_results(arguments.inputs, binary.axes)
    ranked, *more = parse_words("--by", arguments.by, list(binary.axes | results.columns))
    if more:
        raise Refusal("--by takes one option")
    if ranked in ("trace", "store-rate"):
        raise Refusal(
            f"--by {ranked}: the cost of one store does not rank programs; 'barrierbench report' "
            "gives each one's slowdown"
        )
    for warning in results.warnings:
        say(warning)
    views = Views(summarise(results), binary, results.promises)
    contests = list(contests_of(views, ranked, arguments.across_promises))
    unranked = list(leftovers(views, ranked, contests))
    if not contests and not unranked:
        hint = f"; these results vary {listed(sorted(views.varied))}" if views.varied else ""
        raise Refusal(f"no two cases differ only in '{ranked}'{hint}")
    for question in filter(None, results.questions.values()):
        print(textwrap.fill(question, WIDTH_CHARACTERS), end="\n\n")
    for contest in sorted(contests, key=lambda c: (not c.is_of_program, c.title.split(",")[0])):
        print(*contest_lines(contest), "", sep="\n")
    for contest in unranked:
        print(*contest_lines(contest, is_ranked=False), "", sep="\n")
    left_out = list(without_rivals(views, contests)) if ranked == "barrier" else []
    paragraphs = [
        *(list(answers(contests)) or [["No ranking: no two of these barriers do the same job."]]),
        [*left_out, f"Measured on {listed(processors(views.cases))}."],
        *([sentence] for sentence in variant_findings(views)),
    ]
    fill = textwrap.TextWrapper(WIDTH_CHARACTERS, break_on_hyphens=False).fill
    print("\n\n".join("\n".join(map(fill, sentences)) for sentences in paragraphs))
    return EXIT_OK
