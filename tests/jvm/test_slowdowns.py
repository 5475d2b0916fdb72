"""What `jvm -- java ...` makes of times, logs and replays that are given."""

import argparse
import math
import subprocess
import sys
from pathlib import Path

import pytest

from barrierbench.jvm import g1_log, program_command
from barrierbench.jvm.kept import Times
from barrierbench.jvm.program import Program
from barrierbench.jvm.program_command import turn_lengths
from barrierbench.jvm.slowdowns import Percent, Slowdown, predicted, slowdowns_of

SCRIPTS = Path(__file__).parents[2] / "scripts"


def times_of(*rounds, version=17):
    program = Program("java", ["App"], [], "", str(version), version, 1 << 20)
    columns = "mutator_cpu_s", "mutator_elapsed_s", "running_s"
    figures = [
        {gc: dict.fromkeys(columns, seconds) for gc, seconds in zip(program.models(), one)}
        for one in rounds
    ]
    return Times(program, "host", 0.05, figures)


def replay_row(percent):
    return {f"slowdown_percent{end}": str(percent) for end in ("", "_low", "_high")}


def test_noise_that_a_round_shares_cancels():
    _, conditional, g1 = slowdowns_of(times_of((1, 1.01, 1.1), (2, 1.98, 2.2), (4, 4, 4.4)), {})
    assert g1.measured == pytest.approx((10, 10, 10))
    # Student's factor for two degrees of freedom, and a deviation of one point.
    assert conditional.measured.high == pytest.approx(4.3027 / math.sqrt(3), abs=1e-3)
    assert (conditional.remark, conditional.verdict) == ("too small to measure", "")


def test_the_fastest_round_is_not_chosen_by_parallel_alone():
    g1 = slowdowns_of(times_of((1.9, 3, 3), (2, 2, 2.5), (4, 4, 4)), {})[-1]
    assert g1.figures["fastest_round_percent"] == pytest.approx(25)


def test_a_prediction_is_relative_to_the_card_mark():
    assert predicted(Percent(50, 45, 55), Percent(25, 25, 25)) == pytest.approx((20, 16, 24))
    assert predicted(Percent(0, 0, 0), Percent(0, -1, 2)) == pytest.approx((0, -2, 1))


@pytest.mark.parametrize("version, percent", [(25, 20), (26, 4)])
def test_the_model_of_g1_follows_the_jdk(version, percent):
    percents = {"card": 25, "card-cond": 25, "g1": 50, "g1-jep522": 30}
    replays = {barrier: replay_row(each) for barrier, each in percents.items()}
    g1 = slowdowns_of(times_of((1, 1, 1.2), version=version), replays)[-1]
    assert g1.predicted.value == pytest.approx(percent)


@pytest.mark.parametrize(
    "real, ours, verdict",
    [
        (30, 44.9, "agrees"),
        (30, 45.1, "differs"),
        (30, 20.1, "agrees"),
        (30, 19.9, "differs"),
        (-30, -21, "agrees"),
        (-30, 30, "differs"),
        (0, 1.9, "agrees"),
        (-1, 1.1, "differs"),
        (math.nan, 1, ""),
    ],
)
def test_the_verdict(real, ours, verdict):
    assert Slowdown("", "", Percent(real), Percent(), Percent(ours), {}, {}).verdict == verdict


def test_a_slower_jvm_gets_longer_turns():
    assert list(turn_lengths(times_of((2, 1, 3))).values()) == pytest.approx([0.05, 0.025, 0.075])


def test_g1_s_work_counts_only_within_its_turns():
    def refinement(side, refined, dirtied):
        return f"{side} refinement: 0.10ms, refined: {refined}, precleaned: 1, dirtied: {dirtied}"

    lines = [
        (1, refinement("Mutator", 999, 999)),
        (9, "Concurrent Mark Cycle"),
        (11, "Pause Remark 9M->9M(64M) 0.2ms"),
        (11, refinement("Mutator", 999, 999)),
        (11, refinement("Concurrent", 999, 0)),
        (12, "Concurrent Mark Cycle 3000.0ms"),
        (21, refinement("Mutator", 10, 600)),
        (21, refinement("Concurrent", 400, 0)),
        (21, "Concurrent Undo Cycle"),
        (22, "Concurrent Mark Cycle"),
    ]
    log = "".join(f"[{second * 10**9}ns] GC(3) {text}\n" for second, text in lines)
    assert g1_log.figures_of(log, [(10, 12), (20, 23)]) == {
        "marking_percent": 40,
        "dirtied_cards_per_s": 300,
        "mutator_refined_cards_per_s": 5,
        "concurrently_refined_cards_per_s": 200,
    }
    assert g1_log.figures_of(log, [(20, 22)]) == {"marking_percent": 0}


@pytest.mark.parametrize(
    "old, new, cause",
    [
        ('"times_version": 1', '"times_version": 2', "has version 2"),
        ('"mutator_cpu_s": 1,', '"mutator_cpu_s": 0,', "damaged"),
        ('"mutator_elapsed_s": 1,', '"mutator_elapsed_s": "1",', "damaged"),
        ('"App"', "7", "damaged"),
        ("}", "", "damaged"),
        ("", "", "has no program.trace"),
    ],
)
def test_a_folder_that_cannot_be_used_is_refused(barrierbench, tmp_path, old, new, cause):
    times_of((1, 2, 3)).save(tmp_path)
    path = tmp_path / "times.json"
    path.write_text(path.read_text().replace(old, new))
    done = barrierbench.run("jvm", "--keep", tmp_path)
    assert done.returncode == 2 and cause in done.stderr


def test_a_kept_folder_is_predicted_again(tmp_path, capsys):
    class Replayer:
        def profile(self, trace):
            return {"stores_after_warm_up": "5000000", "mutator_ns": "", "mutator_cpu_ns": ""}

        def table(self, arguments):
            assert "--store-rate=5.000" in arguments
            assert f"--trace={tmp_path}/program.trace" in arguments and "--marking=off" in arguments
            percents = {"g1": 50, "card": 25, "card-cond": 25}
            return [{"barrier": b, "status": "ok"} | replay_row(p) for b, p in percents.items()]

    times_of((1, 1.1, 1.25)).save(tmp_path)
    (tmp_path / "program.trace").touch()
    parser = argparse.ArgumentParser()
    program_command.add_arguments(parser)
    options = parser.parse_args([f"--keep={tmp_path}"], argparse.Namespace(program=None))
    assert program_command.run(Replayer(), options) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert "g1 g1 +25.0 +20.0 (20.0 to 20.0) agrees" in lines
    assert "parallel-cond card-cond +10.0 +0.0 (0.0 to 0.0) differs; too small to predict" in lines


def test_the_subjects_table_has_the_sets_apart(barrierbench, tmp_path):
    for name in subprocess.check_output([SCRIPTS / "subjects", "list"], text=True).split():
        (tmp_path / name).mkdir()
        times_of(*[(1, 1, 1.5 if name == "xalan" else 1.25)] * 2).save(tmp_path / name)
    script = [sys.executable, SCRIPTS / "predictions.py", barrierbench.path, tmp_path]
    tables = subprocess.check_output([*script, "--kept", "--part=time"], text=True)
    development, held_out = tables.split("### The held-out programs")
    assert "| javac | 2 | +25.0 (25.0 to 25.0) |" in development and "xalan" not in development
    assert "| xalan | 2 | +50.0 (50.0 to 50.0) |" in held_out
