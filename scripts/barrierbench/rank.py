"""Says which barrier, or which value of another option, is the cheapest in each setting of some
results, and ends with an answer for them all."""

import argparse
import itertools
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from barrierbench.binary import Binary
from barrierbench.errors import EXIT_OK, Refusal, say
from barrierbench.report.findings import listed, spoken, variant_findings
from barrierbench.report.views import BASELINE, Views, grouped, overhead, processors, total, varying
from barrierbench.results.labels import (
    NO_FIGURE,
    VARIANTS_HEADING,
    axes_text,
    estimate_text,
    number_text,
)
from barrierbench.results.reader import read_results
from barrierbench.results.summary import Estimate, Summary, summarise, value_order
from barrierbench.units import counted, parse_words

WIDTH_CHARACTERS = 100
Cost = Callable[[Summary], Estimate]


@dataclass(frozen=True)
class Contest:
    """Cases that differ only in the option that is ranked, by their names."""

    title: str
    cases: dict[str, Summary]
    variants: dict[str, Summary]  # shown under the others, and not ranked with them

    @property
    def is_judged(self) -> bool:
        """A rival that is noisy or failed might have won."""
        statuses = Counter(case.status for case in self.cases.values())
        return statuses["ok"] > 1 and statuses.keys() <= {"ok", "skipped"}

    def cheapest(self, cost: Cost) -> list[str]:
        """With all whose intervals overlap its own."""
        costs = {name: cost(case) for name, case in self.cases.items() if case.status == "ok"}
        best = min(costs.values(), key=lambda each: each.mean)
        return [name for name, each in costs.items() if each.ties(best)]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", type=Path, metavar="INPUT", help="a sweep's folder, or a result CSV")
    add(
        "--by",
        default="barrier",
        metavar="OPTION",
        help="a SELECT option, or option.NAME for a barrier's own (default: barrier)",
    )


def shared_options(cases: Sequence[Summary], options: Sequence[str], ranked: str) -> list[str]:
    """Those of which every rival has the same values. The others are part of a rival's name."""
    rivals = grouped(cases, lambda case: case.axes[ranked]).values()
    return [
        option
        for option in options
        if len({frozenset(case.axes.get(option) for case in rival) for rival in rivals}) == 1
    ]


def contests_of(views: Views, ranked: str) -> Iterator[Contest]:
    # The default working set grows with the threads.
    free = {ranked, "working-set"} if ranked == "threads" else {ranked}
    fixed = [option for option in views.scenario_options if option not in free]
    fixed += ["barrier"] * (ranked != "barrier")
    others = [option for option in views.options if option not in (*fixed, ranked)]
    entrants = (c for c in views.cases if ranked in c.axes and c.axes["barrier"] != BASELINE)
    for cases in grouped(entrants, lambda c: (c.system, views.conditions(c, fixed))).values():
        shared = shared_options(cases, others, ranked)
        for group in grouped(cases, lambda case: views.conditions(case, shared)).values():
            if len(varying(group, [ranked])) == 0:
                continue
            own = grouped(group, lambda case: case.axes[ranked])
            named = {
                spoken(
                    axes_text(views.marked_axes(case), [ranked, *varying(own[value], others)])
                ): case
                for value in sorted(own, key=value_order)
                for case in own[value]
            }
            shown = ["barrier"] * (ranked != "barrier") + [o for o in shared if o in views.varied]
            parts = views.title(group[0], list(free)), axes_text(views.marked_axes(group[0]), shown)
            variants = {name: case for name, case in named.items() if views.is_variant(case)}
            # With nothing else there, they may be ranked among themselves.
            variants = variants if len(variants) < len(named) else {}
            rivals = {name: case for name, case in named.items() if name not in variants}
            yield Contest(", ".join(filter(None, parts)), rivals, variants)


def winners_text(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"a tie of {listed(names)}"


def collector_ns(case: Summary) -> float:
    return total(case).mean - overhead(case).mean


def verdict(contest: Contest) -> str:
    if not contest.is_judged:
        return "not judged"
    alone, together = contest.cheapest(overhead), contest.cheapest(total)
    change = f"; with the collector, {winners_text(together)}" * (alone != together)
    return f"cheapest: {winners_text(alone)}{change}"


def contest_lines(contest: Contest) -> Iterator[str]:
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

    yield contest.title
    yield from itertools.starmap(line, contest.cases.items())
    yield f"  {verdict(contest)}"
    if contest.variants:
        yield f"  {VARIANTS_HEADING}"
        yield from itertools.starmap(line, contest.variants.items())


def standing(contests: Sequence[Contest], cost: Cost) -> str:
    winners = [contest.cheapest(cost) for contest in contests]
    wins = Counter(names[0] for names in winners if len(names) == 1)
    ties = len(contests) - wins.total()
    unbeaten = [name for name in winners[0] if all(name in names for names in winners)]
    everywhere = {1: "here", 2: "in both settings"}.get(
        len(contests), f"in all {len(contests)} settings"
    )
    if len(unbeaten) == len(contests[0].cases):
        return f"it is a tie {everywhere}"
    if len(unbeaten) == 1 and not ties:
        return f"{unbeaten[0]} is the cheapest {everywhere}"
    if unbeaten:
        verb = "is" if len(unbeaten) == 1 else "are each"
        return f"{listed(unbeaten)} {verb} the cheapest, or tied for it, {everywhere}"
    counts = [f"{name} wins {count}" for name, count in wins.most_common()]
    counts += [f"{ties} {'is a tie' if ties == 1 else 'are ties'}"] * bool(ties)
    return f"it depends: of {len(contests)} settings, {', '.join(counts)}"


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
        if len(contest.cheapest(overhead)) > 1
    ]
    if unproven:
        yield (
            f"The mutator's change is unproven in {counted(len(unproven), 'tied setting')} "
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


def lone_replays(views: Views, contests: Sequence[Contest]) -> Iterator[str]:
    """A replay's defaults depend on the barrier, so one selection can make several settings."""
    entered = {case for each in contests for case in (each.cases | each.variants).values()}
    replays = (case for case in views.cases if "trace" in case.axes and case not in entered)
    if names := sorted({str(views.marked_axes(case)["barrier"]) for case in replays} - {BASELINE}):
        yield (
            f"That leaves out replays of {listed(names)}, which have no rival with the same trace, "
            "threads and oops; 'barrierbench report' shows them all."
        )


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
    views = Views(summarise(results), binary)
    contests = list(contests_of(views, ranked))
    if not contests:
        hint = f"; these results vary {listed(sorted(views.varied))}" if views.varied else ""
        raise Refusal(f"no two cases differ only in '{ranked}'{hint}")
    for question in filter(None, results.questions.values()):
        print(textwrap.fill(question, WIDTH_CHARACTERS), end="\n\n")
    for contest in sorted(contests, key=lambda contest: contest.title.split(",")[0]):
        print(*contest_lines(contest), "", sep="\n")
    left_out = lone_replays(views, contests) if ranked == "barrier" else ()
    sentences = [*answer(contests), *left_out, f"Measured on {listed(processors(views.cases))}."]
    for sentence in sentences:
        print(textwrap.fill(sentence, WIDTH_CHARACTERS, break_on_hyphens=False))
    for sentence in variant_findings(views):
        print("\n" + textwrap.fill(sentence, WIDTH_CHARACTERS, break_on_hyphens=False))
    return EXIT_OK
