"""Each fork to a case has a process of its own."""

import csv
import io
import os
import re
import subprocess
from pathlib import Path

import pytest
from plug_in_builds import YOUNG_CARD, compiled

pytestmark = pytest.mark.plain_build

# It acts only in a fork's process, as $ON_FORK says.
SPY = """
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <utime.h>

__attribute__((constructor)) static void spy(int count, char **arguments) {
    if (count < 3 || strcmp(arguments[1], "fork") != 0) {
        return;
    }
    const char *action = getenv("ON_FORK");
    printf("fork %d %p\\n", getpid(), (void *)spy);
    if (strcmp(action, "crash") == 0) {
        raise(SIGSEGV);
    } else if (strcmp(action, "exit") == 0) {
        _exit(0);
    } else if (strcmp(action, "touch") == 0) {
        utime(arguments[2], NULL);
    }
}
"""


@pytest.fixture(scope="module")
def run(barrierbench, tmp_path_factory):
    path = tmp_path_factory.mktemp("spy") / "spy.so"
    compiled(barrierbench, path, YOUNG_CARD + SPY, "-DBB_SHARE_ALL_KERNELS")

    def run_with(action, time="1ms"):
        call = f"--barrier card,young-card --workload field --time {time} --csv - --load".split()
        done = barrierbench.run(*call, path, env={**os.environ, "ON_FORK": action})
        return done, list(csv.DictReader(io.StringIO(done.stdout), strict=True))

    return run_with


def test_a_rows_interval_is_over_processes_with_addresses_of_their_own(run):
    done, (_, row) = run("nothing", time="20ms")
    forks = re.findall(r"^fork (\d+) (\w+)$", done.stderr, re.M)
    assert len({process for process, _ in forks}) == len(forks) >= 5
    assert 3 <= int(row["processes"]) <= len(forks)
    low, figure, high = (float(row[f"overhead_ns{end}"]) for end in ("_low", "", "_high"))
    assert low < figure < high
    is_randomised = Path("/proc/sys/kernel/randomize_va_space").read_text().strip() != "0"
    assert (len({address for _, address in forks}) > 1) == is_randomised


@pytest.mark.parametrize(
    "action, reason",
    [
        ("crash", "crashed: Segmentation fault"),
        ("exit", "ended with status 0"),
        ("touch", "changed during the run"),
    ],
)
def test_a_process_that_goes_wrong_fails_its_own_row_alone(run, action, reason):
    done, (built_in, loaded) = run(action)
    assert done.returncode == 1
    assert built_in["status"] in ("ok", "noisy") and built_in["overhead_ns"]
    assert (loaded["status"], loaded["overhead_ns"]) == ("failed", "")
    assert reason in loaded["reason"]


def test_a_fork_started_by_hand_is_refused(barrierbench):
    done = barrierbench.run("fork", input="")
    assert done.returncode == 2 and "own use" in done.stderr


def test_the_planted_costs_of_the_self_check_run(barrierbench):
    call = [barrierbench.path, "doctor", "--self-check-part=0", "--time=1ms"]
    assert subprocess.run(call, capture_output=True).returncode == 0
