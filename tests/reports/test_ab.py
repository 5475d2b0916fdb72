"""`ab` on made-up readings. ab_targets.py holds it to the same targets with real ones."""

import csv
import io
import itertools
import os
import random
from collections import Counter
from pathlib import Path
from unittest import mock

import pytest

from barrierbench.ab import sequence
from barrierbench.ab.amounts import Amount
from barrierbench.ab.duel import QUIET_REASONS, Duel, Rules
from barrierbench.ab.rounds import measure_rounds
from barrierbench.ab.sides import COMPILING, Side
from barrierbench.binary import Binary

pytestmark = pytest.mark.python_package

ROOT = Path(__file__).parents[2]
BUSY = dict(status="noisy", reason="the host is busy")
BRIEF = dict(status="noisy", reason="--time is too short")
SKIPPED = dict(status="skipped", reason="unsound")


def reading(cycles, **cells):
    """At 4 GHz, over a loop of two cycles."""
    figures = dict(overhead_cycles=cycles, overhead_ns=cycles / 4)
    figures |= dict(cycles_per_op=2 + cycles, ns_per_op=(2 + cycles) / 4)
    return {c: str(x) for c, x in (dict(status="ok", reason="") | figures | cells).items()}


def finished(measure, limit_seconds=60, seed=1, **rules):
    """Each run takes a quarter of a second."""
    duel = Duel("field", ({}, {}), Rules(0.05, **rules))
    measure_rounds([duel], lambda side, *_: (measure(side), 0.25), limit_seconds, seed, max)
    return duel


def gaussian(difference, deviation, seed):
    generator = random.Random(seed)
    return lambda side: reading(generator.gauss(1 + side * difference, deviation))


def test_the_interval_holds_however_often_it_is_looked_at():
    generator = random.Random(1)
    misses = 0
    for _ in range(300):
        readings = [generator.gauss(0, 1) for _ in range(60)]
        found = (sequence.interval_of(readings[:count], 0.05) for count in range(1, 61))
        misses += any(each.low > 0 or each.high < 0 for each in found)
    assert 0 < misses <= 15


@pytest.mark.parametrize("difference, verdict", [(0, "same"), (0.2, "slower"), (-0.2, "faster")])
def test_copies_are_the_same_and_a_planted_difference_is_found(difference, verdict):
    duels = [finished(gaussian(difference, 0.05, seed), seed=seed) for seed in range(100)]
    assert Counter(duel.verdict for duel in duels)[verdict] >= 95
    assert sum(duel.change.low < difference < duel.change.high for duel in duels) >= 95
    assert max(duel.seconds for duel in duels) < 60


def test_a_few_wild_rounds_do_not_keep_it_undecided():
    generator = random.Random(1)

    def measure(side):
        return reading(generator.gauss(1, 0.02) + 2 * (generator.random() < 0.05))

    assert [finished(measure).verdict for _ in range(20)] == ["same"] * 20


def test_a_drift_favours_neither_side():
    clock = iter(range(10**6))
    duel = finished(lambda side: reading(1 + 0.15 * next(clock)), margin=Amount(0.1, "cycles"))
    assert duel.change.low < 0 < duel.change.high


def test_a_wide_interval_is_inconclusive_and_its_estimate_of_the_time_is_near():
    short = finished(gaussian(0, 0.3, 1), limit_seconds=15)
    long = finished(gaussian(0, 0.3, 1), limit_seconds=1000)
    assert (short.verdict, short.seconds, long.verdict) == ("inconclusive", 15, "same")
    assert 1 / 3 < short.more_seconds / (long.seconds - 15) < 3


def test_a_certain_change_within_the_margin_is_the_same_unless_a_gate_is_tighter():
    assert finished(gaussian(0.05, 0.001, 1)).verdict == "same"
    for limit in (Amount(0.02, "cycles"), Amount(0.005, "ns"), Amount(1, "%")):
        duel = finished(gaussian(0.05, 0.001, 1), limit=limit)
        assert duel.verdict == "slower" and duel.is_regression
    assert not finished(gaussian(0.5, 0.2, 1), limit=Amount(0.7, "cycles")).is_regression


def test_a_slowing_that_straddles_the_gates_limit_is_left_undecided():
    readings = itertools.cycle([1.7, 1.9, 1.9, 2.2, 2.3, 1.8, 2.4])
    duel = finished(lambda side: reading(next(readings) if side else 1), limit=Amount(1, "cycles"))
    assert duel.verdict == "slower" and not duel.is_regression
    assert duel.could_hide_regression and duel.is_undecided


def test_time_spent_stopped_does_not_count(tmp_path):
    """The program in the binary's place sends what the end of a Ctrl-Z does."""
    program = tmp_path / "program"
    program.write_text('#!/bin/sh\nkill -$SIGNAL $PPID; printf "status\\r\\nok\\r\\n"\n')
    program.chmod(0o755)
    side = Side("card", "card", Binary(program), [])
    for name, is_counted in (("0", True), ("CONT", False)):
        with mock.patch.dict(os.environ, SIGNAL=name):
            row, seconds = side.measure(dict(name="card", threads="1"), [], print)
        assert row == {"status": "ok"} and (seconds > 0) == is_counted


def test_a_busy_hosts_readings_are_never_judged():
    assert finished(lambda side: reading(1 + side, **BUSY)).verdict == "inconclusive"
    generator = random.Random(1)
    duel = finished(lambda side: reading(9, **BUSY) if generator.random() < 0.4 else reading(1))
    assert duel.verdict == "same" and duel.noisy and duel.change.centre == 0
    below_zero = dict(status="noisy", reason=f"{QUIET_REASONS[1]} (-0.3 cycles)")
    assert finished(lambda side: reading(-0.3, **below_zero) if side else reading(0)).quiet


