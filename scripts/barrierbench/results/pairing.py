"""Which cases of two different barriers were measured under the same conditions."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from barrierbench.binary import OPTION_PREFIX, SOURCE_OPTIONS
from barrierbench.results.reader import Value

Options = Mapping[str, Value]

# A form is a barrier with a value for each of these, and for the options that it declares.
FORM_OPTIONS = (
    *"barrier impl marking collector card-size region-size".split(),
    *"satb-buffer satb-threshold cycles operands".split(),
)
# In a replay, these default to what the barrier supports.
REPLAY_DEFAULTS = ("oops", "threads")


def depends_on_barrier(option: str, case: Options) -> bool:
    is_of_form = option in (*FORM_OPTIONS, "bulk") or option.startswith(OPTION_PREFIX)
    return is_of_form or ("trace" in case and option in REPLAY_DEFAULTS)


def by_workload(cases: Sequence[Options]) -> dict[object, list[int]]:
    groups: dict[object, list[int]] = defaultdict(list)
    for index, case in enumerate(cases):
        groups[tuple(map(case.get, ("workload", *SOURCE_OPTIONS)))].append(index)
    return groups


def values_taken(cases: Sequence[Options], option: str) -> set[Value]:
    return {case[option] for case in cases if option in case}


def pair_cases(firsts: Sequence[Options], seconds: Sequence[Options]) -> Iterator[tuple[int, int]]:
    """Yields their indexes. An option that depends on the barrier must agree only where both cases
    have it, and the two barriers have some value of it in common. So `card` meets `satb` with
    marking off and again with it on, and a barrier in C meets one in assembly."""
    others = by_workload(seconds)
    for workload, own in by_workload(firsts).items():
        ours, theirs = [firsts[i] for i in own], [seconds[i] for i in others[workload]]
        options = {option for case in (*ours, *theirs) for option in case}
        fixed = [option for option in options if not depends_on_barrier(option, ours[0])]
        common = {o for o in options if values_taken(ours, o) & values_taken(theirs, o)}
        partners = defaultdict(list)
        for index in others[workload]:
            partners[tuple(map(seconds[index].get, fixed))].append(index)
        for index in own:
            for partner in partners[tuple(map(firsts[index].get, fixed))]:
                if common.isdisjoint(mismatches(firsts[index], seconds[partner])):
                    yield index, partner


def mismatches(first: Options, second: Options) -> list[str]:
    """The options that both have, at different values."""
    shared = (option for option in first if option in second and option != "barrier")
    return [option for option in shared if first[option] != second[option]]
