import fcntl
import json
import os
import pty
import resource
import shutil
import signal
import struct
import subprocess
import termios
from pathlib import Path

import pytest
from sweeps import SMALL, calls_of, journal_rows, keys, read_csv, start, wait_until, wrapper

pytestmark = pytest.mark.python_package

HANG = "signal.signal(signal.SIGINT, signal.SIG_IGN); time.sleep(600)"
ONE_CASE = 'barrier = "card"\nworkload = "field"\n'
ALL_OK = "output = output.replace(b',noisy,', b',ok,')"


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "plan.toml"
    path.write_text(SMALL)
    return path


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def sweep(barrierbench, config, out):
    def run(*arguments, status=0, **options):
        done = barrierbench.run("sweep", config, "--out", out, *arguments, **options)
        assert done.returncode == status, done.stderr
        return done

    return run


def assert_whole(out, count=12):
    rows = read_csv(out / "results.csv")
    assert len(set(keys(rows))) == len(rows) == count
    return rows


def test_results_have_every_case_once_for_each_repeat(barrierbench, sweep, out):
    sweep()
    rows = assert_whole(out)
    columns = list(barrierbench.rows("--barrier none --workload field")[0])
    assert list(rows[0])[: len(columns)] == columns
    assert {(row["repeat"], row["seed"]) for row in rows} == {("1", "1"), ("2", "2")}
    assert all(float(row["ns_per_op"]) > 0 for row in rows)
    assert (out / "config.toml").read_text() == SMALL
    manifest = json.loads((out / "sweep.json").read_text())
    assert manifest["doctor"]["cpu_model"] == rows[0]["cpu_model"]
    assert manifest["builds"][""]["compiler"] == rows[0]["compiler"]


def test_every_option_reaches_the_binary(barrierbench, sweep, config, out):
    selection = {
        "barrier": "satb,g1-post,rc-plain",
        "workload": "field,arraycopy",
        "copy-length": "7",
        "epoch": "1000",
        "oops": "wide,narrow",
        "card-size": "128,1K",
        "threads": "1,1024",
        "placement": "unbound",
    }
    lines = "".join(f'{option} = "{values}"\n' for option, values in selection.items())
    config.write_text(f'time = "1ms"\nrepeats = 1\nretries = 0\n[[matrix]]\n{lines}')
    sweep()
    arguments = [f"--{option}={values}" for option, values in selection.items()]
    columns = [row["column"] for row in barrierbench.table("list") if row["column"]] + ["name"]

    def described(rows):
        return sorted([*map(row.get, columns), row["status"] == "skipped"] for row in rows)

    rows = read_csv(out / "results.csv")
    assert described(rows) == described(barrierbench.table(*arguments, "--dry-run"))
    assert all(row["reason"] and not row["ns_per_op"] for row in rows if row["threads"] == "1024")


def test_each_repeat_is_a_fresh_process_in_a_seeded_order(barrierbench, config, tmp_path):
    def order(name, seed):
        build = wrapper(barrierbench, tmp_path / name)
        barrierbench.run("sweep", config, "--out", tmp_path / f"{name}.out", build, "--seed", seed)
        processes, filters = zip(*calls_of(tmp_path / name))
        assert len(set(processes)) == len(set(filters)) == 2
        return filters

    assert order("first", 1) == order("again", 1) != order("other", 5)


@pytest.mark.parametrize(
    "fault, reason",
    [
        ("os.kill(os.getpid(), signal.SIGSEGV)", "crashed: Segmentation fault"),
        ("sys.exit('=out of luck')", "ended with status 1: =out of luck"),
    ],
)
def test_a_crash_costs_only_its_case(barrierbench, sweep, tmp_path, out, fault, reason):
    broken = tmp_path / "broken"
    broken.touch()
    condition = f"'card-cond/asm/null' in cases and os.path.exists({str(broken)!r})"
    build = wrapper(barrierbench, tmp_path / "build", f"if {condition}: {fault}")
    sweep(build, status=1)
    failed = [row for row in assert_whole(out) if row["status"] == "failed"]
    assert [(row["barrier"], row["workload"], row["reason"]) for row in failed] == 2 * [
        ("card-cond", "null", reason)
    ]
    assert not failed[0]["overhead_ns"]

    broken.unlink()
    sweep(build, status=1)
    sweep(build, "--retry-failed")
    assert all(row["status"] != "failed" for row in assert_whole(out))


