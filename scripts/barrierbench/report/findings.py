"""What the data says, in sentences. Only cases that are ok count, and only like meets like."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from barrierbench.binary import BASELINE
from barrierbench.report.contests import APART, Contest, contests_of, relation, standing
from barrierbench.report.promises import promise_text
from barrierbench.report.views import (
    Trend,
    Views,
    grouped,
    in_turn,
    overhead,
    processors,
    total,
    values_of,
)
from barrierbench.results.labels import (
    VARIANT_MARK,
    axis_text,
    estimate_text,
    listed,
    number_text,
    spoken,
)
from barrierbench.results.summary import Summary, value_order
from barrierbench.results.verdicts import INCONCLUSIVE, SAME
from barrierbench.units import counted

PROGRAM_LIMIT = 3
LONE_LIMIT = 6
LEAGUE_LIMIT = 16
SYSTEM_LIMIT = 8
CONTRAST_LIMIT = 4
# A loop of one path can show a quirk of the processor, so mixes of paths lead.
LEADING_WORKLOADS = ("mix", "mixed")

Pair = tuple[Summary, Summary]


def cost(case: Summary) -> str:
    return f"{estimate_text(overhead(case))} ns"


def cost_with_slowdown(case: Summary) -> str:
    percent, low, high = (case.means.get(f"slowdown_percent{e}") for e in ("", "_low", "_high"))
    if percent is None or low is None or high is None:
        return cost(case)
    ends = " to ".join(format(end, "z.1f") for end in (low, high))
    return f"{cost(case)}, a predicted slowdown of {percent:z.1f}% ({ends})"


def contenders(cases: Sequence[Summary]) -> list[Summary]:
    return [case for case in cases if case.status == "ok" and case.axes["barrier"] != BASELINE]


def ranking(contest: Contest) -> str:
    cases = contest.cases
    tied, unclear, beaten = contest.outcome(overhead)
    best = cases[tied[0]]
    is_duel = len(tied) == len(beaten) == 1 and not unclear
    if unclear:
        others = listed([f"{name} ({cost(cases[name])})" for name in unclear])
        bound_ns = max(overhead(cases[name]).less(overhead(best)).high for name in unclear)
        ties = f" and ties with {listed(tied[1:])}," if tied[1:] else ""
        text = (
            f"inconclusive. {tied[0]} has the lowest mean, {cost_with_slowdown(best)},{ties} but "
            f"cannot be told from {others}"
        )
        text += "." if math.isnan(bound_ns) else f"; it saves at most {number_text(bound_ns)} ns."
    elif len(tied) > 1:
        text = f"{listed(tied)} tie" + " for the cheapest" * bool(beaten)
        text += f", at {cost_with_slowdown(best)}."
    elif is_duel:
        saving = overhead(cases[beaten[0]]).less(overhead(best))
        text = (
            f"{tied[0]} is cheaper than {beaten[0]} by {estimate_text(saving)} ns. It costs "
            f"{cost_with_slowdown(best)}, against {cost_with_slowdown(cases[beaten[0]])}."
        )
    else:
        text = f"{tied[0]} is the cheapest of {1 + len(beaten)}, at {cost_with_slowdown(best)}."
    if beaten and not is_duel:
        worst = cases[beaten[-1]]
        rest = [cases[name] for name in tied + unclear + beaten[:-1]]
        if any(overhead(case).mean > overhead(worst).mean for case in rest):
            verb = f"costs more than {tied[0]}"
        elif all(relation(worst, case) == APART for case in rest):
            verb = "costs the most"
        else:
            verb = "has the highest mean"
        text += f" {beaten[-1]} {verb}, {cost_with_slowdown(worst)}."
    together = contest.outcome(total)
    if overtaken := [name for name in tied + unclear if name in together.beaten]:
        leader, *losers = (
            f"{name} ({estimate_text(total(cases[name]))} ns)"
            for name in (together.tied[0], *overtaken)
        )
        verb = "overtakes" if overtaken == tied[:1] else "is cheaper than"
        text += f" With the collector's work added, {leader} {verb} {listed(losers)}."
    if doubtful := [name for name, case in cases.items() if case.status in ("noisy", "failed")]:
        text += f" That leaves out {listed(doubtful)}, with no figure to rely on."
    return f"{contest.title}: {text} Measured on {processors([best])[0]}."


def gap_ns(cases: Iterable[Summary]) -> float:
    """The most by which two of them are sure to differ."""
    costs = [overhead(case) for case in cases]
    return max(each.low for each in costs) - min(each.high for each in costs)


def league_findings(contests: Sequence[Contest]) -> list[str]:
    """Of one promise on one machine: a count of all the settings, and the most telling ones."""

    def place(contest: Contest) -> tuple[bool, bool, int]:
        axes = contest.sample.axes
        is_leading = axes["workload"] in LEADING_WORKLOADS
        return not is_leading, axes.get("marking") == "on", -len(contest.only_ok().cases)

    shown = sorted(contests, key=place)[: PROGRAM_LIMIT if contests[0].is_of_program else 1]
    rest = [contest for contest in contests if all(contest is not each for each in shown)]
    shown += sorted(rest, key=lambda contest: gap_ns(contest.only_ok().cases.values()))[-1:]
    sentences = [ranking(contest) for contest in shown]
    if len(shown) < len(contests):
        processor = processors([contests[0].sample])[0]
        doubtful = sum(not contest.is_judged for contest in contests)
        sentences.insert(
            0,
            f"Overall: {standing(contests, overhead)}."
            + f" A noisy or failed rival is left out of {doubtful:,} of them." * bool(doubtful)
            + f" Measured on {processor}.",
        )
    return sentences


def lone_findings(views: Views, cases: Sequence[Summary]) -> Iterator[str]:
    """For barriers that have no rival."""
    sound = [case for case in contenders(cases) if not views.is_variant(case)]
    by_form = grouped(sound, lambda case: (case.system, views.form(case))).values()
    for case in list(in_turn(by_form))[:LONE_LIMIT]:
        name = spoken(views.form_labels([case])[0])
        yield (
            f"{views.title(case)}: {name} adds {cost_with_slowdown(case)}. No other barrier with "
            f"its promise is ok here. Measured on {processors([case])[0]}."
        )


def rankings(views: Views, contests: Sequence[Contest], of_programs: bool) -> dict[str, list[str]]:
    """By heading, each of which is of one promise."""
    start = "Recorded programs" if of_programs else "Workloads"
    cases = [case for case in views.cases if ("trace" in case.axes) == of_programs]
    own = [contest for contest in contests if contest.is_of_program == of_programs]
    leagues = grouped(own, lambda contest: (contest.sample.system, contest.promises)).values()
    by_system = grouped(leagues, lambda league: league[0].sample.system).values()
    found = {}
    for league in list(in_turn(by_system))[:LEAGUE_LIMIT]:
        where = f" on {views.systems[league[0].sample.system]}" * (len(views.systems) > 1)
        heading = f"{start}{where}: barriers {promise_text(league[0].promises or '')}"
        found[heading] = league_findings(league)
    others = [] if found else list(lone_findings(views, cases))
    if len(leagues) > LEAGUE_LIMIT:
        others.append(
            f"Left out: {len(leagues) - LEAGUE_LIMIT:,} more rankings, which 'rank' gives."
        )
    if of_programs and (noisy := sum(case.status == "noisy" for case in cases)):
        others.append(
            f"Not judged: {noisy:,} of {counted(len(cases), 'replay')}, for being noisy. Measure "
            "them again on a quiet machine."
        )
    return found | {start + ": the rest" * bool(found): others}


def contrast(views: Views, pairs: Sequence[Pair], before: str, after: str, option: str) -> str:
    """How the second of each pair compares with the first."""
    found = grouped(pairs, lambda pair: relation(*pair))
    apart = found[APART]
    dearer = sum(overhead(b).mean > overhead(a).mean for a, b in apart)
    counts = {"dearer": dearer, "cheaper": len(apart) - dearer}
    counts |= {"a tie": len(found[SAME]), "inconclusive": len(found[INCONCLUSIVE])}
    parts = [f"{word} in {counted(count, 'case')}" for word, count in counts.items() if count]
    text = f"{after} against {before}: {listed(parts)}."
    if apart:
        first, second = max(apart, key=gap_ns)
        where = f" on {views.systems[first.system]}" if option and len(views.systems) > 1 else ""
        without = [option, "working-set"] if option == "threads" else [option]
        scenario = views.scenario_label(first, without)
        form = views.form_labels([max(first, second, key=lambda c: len(c.axes))], option)[0]
        if option == "barrier":
            case = ", ".join(filter(None, [scenario, form]))
        else:
            case = f"{spoken(form)} on {scenario}"
        text += f" The largest change is for {case}{where}: from {cost(first)} to {cost(second)}."
    return f"{text} Measured on {listed(processors(case for pair in pairs for case in pair))}."


def option_effects(views: Views, option: str, trends: Sequence[Trend]) -> Iterator[str]:
    """A number's ends are compared; each word is compared with the first."""
    pairs: list[Pair] = []
    for line in (contenders(line) for trend in trends for line in trend.lines):
        line.sort(key=lambda case: value_order(case.axes[option]))
        if len(line) > 1 and not isinstance(line[0].axes[option], str):
            pairs.append((line[0], line[-1]))
        else:
            line.sort(key=lambda case: case.axes[option] != views.usual[option])
            pairs += [(line[0], case) for case in line[1:]]
    groups = grouped(pairs, lambda pair: (pair[0].axes[option], pair[1].axes[option]))
    for ends in sorted(groups, key=lambda ends: -len(groups[ends]))[:CONTRAST_LIMIT]:
        before, after = (axis_text(option, value, in_full=True) for value in ends)
        yield contrast(views, groups[ends], before, after, option)


