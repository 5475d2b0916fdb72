"""What an interval shows. That it includes zero shows nothing, unless it is also narrow."""

from barrierbench.results.summary import Estimate, Interval

SAME = "same"
INCONCLUSIVE = "inconclusive"


def is_within(change: Estimate | Interval, margin: float) -> bool:
    return -margin <= change.low and change.high <= margin


def verdict_of(change: Interval, margin: float) -> str:
    """A change that is certain, but certainly within the margin, is `same`."""
    if is_within(change, margin):
        return SAME
    return "slower" if change.low > 0 else "faster" if change.high < 0 else INCONCLUSIVE
