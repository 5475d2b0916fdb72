"""Groups of cases that can fairly be compared, and the names that they go by.

A form is a barrier with its own options. A scenario is everything else: the workload, its
threads, its memory. Forms are ranked only within one scenario on one system.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from barrierbench.binary import BASELINE, OPTION_PREFIX, OPTIONAL_OPTIONS, Binary
from barrierbench.report.promises import promise_order, promise_text
from barrierbench.results.labels import VARIANT_MARK, axes_text, system_labels
from barrierbench.results.pairing import FORM_OPTIONS
from barrierbench.results.reader import System, Value
from barrierbench.results.summary import Estimate, Summary, value_order
from barrierbench.units import counted

SCENARIO_OPTIONS = (
    *"workload trace mix threads working-set work store-rate".split(),
    *"copy-length back-references shared-percent values".split(),
    *"oops epoch placement pages bulk code-offset".split(),
)
# What a case without one of these options is compared under, in order of preference. A barrier with
# no bulk code belongs beside the others, and not in a ranking of its own.
IMPLIED_VALUES: dict[str, tuple[Value, ...]] = {
    "bulk": ("vector", "scalar"),
    "code-offset": (0,),
    "values": ("old",),
}

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def in_turn(groups: Iterable[Sequence[Item]]) -> Iterator[Item]:
    """The first of each group, then the second of each, so that a cut leaves none out."""
    places = ((place, item) for group in groups for place, item in enumerate(group))
    return (item for _, item in sorted(places, key=lambda pair: pair[0]))


def parts(title: str, items: Sequence[Item], size: int) -> Iterator[tuple[str, Sequence[Item]]]:
    """Splits what one figure or table cannot hold into even parts."""
    count = -(-len(items) // size)
    for index in range(count):
        part = items[index * len(items) // count : (index + 1) * len(items) // count]
        yield (f"{title} ({index + 1} of {count})" if count > 1 else title), part


def runs_text(cases: Iterable[Summary]) -> str:
    counts = {case.processes for case in cases} - {0} or {0}
    return f"{min(counts)} to " * (len(counts) > 1) + counted(max(counts), "run")


def overhead(case: Summary) -> Estimate:
    assert case.overhead is not None
    return case.overhead


def total(case: Summary) -> Estimate:
    assert case.total is not None
    return case.total


def values_of(case: Summary, options: Sequence[str]) -> tuple[Value | None, ...]:
    return tuple(map(case.axes.get, options))


def processors(cases: Iterable[Summary]) -> list[str]:
    return list(dict.fromkeys(case.system.cpu_model or "an unnamed processor" for case in cases))


def varying(cases: Sequence[Summary], options: Iterable[str]) -> list[str]:
    """Not applying is no value."""
    return [o for o in options if len({case.axes.get(o) for case in cases} - {None}) > 1]


def usual_values(cases: Sequence[Summary], options: Sequence[str]) -> dict[str, Value]:
    counts = {o: Counter(case.axes[o] for case in cases if o in case.axes) for o in options}
    return {option: found.most_common(1)[0][0] for option, found in counts.items() if found}


def implied_value(cases: Sequence[Summary], option: str) -> Value:
    given = {case.axes.get(option) for case in cases}
    return min(IMPLIED_VALUES[option], key=lambda value: value not in given)


@dataclass(frozen=True)
class Panel:
    """The cases of one figure."""

    title: str
    cases: list[Summary]


@dataclass(frozen=True)
class Trend:
    """Lines of cases that differ in one option only."""

    option: str
    title: str
    lines: list[list[Summary]]


class Views:
    def __init__(self, cases: list[Summary], binary: Binary, promises: Mapping[str, str]) -> None:
        """`promises` are those that the rows give, which know of plug-ins."""
        self.cases = cases
        self.measured = [case for case in cases if case.overhead]
        barriers = {case.axes["barrier"] for case in cases}
        self.variants = {name: each for name, each in binary.variants.items() if name in barriers}
        listing = binary.described("barrier")
        self.promises = {name: row["promises"] for name, row in listing.items()} | dict(promises)
        self._barrier_places = {name: place for place, name in enumerate(listing)}
        self.systems = system_labels(dict.fromkeys(case.system for case in cases))
        present = {option for case in cases for option in case.axes}
        ordered = dict.fromkeys([*binary.axes, *sorted(present)])
        self.options = [option for option in ordered if option in present]

        others = [o for o in self.options if o not in (*FORM_OPTIONS, *SCENARIO_OPTIONS)]
        own = [o for o in others if o.startswith(OPTION_PREFIX) or self._depends_on_barrier(o)]
        self.form_options = [*FORM_OPTIONS, *own]
        self.scenario_options = [*SCENARIO_OPTIONS, *(o for o in others if o not in own)]
        self._implied = {
            (system, option): implied_value(group, option)
            for system, group in grouped(cases, lambda case: case.system).items()
            for option in IMPLIED_VALUES
        }
        self.varied = set(varying(cases, self.options))
        # Those that cannot be stated once for all cases.
        self.told_apart = self.varied | present.intersection(OPTIONAL_OPTIONS)
        self._varied_by_workload = {
            workload: {"workload", *varying(group, self.scenario_options)}
            for workload, group in grouped(cases, lambda case: case.axes["workload"]).items()
        }
        # The value that goes without saying, in a label among others that share it.
        self.usual = usual_values(cases, self.options)

    def _depends_on_barrier(self, option: str) -> bool:
        kinds = {(case.axes["workload"], option in case.axes) for case in self.cases}
        return len(kinds) > len({workload for workload, _ in kinds})

    def is_variant(self, case: Summary) -> bool:
        return case.axes["barrier"] in self.variants

    def promises_of(self, case: Summary) -> str:
        return self.promises.get(str(case.axes["barrier"]), "")

    def league(self, case: Summary) -> tuple[object, ...]:
        """Sorts the cases that can be ranked with each other together, and the variants last."""
        marking = str(case.axes.get("marking", ""))
        is_control = case.axes["barrier"] == BASELINE
        return self.is_variant(case), not is_control, promise_order(self.promises_of(case)), marking

    def group_text(self, case: Summary) -> str:
        if case.axes["barrier"] == BASELINE:
            return "The control"
        if self.is_variant(case):
            return "Experimental variants"
        return f"Barriers {promise_text(self.promises_of(case))}"

    def barrier_place(self, case: Summary) -> int:
        """In the order of `list`, which keeps a family together."""
        return self._barrier_places.get(str(case.axes["barrier"]), len(self._barrier_places))

    def machine_text(self, system: System) -> str:
        return ", ".join(filter(None, [self.systems[system], system.cpu_model]))

    def marked_axes(self, case: Summary) -> dict[str, Value]:
        """For a label, which never shows a variant as if it were a production barrier."""
        if not self.is_variant(case):
            return case.axes
        return case.axes | {"barrier": f"{case.axes['barrier']} {VARIANT_MARK}"}

    def conditions(self, case: Summary, options: Sequence[str]) -> tuple[Value | None, ...]:
        return tuple(case.axes.get(o, self._implied.get((case.system, o))) for o in options)

    def scenario(self, case: Summary) -> tuple[Value | None, ...]:
        return self.conditions(case, self.scenario_options)

    def form(self, case: Summary) -> tuple[Value | None, ...]:
        return values_of(case, self.form_options)

    def form_labels(self, cases: Sequence[Summary], without: str = "") -> list[str]:
        """Each names the options in which its barrier's cases differ, and any that is unusual."""
        differing = {
            barrier: {"barrier", "marking", *varying(group, self.form_options)}
            for barrier, group in grouped(cases, lambda case: case.axes["barrier"]).items()
        }

        def label(case: Summary) -> str:
            shown = differing[case.axes["barrier"]].union(self.unusual(case))
            options = (o for o in self.form_options if o in shown - {without})
            return axes_text(self.marked_axes(case), options)

        return [label(case) for case in cases]

    def unusual(self, case: Summary) -> list[str]:
        return [option for option, value in case.axes.items() if value != self.usual[option]]

    def scenario_label(self, case: Summary, without: Sequence[str] = ()) -> str:
        shown = {"threads", "working-set", *self._varied_by_workload[case.axes["workload"]]}
        shown.update(self.unusual(case), OPTIONAL_OPTIONS)
        return axes_text(
            case.axes, (o for o in self.scenario_options if o in shown and o not in without)
        )

    def title(self, case: Summary, without: Sequence[str] = ()) -> str:
        system = f" on {self.systems[case.system]}" if len(self.systems) > 1 else ""
        return self.scenario_label(case, without) + system

    def _spread(
        self, groups: Iterable[list[Item]], sample: Callable[[Item], Summary]
    ) -> list[list[Item]]:
        """Takes the systems and the workloads in turn. Larger groups come first and, of equal ones,
        that with more threads or memory."""
        largest = sorted(groups, key=lambda g: (len(g), *demands(sample(g[0]))), reverse=True)
        by_system = grouped(largest, lambda group: sample(group[0]).system)
        return list(
            in_turn(
                list(in_turn(grouped(part, lambda g: sample(g[0]).axes["workload"]).values()))
                for part in by_system.values()
            )
        )

    def panels(self, cases: Iterable[Summary], least_cases: int = 1) -> list[Panel]:
        """Each scenario's forms. Of those with one promise, the cheapest comes first and the
        unmeasured last. `least_cases` is ignored if no scenario has that many."""

        def place(case: Summary) -> tuple[object, ...]:
            return self.league(case), case.overhead.mean if case.overhead else math.inf

        groups = grouped(cases, lambda case: (case.system, self.scenario(case))).values()
        measured = [group for group in groups if any(case.overhead for case in group)]
        shown = [group for group in measured if len(group) >= least_cases] or measured
        spread = self._spread(shown, lambda case: case)
        spread.sort(key=lambda group: "trace" not in group[0].axes)
        return [Panel(self.title(group[0]), sorted(group, key=place)) for group in spread]

    def _lines(self, option: str, per_thread: bool) -> list[list[Summary]]:
        fixed = [o for o in self.options if o != option and not (per_thread and o == "working-set")]

        having = [case for case in self.measured if option in case.axes]
        # Some options apply only with others, as the size of a buffer does only while marking.
        implied = {
            owner: usual_values(own, [*self.form_options, "bulk"])
            for owner, own in grouped(having, lambda c: (c.system, c.axes["barrier"])).items()
        }

        def key(case: Summary) -> Hashable:
            axes = implied[case.system, case.axes["barrier"]] | case.axes
            return case.system, tuple(map(axes.get, fixed)), per_thread and share_bytes(case)

        return [line for line in grouped(having, key).values() if varying(line, [option])]

    def trends(self, option: str) -> list[Trend]:
        if option not in self.varied:
            return []
        trends = []
        # By default the working set grows with the threads; a config may also hold it fixed.
        for per_thread in (True, False) if option == "threads" else (False,):
            without = [option, "working-set"] if per_thread else [option]
            fixed = [o for o in self.scenario_options if o not in without]
            panels = grouped(
                self._lines(option, per_thread),
                lambda line: (
                    line[0].system,
                    self.conditions(line[0], fixed),
                    per_thread and share_bytes(line[0]),
                ),
            )
            for lines in self._spread(panels.values(), lambda line: line[0]):
                first = lines[0][0]
                title = self.title(first, without)
                if per_thread:
                    title += f", {axes_text({'working-set': share_bytes(first)}, without)} a thread"
                trends.append(Trend(option, title, lines))
        return trends

    def across_systems(self) -> list[Panel]:
        if len(self.systems) < 2:
            return []
        groups = grouped(self.measured, self.scenario).values()
        shared = [group for group in groups if len({case.system for case in group}) > 1]
        shared.sort(key=len, reverse=True)
        by_workload = grouped(shared, lambda group: group[0].axes["workload"])
        return [Panel(self.scenario_label(g[0]), g) for g in in_turn(by_workload.values())]

    def system_pairs(self) -> Iterator[tuple[System, System, list[tuple[Summary, Summary]]]]:
        """The first system against each of the others, with the cases that both measured."""
        by_system = grouped(self.measured, lambda case: case.system)
        if len(by_system) < 2:
            return
        first, *others = by_system
        own = {values_of(case, self.options): case for case in by_system[first]}
        for system in others:
            keyed = ((values_of(case, self.options), case) for case in by_system[system])
            yield first, system, [(own[key], case) for key, case in keyed if key in own]


def demands(case: Summary) -> list[tuple[float, str]]:
    return [value_order(case.axes.get(option, "")) for option in ("threads", "working-set")]


def share_bytes(case: Summary) -> int:
    size, threads = case.axes.get("working-set"), case.axes["threads"]
    return size // threads if isinstance(size, int) and isinstance(threads, int) and threads else 0
