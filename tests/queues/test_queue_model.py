"""The lock-free queue set, model-checked."""

from pathlib import Path

import pytest
from spin import assert_holds, assert_violated

pytestmark = pytest.mark.suite("models")

SOUND = ["queue_set THREADS=2 CALLS=4", "queue_set THREADS=3 CALLS=2"]

BROKEN = [
    f"queue_set THREADS=2 CALLS=4 {fault}"
    for fault in ("NO_GRACE_PERIOD", "UNGUARDED_POP", "UNGUARDED_RELEASE", "REPUBLISH")
]


@pytest.mark.parametrize("line", SOUND)
def test_the_protocol_holds(tmp_path, line):
    assert_holds(Path(__file__).parent, tmp_path, line)


@pytest.mark.parametrize("line", BROKEN)
def test_the_bug_is_found(tmp_path, line):
    assert_violated(Path(__file__).parent, tmp_path, line)