def variant_findings(views: Views) -> Iterator[str]:
    """Each variant against the barrier that it tries to beat, and never without its caveat."""
    options = [option for option in views.options if option != "barrier"]
    by_barrier = grouped(contenders(views.cases), lambda case: case.axes["barrier"])
    for name, variant in views.variants.items():
        theirs = {(c.system, values_of(c, options)): c for c in by_barrier[variant.production]}
        keyed = (((c.system, values_of(c, options)), c) for c in by_barrier[name])
        label = f"{name} {VARIANT_MARK}"
        start = f"{label}:"
        if pairs := [(theirs[key], case) for key, case in keyed if key in theirs]:
            start = contrast(views, pairs, variant.production, label, "barrier")
        yield f"{start} No runtime ships it, so it is not ranked. It {variant.caveat}."


def findings(views: Views, trends: dict[str, list[Trend]]) -> dict[str, list[str]]:
    """By heading. Recorded programs lead."""
    contests = [
        contest
        for contest in contests_of(views, "barrier")
        if len(contest.only_ok().cases) > 1 and not views.is_variant(contest.sample)
    ]
    effects = [text for o, found in trends.items() for text in option_effects(views, o, found)]
    for (first, second, pairs), _ in zip(views.system_pairs(), range(SYSTEM_LIMIT)):
        if sound := [pair for pair in pairs if len(contenders(pair)) == 2]:
            effects.append(contrast(views, sound, views.systems[first], views.systems[second], ""))
    found = {
        **rankings(views, contests, of_programs=True),
        **rankings(views, contests, of_programs=False),
        "Options and machines": effects,
        "Experimental variants": list(variant_findings(views)),
    }
    nothing = "No barrier has a result that is ok, so there is nothing to conclude."
    return {heading: texts for heading, texts in found.items() if texts} or {"Workloads": [nothing]}


