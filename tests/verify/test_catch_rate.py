"""At the default time, every fault is caught on every seed, and no mended plug-in is blamed."""

import pytest
from faults import FAULTS

pytestmark = pytest.mark.suite("faults")


def statuses(barrierbench, path, seeds):
    return [barrierbench.run("verify", "--load", path, "--seed", seed).returncode for seed in seeds]


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_caught_on_twenty_seeds(barrierbench, tmp_path, name):
    path = FAULTS[name].build(barrierbench, tmp_path)
    assert statuses(barrierbench, path, range(1, 21)) == [1] * 20


# Its mended form is torn-copy's.
@pytest.mark.parametrize("name", [name for name in FAULTS if name != "copy-torn-in-halves"])
def test_a_mended_one_passes(barrierbench, tmp_path, name):
    path = FAULTS[name].build(barrierbench, tmp_path, "-DFIXED")
    assert statuses(barrierbench, path, [1, 2]) == [0, 0]
