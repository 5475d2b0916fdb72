"""An interval for a median that holds however often it is looked at.

Stopping as soon as an ordinary interval excludes zero would find a difference far more often than
one time in twenty. This is a confidence sequence instead: the medians that a sign test has not
rejected. The test's likelihood ratio is averaged over Jeffreys's prior, which makes it a
martingale, so Ville's inequality bounds the chance that it ever rejects the true median. It assumes
no distribution, and a few wild rounds do not widen it, as they would Student's for good.
"""

import bisect
import math
import statistics
from collections.abc import Sequence
from functools import cache

from barrierbench.results.summary import Interval

# Past this, an estimate of the time that it would take is of no use.
ROUND_LIMIT = 10**7
NORMAL = statistics.NormalDist()


@cache
def rank_of_ends(count: int, error_rate: float) -> int:
    """The interval's ends are the readings of this rank from either end. 0 if there are too few."""

    def is_plausible(below: int) -> bool:
        log_beta = (
            math.lgamma(below + 0.5) + math.lgamma(count - below + 0.5) - math.lgamma(count + 1)
        )
        return log_beta - math.log(math.pi) + count * math.log(2) < -math.log(error_rate)

    return bisect.bisect_left(range(count // 2 + 1), True, key=is_plausible)


def interval_of(readings: Sequence[float], error_rate: float) -> Interval:
    ordered = sorted(readings)
    rank = rank_of_ends(len(ordered), error_rate)
    ends = (ordered[rank - 1], ordered[-rank]) if rank else (math.nan, math.nan)
    return Interval(statistics.median(ordered), *ends)


def count_for(reach: float, readings: Sequence[float], error_rate: float) -> int | None:
    """About how many readings like these would bring each end within `reach` of the median."""
    centre = statistics.median(readings)
    deviation = statistics.median(abs(x - centre) for x in readings) / NORMAL.inv_cdf(0.75)
    count = len(readings)
    while count < ROUND_LIMIT:
        count += 1 + count // 20
        rank = rank_of_ends(count, error_rate)
        if rank and -deviation * NORMAL.inv_cdf(rank / (count + 1)) < reach:
            return count
    return None