@pytest.mark.suite("exhaustive")
def test_a_hang_costs_only_its_case(barrierbench, sweep, config, tmp_path, out):
    config.write_text('timeout = "2s"\n' + SMALL.replace('"none", ', "").replace(', "null"', ""))
    build = wrapper(barrierbench, tmp_path / "build", "if 'card-cond' in cases: time.sleep(600)")
    sweep(build, "--repeats=1", status=1)
    rows = {row["barrier"]: row for row in assert_whole(out, 2)}
    assert rows["card-cond"]["reason"].startswith("hung: no result within 2 s")
    assert rows["card"]["ns_per_op"]


@pytest.mark.suite("exhaustive")
def test_time_spent_stopped_is_no_hang(barrierbench, config, tmp_path, out):
    config.write_text('timeout = "4s"\n' + SMALL.split("barrier")[0] + ONE_CASE)
    stop = "os.kill(os.getppid(), signal.SIGSTOP); time.sleep(4.5)"
    go_on = "os.kill(os.getppid(), signal.SIGCONT); time.sleep(0.5)"
    build = wrapper(barrierbench, tmp_path / "build", after=f"{stop}; {go_on}")
    done = barrierbench.run("sweep", config, "--out", out, build, "--repeats=1")
    assert done.returncode == 0, done.stderr
    assert assert_whole(out, 1)[0]["ns_per_op"]


@pytest.mark.suite("exhaustive")
def test_a_resumed_sweep_keeps_its_machines_name(barrierbench, sweep, tmp_path, out):
    interrupt = "if calls == 1: os.kill(os.getppid(), signal.SIGINT)"
    ignore = "signal.signal(signal.SIGINT, signal.SIG_IGN)"
    build = wrapper(barrierbench, tmp_path / "build", ignore, interrupt)
    sweep(build, "--machine=alpha", status=130)
    assert 0 < len(journal_rows(out)) < 12
    assert "began with --machine 'alpha'" in sweep(build, "--machine=beta", status=2).stderr
    sweep(build)
    assert {row["machine"] for row in assert_whole(out)} == {"alpha"}


def test_noisy_cases_are_tried_again_within_the_bound(barrierbench, sweep, config, tmp_path, out):
    config.write_text(SMALL.replace("retries = 0", "retries = 2"))
    after = f"""{ALL_OK}
for barrier in [b'card'] + [b'none'] * (calls == 1):
    output = re.sub(b'(,' + barrier + b',asm,field,.*?),ok,', rb'\\1,noisy,', output)
"""
    build = wrapper(barrierbench, tmp_path / "build", after=after)
    for _ in range(2):
        sweep(build, "--repeats=1")
        filters = [cases for _, cases in calls_of(tmp_path / "build")]
        assert [cases.count("threads:") for cases in filters] == [6, 2, 1]
    noisy = [row["name"] for row in assert_whole(out, 6) if row["status"] == "noisy"]
    assert noisy == ["card/asm/field/working-set:16K"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_finished_work_survives_a_signal(barrierbench, sweep, config, tmp_path, out, number):
    build = wrapper(barrierbench, tmp_path / "build", f"if calls == 2: {HANG}")
    process = start(barrierbench, "sweep", config, "--out", out, build)
    wait_until(lambda: len(calls_of(tmp_path / "build")) == 2)
    assert "another sweep is writing" in sweep(build, status=2).stderr
    os.killpg(process.pid, number)
    process.communicate(timeout=60)
    assert process.returncode == (-number if number == signal.SIGKILL else 130)
    child = Path("/proc", calls_of(tmp_path / "build")[1][0], "cwd")
    wait_until(lambda: not child.exists())

    saved = assert_whole(out, 6)
    assert "6 of them done" in sweep(build).stderr
    assert assert_whole(out)[:6] == saved
    assert len(calls_of(tmp_path / "build")) == 3


def test_a_failed_write_loses_nothing(sweep, out):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (16_000, 16_000))

    done = sweep("--repeats=6", status=1, preexec_fn=limit_file_size)
    assert "cannot write" in done.stderr and "Traceback" not in done.stderr
    assert not (out / "journal.jsonl").read_bytes().endswith(b"\n")
    saved = journal_rows(out)
    assert saved
    sweep("--repeats=6")
    assert journal_rows(out)[: len(saved)] == saved
    assert_whole(out, 36)


