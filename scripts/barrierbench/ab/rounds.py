"""Measuring the undecided cases in turn, until none is left or the time is up."""

import random
from collections.abc import Callable, Sequence

from barrierbench.ab.duel import Duel
from barrierbench.binary import Row

# From a side's index, its planned row and a seed, to its measured row and the seconds that it took.
Measure = Callable[[int, Row, int], tuple[Row, float]]


def measure_rounds(
    duels: Sequence[Duel],
    measure: Measure,
    limit_seconds: float,
    seed: int,
    on_round: Callable[[int, float], None],
) -> None:
    """The case that has had the least time goes next, so that a slow one starves no other."""
    generator = random.Random(seed)
    undecided = [duel for duel in duels if not duel.is_settled]
    used_seconds = 0.0
    while undecided and used_seconds < limit_seconds:
        duel = min(undecided, key=lambda each: each.seconds)
        # A random order gives neither side the advantage of a drift, or of going second.
        order = generator.sample(range(2), 2)
        runs = {side: measure(side, duel.planned[side], seed + duel.attempts) for side in order}
        seconds = runs[0][1] + runs[1][1]
        duel.add(runs[0][0], runs[1][0], seconds)
        used_seconds += seconds
        if duel.is_settled:
            undecided.remove(duel)
        on_round(len(undecided), used_seconds)
