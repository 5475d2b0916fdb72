"""A stop, such as Ctrl-Z, is no part of a barrier's cost, and uses up none of its case's time."""

import csv
import os

import pytest
from plug_in_builds import YOUNG_CARD, compiled, edited

pytestmark = pytest.mark.plain_build

# A process sees a stop as a sleep that ends in SIGCONT. $STOPPED says which process has one.
STOPPING = """
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool stops_itself;
static int delay;
static long stores;

__attribute__((constructor)) static void begin(int count, char **arguments) {
    if (count < 3 || strcmp(arguments[1], "fork") != 0) {
        return;
    }
    puts("a fork");
    stops_itself = strcmp(getenv("STOPPED"), "fork") == 0;
    /* The cost differs so much between forks that the case takes all the time that it may. */
    delay = stops_itself ? 0 : getpid() * 37 % 32;
    if (!stops_itself && unlink(getenv("TOKEN")) == 0) {
        sleep(2);
        kill(getppid(), SIGCONT);
    }
}

static void interfere(void) {
    for (volatile int turn = 0; turn < delay; turn++) {
    }
    if (stops_itself && ++stores % 100000 == 0) {
        usleep(20000);
        raise(SIGCONT);
    }
}
"""


@pytest.fixture(scope="module")
def run(barrierbench, tmp_path_factory):
    store = "bb_store(context, write);"
    source = edited(
        YOUNG_CARD,
        (store, f"interfere(); {store}"),
        ("BB_INLINE void store", STOPPING + "BB_INLINE void store"),
    )
    path = tmp_path_factory.mktemp("stopping") / "stopping.so"
    compiled(barrierbench, path, source, "-DBB_SHARE_ALL_KERNELS")

    def run_with(*options, **variables):
        call = ["--load", path, "--workload=field", *options]
        done = barrierbench.run(*call, env={**os.environ, **variables})
        assert done.returncode == 0, done.stderr
        return done

    return run_with


def test_a_slice_with_a_stop_in_it_is_dropped(run, tmp_path):
    run("--time=1ms", "--slices", tmp_path / "slices.csv", STOPPED="fork")
    with (tmp_path / "slices.csv").open() as file:
        grades = {row["own_grade"] for row in csv.DictReader(file) if float(row["ns"]) > 2e7}
    assert grades == {"descheduled"}


@pytest.mark.suite("exhaustive")
def test_a_case_is_not_given_up_for_the_time_spent_stopped(run, tmp_path):
    """Out of time, it would end with its eighth fork at the latest."""
    (tmp_path / "token").touch()
    done = run("--time=0.15s", STOPPED="parent", TOKEN=str(tmp_path / "token"))
    assert done.stderr.count("a fork") > 8
