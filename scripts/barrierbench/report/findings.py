"""What the data says, in sentences. Only cases that are ok count, and overlap is a tie."""

from collections import Counter
from collections.abc import Iterator, Sequence

from barrierbench.report.views import (
    BASELINE,
    Panel,
    Trend,
    Views,
    grouped,
    overhead,
    processors,
    total,
    values_of,
)
from barrierbench.results.labels import VARIANT_MARK, axis_text, estimate_text, number_text
from barrierbench.results.summary import Summary, value_order
from barrierbench.units import counted

RANKING_LIMIT = 6
SYSTEM_LIMIT = 8
CONTRAST_LIMIT = 4
NAME_LIMIT = 4

Pair = tuple[Summary, Summary]


def listed(names: Sequence[str]) -> str:
    if len(names) > NAME_LIMIT:
        names = [*names[: NAME_LIMIT - 1], f"{len(names) - NAME_LIMIT + 1} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def spoken(label: str) -> str:
    """A form's commas would run into those of a list."""
    barrier, _, options = label.partition(", ")
    return f"{barrier} ({options})" if options else barrier


def cost(case: Summary) -> str:
    return f"{estimate_text(overhead(case))} ns"


def contenders(cases: Sequence[Summary]) -> list[Summary]:
    return [case for case in cases if case.status == "ok" and case.axes["barrier"] != BASELINE]


def ranking(views: Views, panel: Panel) -> str | None:
    cases = [case for case in contenders(panel.cases) if not views.is_variant(case)]
    if not cases:
        return None
    names = dict(zip(cases, map(spoken, views.form_labels(cases))))
    best, worst = cases[0], cases[-1]
    start = f"{panel.title}, on {processors(cases)[0]}: "
    if len(cases) == 1:
        return f"{start}{names[best]} adds {cost(best)} to an operation."
    tied = [case for case in cases if overhead(case).ties(overhead(best))]
    if len(tied) == 1:
        text = f"{names[best]} is the cheapest of {len(cases)}, at {cost(best)}"
    else:
        ends = dict.fromkeys(number_text(overhead(case).mean) for case in (best, tied[-1]))
        span = f"{' to '.join(ends)} ns"
        place = "" if len(tied) == len(cases) else f" for the cheapest of {len(cases)}"
        text = f"{listed([names[case] for case in tied])} tie{place}, at {span}"
    if worst not in tied:
        rivals = [names[c] for c in reversed(cases[:-1]) if overhead(c).ties(overhead(worst))]
        text += f"; {names[worst]} costs the most, {cost(worst)}"
        text += f", in a tie with {listed(rivals)}" if rivals else ""
    text += "."
    leader = min(cases, key=lambda case: total(case).mean)
    if not total(leader).ties(total(best)):
        text += (
            f" With the collector's work added, {names[leader]} "
            f"({estimate_text(total(leader))} ns) overtakes {names[best]} "
            f"({estimate_text(total(best))} ns)."
        )
    return start + text


def contrast(views: Views, pairs: Sequence[Pair], before: str, after: str, option: str) -> str:
    """How the second of each pair compares with the first."""
    apart = [(a, b) for a, b in pairs if not overhead(a).ties(overhead(b))]
    start = f"{after} against {before}: "
    measured_on = f" Measured on {listed(processors(case for pair in pairs for case in pair))}."
    if not apart:
        cases = "the one case" if len(pairs) == 1 else f"all {len(pairs):,} cases"
        return f"{start}a tie in {cases}.{measured_on}"
    dearer = sum(overhead(b).mean > overhead(a).mean for a, b in apart)
    counts = {"dearer": dearer, "cheaper": len(apart) - dearer, "a tie": len(pairs) - len(apart)}
    first, second = max(apart, key=lambda p: abs(overhead(p[1]).mean - overhead(p[0]).mean))
    where = f" on {views.systems[first.system]}" if option and len(views.systems) > 1 else ""
    without = [option, "working-set"] if option == "threads" else [option]
    scenario = views.scenario_label(first, without)
    form = views.form_labels([first], option)[0]
    if option == "barrier":
        case = ", ".join(filter(None, [scenario, form]))
    else:
        case = f"{spoken(form)} on {scenario}"
    return (
        start
        + listed([f"{word} in {counted(count, 'case')}" for word, count in counts.items() if count])
        + f". The largest change is for {case}{where}: from {cost(first)} to {cost(second)}."
        + measured_on
    )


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


def findings(views: Views, rankings: list[Panel], trends: dict[str, list[Trend]]) -> list[str]:
    # A loop of one path can show a quirk of the processor, so programs and mixes of paths lead.
    places: dict[object, int] = {"trace": 0, "mix": 1, "mixed": 2}
    panels = sorted(
        rankings[:RANKING_LIMIT], key=lambda p: places.get(p.cases[0].axes["workload"], len(places))
    )
    sentences = [text for panel in panels if (text := ranking(views, panel))]
    for option, found in trends.items():
        sentences += option_effects(views, option, found)
    for (first, second, pairs), _ in zip(views.system_pairs(), range(SYSTEM_LIMIT)):
        if sound := [pair for pair in pairs if len(contenders(pair)) == 2]:
            sentences.append(
                contrast(views, sound, views.systems[first], views.systems[second], "")
            )
    sentences += variant_findings(views)
    return sentences or ["No barrier has a result that is ok, so there is nothing to conclude."]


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
            "The order can differ on another program, workload or processor."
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
