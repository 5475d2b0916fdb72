"""An output goes through a pipe, a link or a descriptor, or else the cause is named."""

import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest

QUICK = "--barrier card --workload field --time 1ms"
# One for each writer, in C and in Python. Each is followed by the path.
CALLS = {
    "csv": f"run {QUICK} --csv",
    "slices": f"run {QUICK} --slices",
    "json": f"run {QUICK} --benchmark_out",
    "compare": "compare a.csv b.csv --csv",
}


@pytest.fixture(scope="module")
def inputs(barrierbench, tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    for name in "ab":
        call = f"--barrier card --workload field --time 20ms --csv {name}.csv".split()
        assert barrierbench.run(*call, cwd=folder).returncode == 0
    (folder / "loop").symlink_to("loop")
    return folder


@pytest.fixture(params=CALLS)
def write(request, barrierbench, inputs):
    def run(path, **options):
        command = [barrierbench.path, *CALLS[request.param].split(), str(path)]
        options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, **options}
        return subprocess.run(command, cwd=inputs, text=True, timeout=300, **options)

    return run


def is_output(text):
    return "card" in text and text.count("\n") >= 2


def test_a_pipe_gets_the_output_and_stays_a_pipe(write, tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    # Without this writing end, the reader would wait for good if the command never opened it.
    holder = os.open(pipe, os.O_RDWR)
    with pipe.open() as reader, ThreadPoolExecutor() as pool:
        text = pool.submit(reader.read)
        try:
            done = write(pipe)
        finally:
            os.close(holder)
        assert done.returncode == 0, done.stderr
        assert is_output(text.result())
    assert pipe.is_fifo() and os.listdir(tmp_path) == ["pipe"]


def test_links_lead_to_a_file_that_is_not_there_yet(write, tmp_path):
    (tmp_path / "first").symlink_to("second")
    (tmp_path / "second").symlink_to("new")
    assert write(tmp_path / "first").returncode == 0
    assert (tmp_path / "first").is_symlink() and (tmp_path / "second").is_symlink()
    assert is_output((tmp_path / "new").read_text())


def test_a_descriptor_is_written_where_it_stands(write):
    with tempfile.TemporaryFile("w+") as file:
        print("earlier", file=file, flush=True)
        done = write(f"/dev/fd/{file.fileno()}", pass_fds=[file.fileno()])
        assert done.returncode == 0, done.stderr
        file.seek(0)
        assert file.readline() == "earlier\n" and is_output(file.read())


@pytest.mark.parametrize(
    "path, cause",
    [
        (".", "Is a directory"),
        ("a.csv/under", "Not a directory"),
        ("loop", "Too many levels of symbolic links"),
        ("/dev/full", "No space left"),
    ],
)
def test_what_cannot_be_written_is_one_line_with_the_cause(write, path, cause):
    done = write(path)
    assert done.returncode in (1, 2) and "Traceback" not in done.stderr
    assert f"cannot write '{path}': {cause}" in done.stderr.splitlines()[-1]


@pytest.mark.parametrize("path", [".", "new/"])
def test_a_folder_is_refused_as_a_wrong_call_and_not_as_a_regression(write, inputs, path):
    assert write(path).returncode == 2 and not (inputs / "new").exists()


@pytest.mark.parametrize("line", ["a.csv --out loop", "loop --out report"])
def test_a_report_names_a_loop_of_links(barrierbench, inputs, line):
    done = barrierbench.run("report", *line.split(), cwd=inputs)
    assert done.returncode in (1, 2) and "Traceback" not in done.stderr
    assert "loop" in done.stderr.splitlines()[-1]