def test_the_messages_that_it_looks_for_are_the_binarys():
    sources = "".join(path.read_text() for path in (ROOT / "harness").rglob("*.c"))
    assert [text for text in (*QUIET_REASONS, COMPILING) if text not in sources] == []


def test_a_slow_case_starves_no_other():
    duels = [Duel("", ({"seconds": s},) * 2, Rules(0.05)) for s in (10, 0.1)]
    measure_rounds(duels, lambda _, row, seed: (reading(1), row["seconds"]), 30, 1, max)
    assert [duel.verdict for duel in duels] == ["inconclusive", "same"]


@pytest.fixture
def ab(barrierbench, monkeypatch):
    """The whole command, with the real binary's cases, and `costs` in place of its measuring."""

    def run(line, costs=None):
        monkeypatch.setattr(Side, "measure", lambda _, row, *__: (row | costs(row), 0.25))
        done = barrierbench.run("ab", *line.split())
        rows = csv.DictReader(io.StringIO(done.stdout if "--csv -" in line else ""))
        said = " ".join((done.stdout + done.stderr).split())
        return done.returncode, said, {row["case"]: row for row in rows}

    return run


def satb_against_card(row):
    cycles = {"": 1, "off": 1.01, "on": 3}[row["marking"]]
    return reading(cycles, collector_ns_per_op=2 * (row["barrier"] == "card"))


def test_each_case_gets_a_verdict_in_every_unit(ab):
    status, _, rows = ab("card satb --workload field --csv -", satb_against_card)
    verdicts = {case: row["verdict"] for case, row in rows.items()}
    assert (status, verdicts) == (0, {"field, marking off": "same", "field, marking on": "slower"})
    changes = [rows["field, marking on"][f"change_{unit}"] for unit in ("cycles", "ns", "percent")]
    assert list(map(float, changes)) == pytest.approx([2, 0.5, 200 / 3])
    assert rows["field, marking on"]["change_slowdown_points"] == ""
    _, said, _ = ab("card satb --workload field --with-collector", satb_against_card)
    assert "Answer: B is faster in both cases." in said


def test_a_replay_gives_the_change_of_slowdown_and_says_what_differs(ab):
    def costs(row):
        cycles = 4 if row["barrier"] == "card" else 12
        return reading(cycles, slowdown_percent=cycles)

    _, said, _ = ab("card rc-plain --trace h2", costs)
    assert "trace h2 4.00 12.0 +8.00" in said and "changes by +8.00 (+8.00 to +8.00) points" in said
    assert "its interval leaves out the method's error" in said
    assert "A has oops narrow where B has oops wide" in said
    _, said, _ = ab("card rc-plain --trace h2 --time 1s", costs)
    assert "inconclusive" in said and "slowdown" not in said


@pytest.mark.parametrize(
    "options, costs, status, text",
    [
        ("--fail-above 5%", satb_against_card, 1, "slower by over 5%"),
        ("--fail-above 0.6ns", satb_against_card, 0, "B is slower in 1 case"),
        ("--time 3s", satb_against_card, 0, "Deciding would take about"),
        ("--time 2s", satb_against_card, 0, "inconclusive it needs at least 3 s more"),
        ("--time 0.1s", satb_against_card, 0, "the comparison ended before its turn"),
        ("", lambda row: reading(1, **BRIEF), 0, "noisy: --round-time is too short"),
        ("--time 3s --fail-inconclusive", satb_against_card, 1, "2 of 2 cases undecided"),
        ("", lambda row: reading(1, **BUSY), 0, "rounds noisy: the host is busy"),
        ("--fail-above 5%", lambda row: reading(1, **BUSY), 2, "nothing to judge"),
        ("--fail-inconclusive", lambda row: SKIPPED, 2, "nothing to judge"),
        ("", satb_against_card, 0, "different jobs: A is among barriers that find old-to-young"),
        ("", lambda row: dict(status="failed", reason="crashed"), 0, "failed B: crashed"),
        ("--fail-above 5%", lambda row: dict(status="failed", reason="crashed"), 1, "side failed"),
    ],
)
def test_only_a_gate_changes_the_exit_status(ab, options, costs, status, text):
    found, said, _ = ab(f"card satb --workload field {options}", costs)
    assert found == status and text in said


def test_an_interruption_gives_what_there_is(ab):
    readings = iter([reading(1)] * 4)

    def costs(row):
        if found := next(readings, None):
            return found
        raise KeyboardInterrupt

    status, _, rows = ab("card card-cond --workload field --csv -", costs)
    assert (status, rows["field"]["verdict"], rows["field"]["rounds"]) == (130, "inconclusive", "2")


@pytest.mark.parametrize(
    "line, text",
    [
        ("card crad", "did you mean 'card'"),
        ("--workload field card satb", "A and B come before the options"),
        ("card --workload field", "--workload lacks its value; both A and B come before"),
        ("card new.so", "no plug-in file 'new.so'"),
        (f"card {__file__}", "test_ab.py"),
        ("card satb --barrier g1", "--barrier is not an option of 'ab'"),
        ("card satb --workload feild", "did you mean 'field'"),
        ("card satb --margin 0.1", "is not like 0.1cycles"),
        ("card satb --time 0", "is not a time"),
        ("card satb --option depth=2", "no barrier declares"),
    ],
)
def test_a_wrong_call_is_refused_with_the_cause(ab, line, text):
    status, said, _ = ab(line)
    assert status == 2 and text in said
