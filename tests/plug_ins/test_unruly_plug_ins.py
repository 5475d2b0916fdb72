"""A plug-in that prints, crashes, exits or hangs harms only its own results."""

import csv
import io
import os

import pytest
from plug_in_builds import YOUNG_CARD, compiled, edited
from sweeps import read_csv

pytestmark = pytest.mark.suite("exhaustive")

# It prints at each place, and does $ACTION at the one that $PLACE names.
UNRULY = """
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void pass(const char *place) {
    printf("chatter in %s", place);
    const char *action = strcmp(place, getenv("PLACE") ?: "") == 0 ? getenv("ACTION") : "";
    if (strcmp(action, "crash") == 0) {
        raise(SIGSEGV);
    } else if (strcmp(action, "exit") == 0) {
        exit(0);
    } else if (strcmp(action, "hang") == 0) {
        pause();
    }
}

__attribute__((constructor)) static void begin(void) { pass("constructor"); }
__attribute__((destructor)) static void end(void) { pass("destructor"); }
static _Atomic int stores;
"""
CASES = "--barrier card,young-card --workload field --time 1ms --csv -"


@pytest.fixture(scope="module")
def plug_in(barrierbench, tmp_path_factory):
    store = "bb_store(context, write);"
    source = UNRULY + edited(
        YOUNG_CARD, (store, f'if (!stores && !stores++) pass("store"); {store}')
    )
    path = tmp_path_factory.mktemp("unruly") / "unruly.so"
    return compiled(barrierbench, path, source, "-DBB_SHARE_ALL_KERNELS")


@pytest.fixture
def run(barrierbench, plug_in):
    def run_with(line, place="", action=""):
        environment = {**os.environ, "PLACE": place, "ACTION": action}
        return barrierbench.run(*line.split(), "--load", plug_in, env=environment)

    return run_with


@pytest.mark.parametrize(
    "line, last_place",
    [
        ("list --csv -", "constructor"),
        (CASES, "store"),
        ("verify --time 1ms", "store"),
        ("verify --trace h2", "store"),
    ],
)
def test_what_it_prints_goes_to_standard_error(run, line, last_place):
    done = run(line)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "young-card" in done.stdout and "chatter" not in done.stdout
    assert all(f"chatter in {place}" in done.stderr for place in (last_place, "destructor"))


def test_ab_does_not_pass_its_words_off_as_ours(run):
    done = run("ab card young-card --workload field --round-time 1ms --time 1ms --csv -")
    assert done.returncode == 0 and "chatter" not in done.stdout
    assert "chatter in store" in done.stderr and "barrierbench: chatter" not in done.stderr


def test_its_last_words_are_not_taken_for_the_cause_of_a_refusal(run):
    done = run("ab card young-card --workload feild")
    assert done.returncode == 2 and "did you mean 'field'" in done.stderr
    assert "chatter" not in done.stderr


@pytest.fixture
def sweep_line(tmp_path):
    config = tmp_path / "my.toml"
    config.write_text('retries = 0\n[[matrix]]\nbarrier = "young-card"\nworkload = "field"\n')
    return f"sweep {config} --out {tmp_path}/out --time 1ms --repeats 1"


def test_a_sweep_shows_what_it_printed_before_it_died(run, sweep_line):
    done = run(sweep_line, "store", "exit")
    assert done.returncode == 1 and "chatter in store" in done.stderr


def test_a_sweep_goes_on_while_it_prints(run, sweep_line, tmp_path):
    done = run(sweep_line)
    assert done.returncode == 0, done.stderr
    (row,) = read_csv(tmp_path / "out/results.csv")
    assert row["barrier"] == "young-card" and row["ns_per_op"]


@pytest.mark.parametrize(
    "action, reason",
    [
        ("crash", "crashed: Segmentation fault"),
        ("exit", "ended with status 0"),
        ("hang", "hung: it made no progress in 1"),
    ],
)
def test_a_death_in_a_store_fails_that_row_alone(run, action, reason):
    done = run(CASES, "store", action)
    built_in, loaded = csv.DictReader(io.StringIO(done.stdout), strict=True)
    assert done.returncode == 1 and built_in["ns_per_op"]
    assert loaded["status"] == "failed" and reason in loaded["reason"]
    assert action != "hang" or f"{loaded['name']} hung" in done.stderr


@pytest.mark.parametrize("action, death", [("crash", "it crashed"), ("exit", "it called exit(0)")])
def test_a_death_while_loading_or_on_a_trace_is_named(run, action, death):
    done = run(CASES, "constructor", action)
    assert done.returncode == 2 and death in done.stderr and "being loaded" in done.stderr
    done = run(CASES, "destructor", action)
    assert done.returncode == 2 and death in done.stderr and "unloaded" in done.stderr
    done = run("verify --trace h2", "store", action)
    assert done.returncode == 1 and done.stdout.startswith("FAILED") and death in done.stdout