def test_results_csv_is_restored_from_the_journal(sweep, out):
    sweep()
    original = (out / "results.csv").read_bytes()
    (out / "results.csv").write_text("saved;by;a;spreadsheet")
    sweep()
    assert (out / "results.csv").read_bytes() == original


def test_a_damaged_journal_line_is_named_and_can_be_deleted(sweep, out):
    sweep()
    first, second = (out / "journal.jsonl").read_text().splitlines(keepends=True)
    (out / "journal.jsonl").write_text(first[:100] + "\n" + second)
    assert "line 1 is damaged" in sweep(status=2).stderr
    (out / "journal.jsonl").write_text(second)
    sweep()
    assert_whole(out)


def test_a_folder_takes_no_other_plan_binary_or_machine(barrierbench, sweep, config, tmp_path, out):
    copy = Path(shutil.copy(barrierbench.path, tmp_path / "copy"))
    build = f"--build=mine={copy}"
    sweep(build)
    original = (out / "results.csv").read_bytes()

    config.write_text("# A comment changes nothing.\n" + SMALL)
    sweep(build)
    assert "another plan: its time was 0.001" in sweep(build, "--time=2ms", status=2).stderr
    config.write_text(SMALL.replace("null", "young"))
    assert "another plan" in sweep(build, status=2).stderr
    config.write_text(SMALL)

    copy.write_bytes(copy.read_bytes() + b"\0")
    assert "another binary" in sweep(build, status=2).stderr
    shutil.copy(barrierbench.path, copy)

    manifest = json.loads((out / "sweep.json").read_text())
    manifest["identity"]["machine"]["host"] = "elsewhere"
    (out / "sweep.json").write_text(json.dumps(manifest))
    assert "another machine: its host was 'elsewhere'" in sweep(build, status=2).stderr
    assert (out / "results.csv").read_bytes() == original


def test_a_binary_rebuilt_under_the_sweep_stops_it(barrierbench, sweep, tmp_path, out):
    rebuild = "if calls == 2: print('# rebuilt', file=open(__file__, 'a'), flush=True)"
    assert "was replaced" in sweep(wrapper(barrierbench, tmp_path / "b", rebuild), status=1).stderr
    assert_whole(out, 6)


def test_a_file_of_the_users_is_not_overwritten(sweep, out):
    out.mkdir()
    (out / "results.csv").write_text("mine")
    assert "give another --out" in sweep(status=2).stderr
    assert (out / "results.csv").read_text() == "mine"


@pytest.mark.suite("package")
def test_builds_are_compiled_and_compared(barrierbench, sweep, config, out):
    config.write_text(
        f"""{SMALL}
[[build]]
name = "=as built"
binary = "{barrierbench.path}"

[[build]]
name = "less optimised"
compiler = "gcc"
flags = "-O1 -g0 -fno-plt -DBB_SHARE_ALL_KERNELS"
"""
    )
    sweep()
    flags = {row["build"]: row["build_flags"] for row in assert_whole(out, 24)}
    assert "-fno-plt" in flags["less optimised"] and "-fno-plt" not in flags["'=as built"]
    assert "compiling" not in sweep().stderr


def test_a_terminal_shows_a_bar_and_the_time_left(barrierbench, config, out):
    reader, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
    command = [barrierbench.path, "sweep", config, "--out", out]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    os.write(terminal, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(reader, 4096)
    assert b" 50% |" in shown and b"6/12 rows, about " in shown