def caveats(views: Views) -> Iterator[str]:
    """How far to trust the findings."""
    statuses = Counter(case.status for case in views.cases)
    yield (
        f"Of {counted(len(views.cases), 'case')}: "
        + ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
        + (". The findings use only those that are ok." if set(statuses) != {"ok"} else ".")
    )
    if any("trace" in case.axes or "store-rate" in case.axes for case in views.cases):
        yield (
            "A slowdown in percent is a prediction, from a replay or from a loop and a store rate. "
            "Barriers are ranked by their measured nanoseconds, with no allowance for the method's "
            "error, so a real runtime may order close ones otherwise. So may another program, "
            "workload or processor."
        )
    else:
        yield (
            "Each figure is of one tight loop on one processor. The order can differ on another "
            "workload or processor, and none of them is a program's slowdown."
        )
    sound = [case for case in views.cases if case.status == "ok"]
    if single := sum(case.processes == 1 for case in sound):
        yield (
            f"A single run is behind {counted(single, 'case')}. Such an interval leaves out how "
            "the machine changes from minute to minute; a sweep with repeats takes that in."
        )
    if failing := sum("failed" in case.row_counts for case in views.measured):
        yield f"Some repeats failed in {counted(failing, 'case')} with figures."
    if controls := [case for case in sound if case.axes["barrier"] == BASELINE]:
        worst = max(controls, key=lambda case: abs(overhead(case).mean))
        yield (
            f"The control, no barrier against itself, should read zero. Its furthest reading in "
            f"{counted(len(controls), 'case')} is {cost(worst)}, on {views.title(worst)}."
        )
