"""What `record` does with the program: its output, its status, its second run and its death."""

import json
import os
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from traces import Trace, profile

pytestmark = pytest.mark.suite("recording")


def program_lines(text):
    return [line for line in text.splitlines() if not line.startswith("barrierbench: ")]


def runs(folder):
    return (folder / "runs").read_text()


@pytest.mark.parametrize("version, status", [(17, 0), (21, 3), (25, 0)])
def test_output_and_status_are_unchanged(recorder, tmp_path, version, status):
    command = recorder.java(version, "Behaviour", "mistakes", str(status))
    plain = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    (tmp_path / "runs").unlink()
    done = recorder.run(tmp_path, "", command)
    assert plain.stdout.count("Exception") == 9 and "because" in plain.stdout
    assert (done.returncode, done.stdout) == (status, plain.stdout)
    assert program_lines(done.stderr) == plain.stderr.splitlines()
    # A program that failed is not run again.
    assert runs(tmp_path) == "ran\n" * (1 if status else 2)
    assert ("mutator_ns" in Trace(tmp_path / "out.trace").summary) == (status == 0)


def test_once_means_once_and_no_rate(recorder, barrierbench, tmp_path):
    done = recorder.run(tmp_path, "--once", recorder.java(17, "Behaviour", "nothing"))
    assert runs(tmp_path) == "ran\n" and "no store rate" in done.stderr
    assert profile(barrierbench, tmp_path / "out.trace")["stores_per_us"] == ""


def test_input_is_given_again_only_from_a_file(recorder, tmp_path):
    command = recorder.java(17, "Behaviour", "input")
    done = recorder.run(tmp_path, "", command, input="piped\n")
    assert runs(tmp_path) == "ran\npiped\n" and "standard input" in done.stderr
    (tmp_path / "runs").unlink()
    (tmp_path / "input").write_text("filed\n")
    with open(tmp_path / "input") as file:
        recorder.run(tmp_path, "", command, stdin=file)
    assert runs(tmp_path) == "ran\nfiled\n" * 2


def test_a_pipe_that_is_not_used_does_not_prevent_timing(recorder, tmp_path):
    recorder.run(tmp_path, "", recorder.java(17, "Behaviour", "nothing"), input="unread")
    assert runs(tmp_path) == "ran\n" * 2


def test_the_rate_and_the_time_leave_out_the_same_warm_up(recorder, barrierbench, tmp_path):
    command = recorder.java(17, "Behaviour", "sleep")
    figures = profile(barrierbench, recorder.trace(tmp_path, "--warm-up Behaviour$Ready", command))
    stores, time_ns = int(figures["stores_after_warm_up"]), int(figures["mutator_ns"])
    assert 1000 <= stores < int(figures["stores"]) and figures["window_stores"] == str(stores)
    # It sleeps for 3 s in warm-up, and for 0.5 s afterwards.
    assert 0.4e9 < time_ns < 3e9 and 0 < int(figures["mutator_cpu_ns"]) < 0.4e9
    assert int(figures["pause_ns"]) > 0
    running_ns = max(time_ns - int(figures["mutator_wait_ns"]), int(figures["mutator_cpu_ns"]))
    assert float(figures["stores_per_us"]) == pytest.approx(1e3 * stores / running_ns, rel=1e-3)


def test_warm_up_can_be_a_time(recorder, tmp_path):
    done = recorder.run(tmp_path, "--warm-up 2.9s", recorder.java(17, "Behaviour", "sleep"))
    trace = Trace(tmp_path / "out.trace")
    assert trace.summary["warm_up_field_stores"] > 0 and trace.after_warm_up("field_stores") >= 1000
    assert runs(tmp_path) == "ran\n" and "name a class" in done.stderr


@pytest.mark.parametrize(
    "victim, number, is_complete",
    [
        ("program", signal.SIGKILL, 0),
        ("program", signal.SIGABRT, 0),
        ("record", signal.SIGTERM, 1),
    ],
)
def test_a_killed_program_leaves_its_trace(
    recorder, barrierbench, tmp_path, victim, number, is_complete
):
    command = [barrierbench.path, "record", "--out", "out.trace", "--"]
    command += recorder.java(17, "-XX:-UsePerfData", "Behaviour", "hang")
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=tmp_path) as process:
        program = int(process.stdout.readline())
        os.kill(program if victim == "program" else process.pid, number)
        assert process.wait(60) == 128 + number
    trace = Trace(tmp_path / "out.trace")
    assert sum(event.site.method == "store" for event in trace.events) == 5000
    assert trace.summary["is_complete"] == is_complete and runs(tmp_path) == "ran\n"
    assert int(profile(barrierbench, tmp_path / "out.trace")["stores"]) > 5000


@pytest.mark.parametrize("version", [21, 25])
def test_virtual_threads_are_recorded_on_their_carriers(recorder, barrierbench, tmp_path, version):
    command = recorder.java(version, "Behaviour", "virtual")
    path = recorder.trace(tmp_path, "--once", command)
    found = [event for event in Trace(path).events if event.site[:2] == ("Behaviour", "store")]
    assert len(found) == 200 * 100 and len({event.thread for event in found}) < 200
    assert profile(barrierbench, path)["dropped_events"] == "0"


