"""`jvm -- java ...` on a real JDK, with a program that takes a moment."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from barrierbench.errors import Refusal
from barrierbench.jvm import jdk
from barrierbench.jvm.program import program_of

pytestmark = pytest.mark.suite("jvm")

JAVA = jdk.Jdk(None).java
WARM_UP = "--warm-up=Relinking$Warm"


@pytest.fixture(scope="module")
def java(tmp_path_factory):
    classes = tmp_path_factory.mktemp("classes")
    compiler = [JAVA, "-m", "jdk.compiler/com.sun.tools.javac.Main", "-d", classes]
    subprocess.run([*compiler, Path(__file__).parent / "java/Relinking.java"], check=True)

    def command(*arguments, flags=("-Xmx64m", "-Xmn4m")):
        return [JAVA, *flags, "-cp", str(classes), "Relinking", *arguments]

    return command


@pytest.fixture(scope="module")
def kept(barrierbench, java, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kept") / "a folder: with, signs"
    options = [WARM_UP, "--rounds=2", "--turn=5ms", f"--keep={folder}", "--part=time,record"]
    done = barrierbench.run("jvm", *options, "--", *java("work"))
    assert done.returncode == 0, done.stderr
    assert "own output" not in done.stdout + done.stderr
    return folder


def rounds_in(folder):
    return json.loads((folder / "times.json").read_text())["rounds"]


def test_each_collector_is_timed_and_g1_s_log_is_read(barrierbench, kept):
    parallel, conditional, g1 = barrierbench.table("jvm", f"--keep={kept}", "--part=time")
    assert [row["gc"] for row in (parallel, conditional, g1)] == ["parallel", "parallel-cond", "g1"]
    assert parallel["measured_percent"] == parallel["marking_percent"] == ""
    for row in (conditional, g1):
        assert float(row["measured_percent_low"]) < float(row["measured_percent_high"])
        assert float(row["pause_s"]) > 0 and float(row["mutator_elapsed_s"]) > 0
        assert row["predicted_percent"] == row["verdict"] == ""
    assert float(g1["dirtied_cards_per_s"]) > 0 and g1["concurrently_refined_cards_per_s"]


def test_the_trace_is_of_the_same_stretch(barrierbench, kept):
    profile = {
        row["key"]: row["value"] for row in barrierbench.table("profile", kept / "program.trace")
    }
    assert int(profile["stores_after_warm_up"]) == pytest.approx(1_000_000, rel=0.01)
    assert float(profile["stores_per_us"]) > 0


def test_a_kept_folder_gets_only_what_it_lacks(barrierbench, java, kept, tmp_path):
    folder = shutil.copytree(kept, tmp_path / "copy")
    options = [WARM_UP, "--rounds=3", "--turn=5ms", f"--keep={folder}", "--part=time,record"]
    done = barrierbench.run("jvm", *options, "--", *java("work"))
    assert done.stderr == "barrierbench: round 3 of 3\n" and "3 rounds" in done.stdout
    assert rounds_in(folder)[:2] == rounds_in(kept)

    done = barrierbench.run("jvm", *options, "--", *java("other"))
    assert done.returncode == 2 and "another command" in done.stderr
    assert len(rounds_in(folder)) == 3


def test_marking_is_seen_with_one_jvm_at_a_time(barrierbench, java, tmp_path):
    command = java("mark", flags=["-Xmx64m", "-XX:+ExplicitGCInvokesConcurrent"])
    options = ["--rounds=1", "--turn=off", "--part=time", f"--keep={tmp_path}"]
    done = barrierbench.run("jvm", *options, "--", *command)
    assert done.returncode == 0 and "from start-up on" in done.stdout, done.stderr
    assert 0 < rounds_in(tmp_path)[0]["g1"]["marking_percent"] < 100


@pytest.mark.parametrize(
    "options, mode, status, cause",
    [
        ([], "fail", 1, "asked to fail"),
        (["--warm-up=Missing"], "work", 1, "ended before it used that class"),
        (["--warm-up=2s"], "work", 2, "not a class's name"),
        (["--warm-up=" + "a" * 2000], "work", 2, "too long"),
        (["--turn=1us"], "work", 2, "--turn"),
        (["--rounds=0"], "work", 2, "--rounds"),
        (["--part=record"], "work", 2, "without --keep"),
        (["--asm"], "work", 2, "--asm"),
    ],
)
def test_a_failure_names_its_cause(barrierbench, java, options, mode, status, cause):
    done = barrierbench.run("jvm", *options, "--", *java(mode))
    assert (done.returncode, done.stdout) == (status, "") and cause in done.stderr


@pytest.mark.parametrize(
    "command, cause",
    [
        ([], "java itself"),
        (["sh", "app.sh"], "java itself"),
        ([JAVA, "Missing"], "does not start.*Missing"),
        ([JAVA, "-XX:+UseG1GC", "-version"], "leave out UseG1GC"),
    ],
)
def test_a_command_that_cannot_be_compared_is_refused(command, cause):
    with pytest.raises(Refusal, match=cause):
        program_of(command, "")


def test_the_user_s_own_heap_flags_stand_wherever_they_are_given(java, monkeypatch):
    def heap_flags(*flags):
        added = program_of(java("-Xmx1m", flags=flags), "").added_flags
        return [flag for flag in added if flag.startswith("-Xm") or "PreTouch" in flag]

    assert heap_flags() == ["-Xmx1048576k", "-Xms1048576k", "-Xmn262144k", "-XX:+AlwaysPreTouch"]
    assert heap_flags("-Xmx64m", "-XX:-AlwaysPreTouch") == ["-Xms65536k", "-Xmn16384k"]
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Xmx64m -Xms32m -Xmn8m")
    assert heap_flags() == ["-XX:+AlwaysPreTouch"]


def state_of(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2][0]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("number, status", [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_jvms_wait_their_turn_and_none_outlives_the_command(java, tmp_path, number, status):
    listing = tmp_path / "processes"
    listing.touch()
    command = [os.environ["BARRIERBENCH"], "jvm", WARM_UP, "--", *java("hang", listing)]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(tmp_path)}) as ours:
        try:
            eventually(lambda: listing.read_text().count("\n") == 3)
            jvms = listing.read_text().split()
            eventually(lambda: [state_of(each) for each in jvms].count("T") == 2)
        finally:
            ours.send_signal(number)
    assert ours.returncode == status
    eventually(lambda: all(state_of(each) == "Z" for each in jvms))
