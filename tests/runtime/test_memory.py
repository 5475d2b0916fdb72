"""Memory stays within twice the working set plus 200 MiB, and does not grow with time."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.suite("exhaustive")


# A child's peak starts at the size of its parent, so it needs a smaller parent than pytest.
SMALL_PARENT = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def peak_mib(barrierbench, line):
    command = [barrierbench.path, *line.split(), "--counters", "off"]
    said = subprocess.check_output([sys.executable, "-Sc", SMALL_PARENT, *command], text=True)
    assert "skipped" not in said
    return int(said.split()[-1]) / 1024


@pytest.mark.parametrize("barrier", ["g1-jep522 --marking on", "rc-atomic"])
def test_a_large_working_set_is_held_twice(barrierbench, two_cpus, barrier):
    line = (
        f"--barrier {barrier} --workload field --working-set 384M --threads 2 --time 1ms {two_cpus}"
    )
    assert 384 < peak_mib(barrierbench, line) <= 2 * 384 + 200


def test_a_long_epoch_does_not_need_a_long_log(barrierbench):
    line = "--barrier satb --marking on --workload field --epoch 16M --time 1ms"
    assert peak_mib(barrierbench, line) <= 100


def test_a_longer_run_takes_no_more(barrierbench):
    line = "--barrier g1 --marking on --workload field --time"
    assert peak_mib(barrierbench, f"{line} 2s") <= peak_mib(barrierbench, f"{line} 20ms") + 2