def test_a_launcher_gives_a_trace_of_the_size_asked_for(recorder, barrierbench, tmp_path):
    command = ["javac", "-J-XX:+UseG1GC", "-d", ".", Path(__file__).parent / "java/Known.java"]
    done = recorder.run(tmp_path, "--once --size 200K --windows 2", command)
    assert done.returncode == 0 and program_lines(done.stderr) == []
    assert (tmp_path / "Known.class").exists()
    assert 150 << 10 < (tmp_path / "out.trace").stat().st_size <= 200 << 10
    figures = profile(barrierbench, tmp_path / "out.trace")
    assert figures["windows"] == "2" and int(figures["native_stores"]) > 0


def test_a_script_has_its_first_program_recorded(recorder, tmp_path):
    java = " ".join(recorder.java(17))
    script = f"{java} -version; {java} Counted 1 10; {java} Behaviour nothing"
    environment = os.environ | {"JAVA_TOOL_OPTIONS": "-XX:-UseCompressedOops"}
    done = recorder.run(tmp_path, "--once", ["sh", "-ec", script], env=environment)
    assert done.returncode == 0 and "started 2 JVMs" in done.stderr
    trace = Trace(tmp_path / "out.trace")
    assert b"Counted" in trace.records and trace.summary["slot_bytes"] == 8


def test_a_method_too_large_for_hooks_is_counted_and_the_rest_recorded(recorder, tmp_path):
    (tmp_path / "Large.java").write_text(
        "class Large { Object a; void large() {%s} void small() { a = this; }"
        "public static void main(String[] x) { new Large().large(); new Large().small(); } }"
        % ("a = this;" * 10_000)
    )
    subprocess.run(["javac", "Large.java"], cwd=tmp_path, check=True)
    done = recorder.run(tmp_path, "--once", recorder.java(17, "-cp", ".", "Large"))
    trace = Trace(tmp_path / "out.trace")
    assert [e.site.method for e in trace.events if e.site.owner == "Large"] == ["small"]
    assert trace.summary["unrecorded_methods"] == 1 and "not be instrumented" in done.stderr


@pytest.mark.parametrize(
    "options, command, status, message",
    [
        ("", ["-XX:-UseG1GC", "-XX:+UseParallelGC", "Behaviour", "nothing"], 1, "-XX:+UseG1GC"),
        ("--warm-up no.Such", ["Counted", "1", "1"], 1, "before it used that class"),
        ("--warm-up 1h", ["Counted", "1", "1"], 1, "before that time"),
        ("", ["-XX:+NoSuchOption", "Behaviour"], 1, "ran no Java program"),
        ("", "true", 1, "ran no Java program"),
        ("", "java-is-not-here", 1, "default-jdk-headless"),
        ("--size 1K", "true", 2, "--size"),
        ("--size 64K --windows 3", "true", 2, "--windows 2 at most"),
        ("--out -", "true", 2, "standard output"),
        ("--out missing/out.trace", "true", 2, "cannot write"),
    ],
)
def test_a_failure_says_why_and_keeps_the_old_file(
    recorder, tmp_path, options, command, status, message
):
    (tmp_path / "out.trace").write_text("earlier")
    words = [command] if isinstance(command, str) else recorder.java(17, *command)
    done = recorder.run(tmp_path, options, words)
    assert done.returncode == status and message in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["out.trace"]
    assert (tmp_path / "out.trace").read_text() == "earlier"


def test_a_binary_without_its_agent_says_so(barrierbench, tmp_path):
    alone = shutil.copy(barrierbench.path, tmp_path)
    command = [alone, "record", "--out", tmp_path / "t", "--", "java"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and "cmake --install" in done.stderr


def test_a_build_with_no_jdk_configures_and_says_what_is_missing(tmp_path):
    root = Path(__file__).parents[2]
    options = ["-DCMAKE_DISABLE_FIND_PACKAGE_Java=ON", "-S", root, "-B", tmp_path]
    assert "`record` is left out" in subprocess.check_output(["cmake", *options], text=True)
    steps = json.loads((tmp_path / "compile_commands.json").read_text())
    assert not any(step["file"].startswith(f"{root}/recorder/") for step in steps)

    # The one file that differs in such a build, with its own flags, saves building the rest.
    [step] = (step for step in steps if step["file"].endswith("agent_files.c"))
    flags = [word for word in shlex.split(step["command"]) if word.startswith(("-D", "-I"))]
    (tmp_path / "main.c").write_text(
        '#include "harness/record/agent_files.h"\n'
        "int main(void) { struct bb_agent_files files; bb_find_agent_files(&files); }"
    )
    subprocess.run(["cc", *flags, "main.c", step["file"]], cwd=tmp_path, check=True)
    done = subprocess.run([tmp_path / "a.out"], capture_output=True, text=True)
    assert done.returncode == 1 and "found no JDK" in done.stderr
