"""Rows that the input has twice. A copy would pass for a second process that agrees perfectly."""

import bisect
import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from decimal import Decimal

# Between a figure and its copy, from going through binary or through a 32-bit float.
RELATIVE_ERROR = 1e-7


def rounding_error(number: float) -> float:
    """The most by which it can differ from a number that was rounded to give it."""
    exponent = Decimal(repr(number)).normalize().as_tuple().exponent
    return 0.5 * 10.0 ** min(int(exponent), 0) + RELATIVE_ERROR * abs(number)


def is_rounded_from(copy: float, original: float) -> bool:
    if math.isnan(copy) or math.isnan(original):
        return math.isnan(copy) and math.isnan(original)
    return abs(copy - original) <= rounding_error(copy)


def copies_among(rows: Sequence[Sequence[float]]) -> set[int]:
    """Of a row and its copies, the one with the most digits is the original."""

    def coarseness(index: int) -> float:
        return sum(rounding_error(x) for x in rows[index] if not math.isnan(x))

    originals: list[tuple[float, int]] = []
    copies = set()
    for index in sorted(range(len(rows)), key=coarseness):
        row = rows[index]
        first = 0 if math.isnan(row[0]) else row[0]
        error = rounding_error(first)
        start, end = (
            bisect.bisect(originals, bound)
            for bound in ((first - error, -1), (first + error, len(rows)))
        )
        near = (rows[originals[place][1]] for place in range(start, end))
        if any(all(map(is_rounded_from, row, original)) for original in near):
            copies.add(index)
        else:
            bisect.insort(originals, (first, index))
    return copies


def find_copies(rows: Sequence[tuple[Hashable, Sequence[float]]]) -> set[int]:
    """Each row is what identifies its run, and its figures. Returns the copies' indexes."""
    runs = defaultdict(list)
    for index, (run, _) in enumerate(rows):
        runs[run].append(index)
    return {
        indexes[place]
        for indexes in runs.values()
        if len(indexes) > 1
        for place in copies_among([rows[index][1] for index in indexes])
    }
