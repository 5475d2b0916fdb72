"""From the binary's reruns of a case to the cycles that each cause accounts for. Nothing here runs
anything."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from barrierbench.binary import Row
from barrierbench.explain.tools import Unavailable


class Cause(NamedTuple):
    label: str
    event: str  # the hardware counter that should fall when it is taken away


CAUSES = {
    "fence": Cause("fences and locks", "locked_operations"),
    "branches": Cause("unpredictable branches", "branch_misses"),
    "side_table": Cause("side-table misses", "l1d_misses"),
    "sharing": Cause("line sharing", "other_core_lines"),
    "slow_path": Cause("slow path", "instructions"),
}
STALLS = "stall_cycles"
# Beyond these, a rerun is of another case, and its difference has more than one cause.
MOST_CHANGED_EXITS_SHARE = 0.01
MOST_CHANGED_BASELINE_SHARE = 0.25
MOST_REMAINING_CALLS_SHARE = 0.1
MOST_ADDED_SHARE = 0.05


def number(row: Row, column: str) -> float:
    return float(row.get(column) or "nan")


def added(row: Row, event: str) -> float:
    """What the barrier adds to a hardware counter; NaN if that was not counted."""
    return number(row, f"{event}_per_op") - number(row, f"baseline_{event}_per_op")


@dataclass(frozen=True)
class Amount:
    """Some rows' overheads, less some others'. A row may stand in it more than once."""

    plus: tuple[Row, ...]
    minus: tuple[Row, ...] = ()
    drift_cycles: float = 0  # an error that the rows' own intervals do not show

    def less(self, other: "Amount") -> "Amount":
        return Amount(self.plus + other.minus, self.minus + other.plus)

    def _terms(self) -> list[tuple[int, Row]]:
        times = Counter(map(id, self.plus))
        times.subtract(map(id, self.minus))
        rows = {id(row): row for row in self.plus + self.minus}
        return [(count, rows[key]) for key, count in times.items() if count]

    @property
    def cycles(self) -> float:
        return sum(times * number(row, "overhead_cycles") for times, row in self._terms())

    @property
    def interval(self) -> tuple[float, float]:
        """Rows are measured in processes of their own, so their errors add in quadrature."""
        widths = (
            times * (number(row, "overhead_cycles_high") - number(row, "overhead_cycles"))
            for times, row in self._terms()
        )
        half_width = math.hypot(*widths, self.drift_cycles)
        return self.cycles - half_width, self.cycles + half_width

    @property
    def status(self) -> str:
        return "ok" if all(row["status"] == "ok" for _, row in self._terms()) else "noisy"

    def counted(self, event: str) -> float:
        return sum(times * added(row, event) for times, row in self._terms())


@dataclass
class Breakdown:
    amounts: dict[str, Amount] = field(default_factory=dict)
    gaps: dict[str, str] = field(default_factory=dict)  # why each of the other causes has none
    cautions: dict[str, str] = field(default_factory=dict)
    untreated: Row | None = None  # the case as it is, measured again among the reruns

    def remainder(self, row: Row) -> Amount:
        """The row was measured before the reruns, and the host may have changed in between."""
        left = Amount((row,))
        for amount in self.amounts.values():
            left = left.less(amount)
        if not self.untreated or not any(each is self.untreated for each in left.minus):
            return left
        return replace(left, drift_cycles=Amount((row,), (self.untreated,)).cycles)


def exits_of(row: Row) -> dict[str, float]:
    pairs = (word.rpartition("=") for word in row["exits"].split())
    return {name: float(share) for name, _, share in pairs if name}


def changed_exits(control: Row, treated: Row) -> float:
    """How many of an operation's exits are other ones."""
    before, after = exits_of(control), exits_of(treated)
    changes = [after.get(name, 0) - before.get(name, 0) for name in before | after]
    return max(sum(max(each, 0) for each in changes), sum(max(-each, 0) for each in changes))


def require_slow_path_gone(control: Row, treated: Row) -> None:
    calls = number(control, "slow_path_per_op")
    # Such a call finds its buffer emptied, and returns at once.
    left = number(treated, "slow_path_per_op") - exits_of(treated).get("buffer-filtered", 0)
    if calls > 0 and left > MOST_REMAINING_CALLS_SHARE * calls:
        raise Unavailable(f"it needs its calls out of line, {left:.2g} for each operation")
    if calls == 0 and control["exits"] and changed_exits(control, treated) == 0:
        raise Unavailable("it makes no call, and takes no other path early in an epoch")


def require_same_paths(control: Row, treated: Row) -> None:
    operations = max(1, sum(exits_of(control).values()))
    if (share := changed_exits(control, treated) / operations) > MOST_CHANGED_EXITS_SHARE:
        raise Unavailable(f"the experiment also changed {share:.0%} of the barrier's exits")


def require_same_baseline(control: Row, treated: Row) -> None:
    """The baseline has no branch to mispredict, so a new order should leave it as it was."""
    before, after = (number(row, "baseline_cycles_per_op") for row in (control, treated))
    is_sure = control["status"] == treated["status"] == "ok"
    if is_sure and abs(after - before) > MOST_CHANGED_BASELINE_SHARE * before:
        raise Unavailable(
            f"the new order also took the loop with no barrier from {before:.1f} to {after:.1f} "
            "cycles"
        )


def amount_of(cause: str, by_role: Mapping[str, Row]) -> Amount:
    treated = by_role[f"without:{cause}"]
    control = by_role.get(f"with:{cause}", treated)
    for row in treated, control:
        if row["status"] == "skipped":
            raise Unavailable(row["reason"])
        if row["status"] == "failed":
            raise Unavailable(f"the rerun failed: {row['reason']}")
    if cause == "slow_path":
        require_slow_path_gone(control, treated)
    elif cause in ("branches", "sharing") and control["collector"] != "concurrent":
        require_same_paths(control, treated)
    elif control is by_role["without:sharing"]:
        require_same_paths(by_role["with:sharing"], control)
    for row in treated, control:
        if not row["overhead_cycles_high"]:
            raise Unavailable(f"the rerun has {row['reason']}")
    if cause == "branches":
        require_same_baseline(control, treated)
    amount = Amount((control,), (treated,))
    if amount.interval[1] < -MOST_ADDED_SHARE * abs(number(control, "overhead_cycles")):
        raise Unavailable(f"taking it away added {-amount.cycles:.1f} cycles, by some side effect")
    return amount


def rows_by_role(reruns: Iterable[Row]) -> dict[str, Row]:
    return {role: row for row in reruns for role in row["roles"].split()}


def break_down(reruns: Sequence[Row]) -> Breakdown:
    by_role = rows_by_role(reruns)
    found = Breakdown(untreated=by_role.get("untreated"))
    for cause in CAUSES:
        try:
            found.amounts[cause] = amount_of(cause, by_role)
        except Unavailable as reason:
            found.gaps[cause] = str(reason)
        else:
            if caution := by_role[f"without:{cause}"]["caution"]:
                found.cautions[cause] = caution
    return found
