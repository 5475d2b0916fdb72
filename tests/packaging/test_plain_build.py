"""A plain build has the common kernels, and compiles the others when they are first needed."""

import csv
import io
import os
import shutil
import subprocess

import pytest
from disassembly import timed_kernels, without_addresses, without_distances
from executable import Binary
from plug_in_builds import ROOT, YOUNG_CARD, compiled
from sweeps import SMALL, read_csv

pytestmark = pytest.mark.suite("package")

NOTICE = "compiling the rarely used kernels"
RARE = "--barrier card,rc-plain --workload tree --time 1ms --csv -".split()


class Tree:
    """It lies within its source as the suites' builds do, so that ccache has its objects."""

    def __init__(self, source):
        self.source = source
        self.folder = source / "build-test/plain"
        self.plain = Binary(str(self.folder / "barrierbench"))
        self.complete = self.folder / "complete/barrierbench"

    def cmake(self, *arguments):
        done = subprocess.run(["cmake", *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]

    def build(self):
        self.cmake("--build", self.folder, "--parallel", str(len(os.sched_getaffinity(0))))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    tree = Tree(tmp_path_factory.mktemp("plain") / "source")
    shutil.copytree(ROOT, tree.source, ignore=shutil.ignore_patterns("build", "build-*", ".git"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CCACHE_BASEDIR", str(tree.source))
        options = ["-DCMAKE_C_COMPILER=gcc", "-DCMAKE_CXX_COMPILER=g++"]
        options += [f"-DBARRIERBENCH_WERROR={os.environ.get('CI') or 'OFF'}"]
        tree.cmake("-S", tree.source, "-B", tree.folder, *options)
        tree.build()
        assert not tree.complete.exists()
        yield tree


@pytest.fixture
def tree(built):
    built.complete.unlink(missing_ok=True)
    return built


@pytest.fixture
def edit(tree):
    """Changes a barrier's file for the length of the test."""
    file = tree.source / "barriers/logging/boundary.c"
    original = file.read_text()
    yield lambda old, new: file.write_text(original.replace(old, new))
    file.write_text(original)
    tree.build()


def kernels_in(table):
    return [row["kernel"].removesuffix("_lse") for row in csv.DictReader(io.StringIO(table))]


def test_the_main_job_compiles_nothing(tree, tmp_path):
    assert len(tree.plain.rows("")) > 100
    assert tree.plain.rows("--barrier all --workload field,old-to-young")
    assert tree.plain.rows("--barrier satb,card,g1,rc-atomic --workload arraycopy --copy-length 16")
    assert len({row["barrier"] for row in tree.plain.rows("--trace lru-cache")}) >= 8
    assert tree.plain.run(*RARE, "--dry-run").returncode == 0
    assert tree.plain.run(*RARE[:-1], tmp_path / "no/folder").returncode == 2
    plug_in = compiled(tree.plain, tmp_path / "mine.so", YOUNG_CARD)
    assert tree.plain.rows(f"--load {plug_in} --workload tree")
    assert tree.plain.run("verify", "--load", plug_in, "--time=20ms").returncode == 0
    assert not tree.complete.exists()


def test_two_commands_at_once_compile_once(tree):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    processes = [subprocess.Popen([tree.plain.path, *RARE], **pipes) for _ in range(2)]
    tables, messages = zip(*(process.communicate() for process in processes))
    assert [process.returncode for process in processes] == [0, 0], messages
    assert "".join(messages).count(NOTICE) == 1
    for table in tables:
        assert kernels_in(table) == ["bb_kernel_card_tree_asm", "bb_kernel_rc_plain_tree_asm"]


@pytest.mark.parametrize(
    "line, shown",
    [
        ("--barrier card --workload field --impl c --csv -", "bb_kernel_card_field_c"),
        ("--barrier card --workload field --oops narrow --csv -", "card_field_asm_narrow"),
        ("--barrier rc-plain --workload field --cycles trial --csv -", "field_asm_trial"),
        ("--barrier go --workload arraycopy --copy-length 16 --csv -", "bb_kernel_go_copy_asm"),
        ("--barrier v8 --trace lru-cache --marking off --csv -", "bb_kernel_v8_replay_asm"),
        ("verify --barrier card", "workload operations"),
        ("explain --barrier card --workload tree --brief", "callgrind, "),
        ("tuning --part assembly --barrier card --csv -", "card"),
    ],
)
def test_each_rare_form_is_compiled_when_asked_for(tree, line, shown):
    done = tree.plain.run(*line.split(), "--time=1ms")
    assert done.returncode == 0 and NOTICE in done.stderr, done.stderr
    assert shown in " ".join(done.stdout.split())


def test_a_sweep_compiles_before_it_measures(tree, tmp_path):
    (tmp_path / "small.toml").write_text(SMALL)
    done = tree.plain.run("sweep", tmp_path / "small.toml", "--out", tmp_path / "out")
    assert done.returncode == 0 and done.stderr.startswith(f"barrierbench: {NOTICE}"), done.stderr
    assert read_csv(tmp_path / "out/results.csv")
    assert str(tree.complete) in (tmp_path / "out/sweep.json").read_text()


def test_the_common_kernels_are_the_same_in_both(tree):
    assert tree.plain.run("complete").stdout == f"{tree.complete}\n"
    common, every = timed_kernels(tree.plain.path), timed_kernels(str(tree.complete))
    assert 80 < len(common) < len(every) / 3
    for symbol, kernel in common.items():
        # In a loop as long as a replay's, the assembler may give a far jump either of its lengths.
        comparable = without_distances if kernel.loop == "replay" else without_addresses
        assert comparable(kernel.code) == comparable(every[symbol].code), symbol


def test_a_copy_never_runs_a_later_builds_kernels(tree, edit, tmp_path):
    copy = Binary(shutil.copy(tree.plain.path, tmp_path))
    assert copy.run(*RARE).returncode == 0
    edit('.name = "boundary"', '.name = "edited"')
    tree.build()
    assert not tree.complete.exists()
    assert tree.plain.rows("--barrier edited --workload tree")
    done = copy.run(*RARE)
    assert (done.returncode, done.stdout) == (1, "") and "no longer holds the build" in done.stderr


def test_sources_edited_since_the_build_are_not_measured_unawares(tree, edit):
    edit('.name = "boundary"', '.name = "edited"')
    done = tree.plain.run(*RARE)
    assert (done.returncode, done.stdout) == (1, "") and "no longer holds the build" in done.stderr


def test_a_compilers_complaint_is_shown(tree, edit):
    edit("#include", "#error planted\n#include")
    done = tree.plain.run(*RARE)
    assert done.returncode == 1 and "planted" in done.stderr and "cannot compile" in done.stderr
