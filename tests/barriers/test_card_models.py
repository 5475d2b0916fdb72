"""The card barriers' protocols with their collectors, model-checked."""

from pathlib import Path

import pytest
from spin import assert_holds, assert_violated

pytestmark = pytest.mark.suite("models")

CARD_FORMS = ("", "CONDITIONAL", "SWAPPING")

SOUND = [
    "card_fence",
    "card_fence REORDER_STORES",
    *(f"card_handshake REORDER_STORES {form}" for form in CARD_FORMS),
]

# None needs REORDER_STORES: each fails on x86-64 too.
BROKEN = [
    "card_fence NO_MUTATOR_FENCE",
    "card_fence NO_REFINER_FENCE",
    *(f"card_handshake NO_HANDSHAKE {form}" for form in CARD_FORMS),
]


@pytest.mark.parametrize("line", SOUND)
def test_the_protocol_holds(tmp_path, line):
    assert_holds(Path(__file__).parent, tmp_path, line)


@pytest.mark.parametrize("line", BROKEN)
def test_the_bug_is_found(tmp_path, line):
    assert_violated(Path(__file__).parent, tmp_path, line)
