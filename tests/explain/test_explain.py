"""`explain` against what the disassembly and the workloads' sizes say it must find."""

import os
import re

import pytest
from barrierbench.explain.processors import MODELS, real_processor
from barrierbench.explain.tools import Tools
from disassembly import timed_kernels

pytestmark = pytest.mark.plain_build

LANES = 8
IS_ARM = os.uname().machine == "aarch64"


def explained(barrierbench, line, **options):
    return barrierbench.table("explain", *line.split(), "--time=1ms", "--no-causes", **options)


def test_instructions_and_sizes_are_those_of_the_loop(barrierbench):
    none, card, satb = explained(
        barrierbench, "--barrier none,card,satb --workload field --marking off"
    )
    kernels = timed_kernels(barrierbench.path)
    for row in none, card, satb:
        turn = kernels[row["kernel"]].shortest_turn()
        assert float(row["sim_instructions_per_op"]) == pytest.approx(len(turn) / LANES, abs=0.13)
        assert float(row["sim_l1d_misses_per_op"]) < 0.01
        assert row["instructions_per_op"] == "" or row["cycles_source"] == "pmu"
    assert [float(none[c]) for c in ("sim_overhead_instructions", "inline_bytes")] == [0, 0]
    assert float(card["out_of_line_bytes"]) == 0 < float(card["inline_bytes"])
    assert float(satb["out_of_line_bytes"]) > float(satb["inline_bytes"]) > 0


@pytest.mark.parametrize(
    "selection",
    ["--trace lru-cache", "--mix null=1", "--workload initialising", "--workload field --work 2"],
)
def test_the_loop_of_replays_is_measured_but_not_simulated(barrierbench, selection):
    (row,) = explained(barrierbench, f"--barrier card {selection}")
    assert row["status"] in ("ok", "noisy")
    assert row["sim_overhead_instructions"] == row["inline_bytes"] == ""
    assert "sizes its work by the clock" in row["explain_notes"]


def test_misses_and_mispredictions_follow_the_workload(barrierbench):
    field, mixed = explained(barrierbench, "--barrier g1-post-jep522 --workload field,mixed")
    assert (
        float(field["sim_overhead_branch_misses"])
        < 0.02
        < 0.2
        < float(mixed["sim_overhead_branch_misses"])
    )
    assert mixed["model_cycles_per_op"] == "" and "no model:" in mixed["explain_notes"]
    (scattered,) = explained(barrierbench, "--barrier none --workload random --working-set 4M")
    # The object's line, and a quarter of a line of the stream.
    assert float(scattered["sim_l1d_misses_per_op"]) == pytest.approx(1.25, abs=0.1)


def test_the_listing_marks_the_barrier_as_it_was_patched(barrierbench):
    cpu = "cortex-a57" if IS_ARM else "skylake"
    line = f"explain --barrier card --workload field --card-size 128 --time 1ms --model-cpu {cpu}"
    done = barrierbench.run(*line.split())
    assert done.returncode == 0, done.stderr
    assert len(re.findall(r"\|\* (shr \w+,0x7|lsr \w+,\w+,#7) ", done.stdout)) == LANES
    assert len(re.findall(r"\|\* (mov BYTE|strb)", done.stdout)) == LANES
    assert f"llvm-mca's {cpu}" in done.stdout and "bottleneck in the model" in done.stdout


def test_a_borrowed_model_is_named_for_its_owner(barrierbench):
    asked, owner = ("cortex-a72", "cortex-a57") if IS_ARM else ("knl", "haswell")
    (row,) = explained(barrierbench, f"--barrier card --workload field --model-cpu {asked}")
    assert row["model_cpu"] == owner and float(row["model_overhead_cycles"]) > 0
    assert f"no model of {asked}" in row["explain_notes"] and "LLVM_MCA" in row["explain_notes"]


def test_each_model_is_known_by_its_units():
    tools = Tools()

    def report(cpu):
        for architecture in "x86_64", "aarch64":
            options = [f"-mtriple={architecture}", f"-mcpu={cpu}", "-iterations=1"]
            done = tools.run([tools.path("llvm-mca"), *options], "nop\n")
            if done.returncode == 0 and "not a recognized" not in done.stderr:
                return done.stdout
        return None

    reports = {cpu: text for each in MODELS.values() if (text := report(cpu := each.split()[0]))}
    assert {"skylake", "znver3", "sapphirerapids", "neoverse-v1"} <= set(reports)
    for asked, text in reports.items():
        named, caution = real_processor(asked, text)
        assert reports[named] == text and bool(caution) == (named != asked)
    # Names that give one report are one model.
    named = {real_processor(asked, text)[0] for asked, text in reports.items()}
    assert len(named) == len(set(reports.values()))
    assert real_processor("cascadelake", reports["skylake-avx512"]) == ("cascadelake", "")
    assert "may be borrowed" in real_processor("future", "[0]   - NewUnit\n")[1]


@pytest.mark.parametrize(
    "variable, package, lost, kept",
    [
        ("VALGRIND", "valgrind", "sim_overhead_instructions", "inline_bytes"),
        ("LLVM_MCA", "llvm", "model_overhead_cycles", "sim_overhead_instructions"),
        ("OBJDUMP", "binutils", "inline_bytes", "sim_overhead_instructions"),
    ],
)
def test_a_missing_tool_costs_only_its_own_columns(barrierbench, variable, package, lost, kept):
    environment = {**os.environ, variable: "/absent"}
    (row,) = explained(barrierbench, "--barrier card --workload field", env=environment)
    assert row[lost] == "" and float(row[kept]) > 0 and row["overhead_ns"]
    assert f"install {package}" in row["explain_notes"]


def test_threads_and_concurrent_collectors_are_not_given_made_up_figures(barrierbench, two_cpus):
    (row,) = explained(barrierbench, f"--barrier card --workload shared-card {two_cpus}")
    assert float(row["sim_overhead_instructions"]) > 1 and row["sim_l1d_misses_per_op"] == ""
    line = f"--barrier card --workload field --collector concurrent {two_cpus}"
    (row,) = explained(barrierbench, line)
    assert row["sim_instructions_per_op"] == "" and "depend on timing" in row["explain_notes"]


def test_a_wrong_call_is_refused(barrierbench, tmp_path):
    for arguments in (["--barrier=crad"], ["--csv", tmp_path / "absent/out.csv"], ["--bogus"]):
        done = barrierbench.run("explain", *arguments)
        assert done.returncode == 2 and done.stdout == "" and done.stderr.count("\n") == 1
