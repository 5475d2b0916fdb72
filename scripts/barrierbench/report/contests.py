"""Cases that differ in one option only, and which of them can be shown to be the cheapest."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from barrierbench.binary import BASELINE
from barrierbench.report.promises import promise_order
from barrierbench.report.views import Views, grouped, overhead, varying
from barrierbench.results.labels import axes_text, listed, spoken
from barrierbench.results.summary import Estimate, Summary, value_order
from barrierbench.results.verdicts import INCONCLUSIVE, SAME, is_within

# The larger applies. Two overlapping intervals are a tie if they rule out a difference this large.
MARGIN_CYCLES = 0.1
MARGIN_SHARE = 0.05
APART = "apart"

Cost = Callable[[Summary], Estimate]


def cycle_ns(case: Summary) -> float:
    """Zero if the rows do not say."""
    cycles = case.means.get("baseline_cycles_per_op")
    return case.means.get("baseline_ns_per_op", 0) / cycles if cycles else 0


def relation(first: Summary, second: Summary, cost: Cost = overhead) -> str:
    ours, theirs = cost(first), cost(second)
    if not ours.overlaps(theirs):
        return APART
    smaller_ns = min(abs(ours.mean), abs(theirs.mean))
    margin_ns = max(MARGIN_CYCLES * cycle_ns(first), MARGIN_SHARE * smaller_ns)
    return SAME if is_within(ours.less(theirs), margin_ns) else INCONCLUSIVE


class Outcome(NamedTuple):
    """Names, in order of their means."""

    tied: list[str]  # the one with the lowest mean, and those that cost the same
    unclear: list[str]  # those that cannot be told from it
    beaten: list[str]

    @property
    def unbeaten(self) -> list[str]:
        return self.tied + self.unclear


@dataclass(frozen=True)
class Contest:
    title: str
    cases: dict[str, Summary]
    variants: dict[str, Summary]  # shown under the others, and not ranked with them
    promises: str | None  # None where they were not kept apart

    @property
    def sample(self) -> Summary:
        return next(iter(self.cases.values()))

    @property
    def is_of_program(self) -> bool:
        return "trace" in self.sample.axes

    @property
    def is_judged(self) -> bool:
        """A rival that is noisy or failed might have won."""
        statuses = Counter(case.status for case in self.cases.values())
        return statuses["ok"] > 1 and statuses.keys() <= {"ok", "skipped"}

    def only_ok(self) -> "Contest":
        return replace(self, cases={n: c for n, c in self.cases.items() if c.status == "ok"})

    def outcome(self, cost: Cost) -> Outcome:
        cases = self.only_ok().cases
        leader, *rest = sorted(cases, key=lambda name: cost(cases[name]).mean)
        found = grouped(rest, lambda name: relation(cases[leader], cases[name], cost))
        return Outcome([leader, *found[SAME]], found[INCONCLUSIVE], found[APART])


def shared_options(cases: Sequence[Summary], options: Sequence[str], ranked: str) -> list[str]:
    """Those of which every rival has the same values. The others are part of a rival's name."""
    rivals = grouped(cases, lambda case: case.axes[ranked]).values()
    return [
        option
        for option in options
        if len({frozenset(case.axes.get(option) for case in rival) for rival in rivals}) == 1
    ]


def contest_of(
    views: Views, group: Sequence[Summary], ranked: str, title: str, promises: str | None
) -> Contest:
    own = grouped(group, lambda case: case.axes[ranked])
    named: dict[str, Summary] = {}
    for value in sorted(own, key=value_order):
        options = [ranked, *varying(own[value], views.options)]
        named |= {spoken(axes_text(views.marked_axes(c), options)): c for c in own[value]}
    variants = {name: case for name, case in named.items() if views.is_variant(case)}
    # Another option may be ranked within one variant.
    variants = variants if len(variants) < len(named) else {}
    rivals = {name: case for name, case in named.items() if name not in variants}
    return Contest(title, rivals, variants, promises)


def contests_of(views: Views, ranked: str, across_promises: bool = False) -> Iterator[Contest]:
    """Those of recorded programs come first."""
    # The default working set grows with the threads.
    free = {ranked, "working-set"} if ranked == "threads" else {ranked}
    fixed = [option for option in views.scenario_options if option not in free]
    by_promise = ranked == "barrier" and not across_promises
    # A barrier has next to nothing to do with marking off, so that never meets marking on.
    fixed += ["barrier"] * (ranked != "barrier") + ["marking"] * by_promise
    others = [option for option in views.options if option not in (*fixed, ranked)]

    def promises(case: Summary) -> str | None:
        return views.promises_of(case) if by_promise else None

    entrants = [c for c in views.cases if ranked in c.axes and c.axes["barrier"] != BASELINE]
    entrants.sort(key=lambda case: ("trace" not in case.axes, promise_order(promises(case) or "")))
    for cases in grouped(
        entrants, lambda case: (case.system, promises(case), views.conditions(case, fixed))
    ).values():
        shared = shared_options(cases, others, ranked)
        shown = ["barrier"] * (ranked != "barrier") + ["marking"] * by_promise
        telling = {*varying(cases, shared), *views.unusual(cases[0])}
        shown += [option for option in shared if option in telling]
        for group in grouped(cases, lambda case: views.conditions(case, shared)).values():
            if varying(group, [ranked]):
                first = group[0]
                parts = views.title(first, list(free)), axes_text(views.marked_axes(first), shown)
                title = ", ".join(filter(None, parts))
                yield contest_of(views, group, ranked, title, promises(first))


def standing(contests: Sequence[Contest], cost: Cost) -> str:
    """How they went, taken together."""
    outcomes = [contest.outcome(cost) for contest in contests]
    wins = Counter(each.tied[0] for each in outcomes if len(each.unbeaten) == 1)
    unclear = sum(bool(each.unclear) for each in outcomes)
    ties = len(contests) - wins.total() - unclear
    unbeaten = [name for name in outcomes[0].unbeaten if all(name in o.unbeaten for o in outcomes)]
    everywhere = {1: "here", 2: "in both settings"}.get(
        len(contests), f"in all {len(contests)} settings"
    )
    if unclear == len(contests):
        return f"it is inconclusive {everywhere}"
    if not unclear and not any(each.beaten for each in outcomes):
        return f"it is a tie {everywhere}"
    if not unclear and len(unbeaten) == 1 and not ties:
        return f"{unbeaten[0]} is the cheapest {everywhere}"
    if not unclear and unbeaten:
        verb = "is" if len(unbeaten) == 1 else "are each"
        return f"{listed(unbeaten)} {verb} the cheapest, or tied for it, {everywhere}"
    counts = [f"{name} wins {count}" for name, count in wins.most_common()]
    counts += [f"{ties} {'is a tie' if ties == 1 else 'are ties'}"] * bool(ties)
    counts += [f"{unclear} {'is' if unclear == 1 else 'are'} inconclusive"] * bool(unclear)
    fields = {frozenset(each.unbeaten + each.beaten) for each in outcomes}
    uneven = ", though not every barrier ran in each" * (len(fields) > 1)
    text = f"of {len(contests)} settings, {', '.join(counts)}{uneven}"
    return "it depends: " * (not unbeaten) + text
