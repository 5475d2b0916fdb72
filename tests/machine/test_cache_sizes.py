"""--working-set and a sweep's key give a cache's name the same meaning."""

import random

import pytest

from barrierbench.errors import Refusal
from barrierbench.sweep.plan import working_set
from barrierbench.units import parse_size

pytestmark = pytest.mark.python_package


def spellings():
    chance = random.Random(1)
    yield from ("L1", "l2", "LLC", "4xLLC", "0.5xL1", ".5 * l2", "1e1XL1", "2.xL2", "L3", "2xLL")
    # Halves of 1K, which the two must round the same way, and a set that is too small.
    yield from ("0.078125xL1", "0.109375xL1", "0.001xL1")
    for _ in range(30):
        multiple = round(chance.uniform(0.1, 3), chance.randrange(1, 6))
        yield f"{multiple}{chance.choice(['x', 'X', '*', ' x '])}{chance.choice(['L1', 'l2'])}"


def test_the_binary_and_a_sweep_agree(barrierbench):
    machine = {row["key"]: row["value"] for row in barrierbench.table("doctor", "--time=1ms")}
    call = "--barrier none --workload field --dry-run --counters off --working-set".split()
    for text in spellings():
        try:
            size = working_set(text, machine)
        except Refusal as refusal:
            cause = "unknown cache" if "unknown" in str(refusal) else "does not report"
            done = barrierbench.run(*call, text)
            assert done.returncode == 2 and cause in done.stderr, text
            continue
        named, sized = (barrierbench.run(*call, each) for each in (text, size))
        assert (named.returncode, named.stdout) == (sized.returncode, sized.stdout), text
        assert named.returncode == 0 or not 2048 <= parse_size(size) <= 1 << 26


def test_a_sweep_refuses_a_cache_of_unknown_size():
    with pytest.raises(Refusal, match="does not report its L2 size"):
        working_set("2xL2", {"l2_cache": ""})
