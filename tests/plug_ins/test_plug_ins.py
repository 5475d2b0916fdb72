"""Barriers compiled outside the tree, and loaded."""

import os
import re
import shlex
import shutil

import pytest
from disassembly import objdump, timed_kernels, without_addresses
from plug_in_builds import GO_HYBRID, ROOT, YOUNG_CARD, compiled, edited, try_compiling

from barrierbench.explain.disassembly import (
    architecture_of,
    listing_options,
    parse_functions,
)

pytestmark = pytest.mark.plain_build

STRICT = "-Wall -Wextra -Werror"
# For tests that do not look at the machine code.
QUICK = "-DBB_SHARE_ALL_KERNELS"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("it's outside")


@pytest.fixture(scope="module")
def go(barrierbench, folder):
    return compiled(barrierbench, folder / "go.so", GO_HYBRID, STRICT)


@pytest.fixture(scope="module")
def young(barrierbench, folder):
    return compiled(barrierbench, folder / "young.so", YOUNG_CARD, STRICT)


def test_the_examples_verify(barrierbench, go, young):
    assert len(GO_HYBRID.splitlines()) < 100
    done = barrierbench.run("verify", "--load", go, "--load", young.name, cwd=young.parent)
    assert done.returncode == 0, done.stdout
    assert re.findall(r"^ok +(\S+)", done.stdout, re.M) == ["go-hybrid", "young-card"]
    assert " marks" in done.stdout and "remembered" in done.stdout


def test_ab_runs_two_files_that_define_one_name(barrierbench, young, folder):
    """So brief a run is noisy, so the verdict tells nothing of the two."""
    copy = shutil.copy(young, folder / "young:copy.so")
    brief = "--workload=field --round-time=1ms --time=1ms".split()
    for first in (young, f"{young}:young-card"):
        (row,) = barrierbench.table("ab", first, copy, *brief)
        assert row["a_name"] == row["b_name"] == "young-card/c/field/working-set:16K"
        assert (row["verdict"], row["noisy_rounds"]) == ("inconclusive", "1")
        assert "--round-time is too short" in row["reason"]
    done = barrierbench.run("ab", young, f"{copy}:card", *brief)
    assert done.returncode == 2 and "defines young-card; name one" in done.stderr


def test_it_gets_every_workload_and_its_exits_are_counted(barrierbench, go, two_cpus):
    selection = ["--barrier=go-*", "--workload=all", "--working-set=64K", "--marking=on"]
    rows = barrierbench.table(*selection, *two_cpus.split(), "--time=1ms", "--load", go)
    assert {row["workload"] for row in rows} == set(barrierbench.names("workload"))
    assert {row["status"] for row in rows} <= {"ok", "noisy"}
    field = rows[0]
    assert (field["exits"], field["impl"], field["plug_in"]) == ("both-logged=1", "c", "go.so")
    assert field["plug_in_compiler"] == field["compiler"]
    # 256 pairs fill the buffer, and each epoch's end empties it.
    assert float(field["slow_path_per_op"]) == pytest.approx(1 / 256, rel=0.01)


def test_its_kernels_are_patched_and_moved(barrierbench, go, young):
    assert (
        barrierbench.run("verify", "--load", young, "--card-size=128", "--time=50ms").returncode
        == 0
    )
    moved = ["--workload=field", "--code-offset=16", "--time=1ms"]
    rows = barrierbench.table("--load", go, "--load", go, *moved)
    assert len(rows) == 2 and {row["status"] for row in rows} <= {"ok", "noisy"}


def test_a_fault_is_caught_and_its_command_repeats_it(barrierbench, folder):
    source = edited(GO_HYBRID, ("pair[0] = bb_load(context, write.slot);", "pair[0] = NULL;"))
    done = barrierbench.run(
        "verify", "--load", compiled(barrierbench, folder / "bad.so", source, QUICK)
    )
    assert done.returncode == 1 and "FAILED go-hybrid" in done.stdout
    command = shlex.split(done.stdout.splitlines()[-1])
    assert barrierbench.run(*command[1:]).returncode == 1


@pytest.mark.parametrize(
    "source, complaint",
    [
        (edited(GO_HYBRID, ("bb_marker_start(marker);", "")), "never finished a marking"),
        (
            edited(GO_HYBRID, ("settings.marking &&", "settings.concurrent == false &&")),
            "--collector concurrent",
        ),
        (edited(GO_HYBRID, (" | BB_KEEPS_SNAPSHOT", "")), "makes no promise"),
    ],
    ids=["idle", "idle-in-one-form", "promiseless"],
)
def test_nothing_checked_is_not_a_pass(barrierbench, tmp_path, source, complaint):
    path = compiled(barrierbench, tmp_path / "my.so", source, QUICK)
    done = barrierbench.run("verify", "--load", path, "--time=10ms")
    assert done.returncode == 1 and complaint in done.stdout


def refusal(barrierbench, *paths):
    done = barrierbench.run("list", *(f"--load={path}" for path in paths))
    assert done.returncode == 2 and done.stdout == "" and done.stderr.count("\n") == 1
    assert str(paths[-1]) in done.stderr
    return done.stderr


@pytest.mark.parametrize(
    "change, complaint",
    [
        (lambda data: data.replace(b"plug-in interface 2", b"plug-in interface 7"), "version 7"),
        (
            lambda data: data.replace(b"young-card\0", b"card\0\0\0\0\0\0\0"),
            "a built-in barrier has",
        ),
        (lambda data: data.replace(b"young-card\0", b"young/card\0"), "needs a .name"),
        (
            lambda data: data.replace(b"bb_card_collector", b"bb_cart_collector"),
            "bb_cart_collector",
        ),
        (lambda data: data[:18] + b"\x15" + data[19:], "another architecture"),
        (lambda data: data[: len(data) // 3], "cut short"),
        (lambda data: b"", "not a shared object"),
        (lambda data: YOUNG_CARD.encode(), "not a shared object"),
    ],
)
def test_a_wrong_file_is_refused(barrierbench, young, tmp_path, change, complaint):
    (tmp_path / "my.so").write_bytes(change(young.read_bytes()))
    assert complaint in refusal(barrierbench, tmp_path / "my.so")


def test_other_files_are_refused_without_being_run(barrierbench, young, tmp_path):
    other = "#include <stdlib.h>\n__attribute__((constructor)) void f(void) { abort(); }"
    assert "not a plug-in" in refusal(
        barrierbench, compiled(barrierbench, tmp_path / "a.so", other)
    )
    assert "No such file" in refusal(barrierbench, tmp_path / "absent.so")
    os.mkfifo(tmp_path / "pipe")
    assert "not a plug-in" in refusal(barrierbench, tmp_path / "pipe")
    assert "already loaded" in refusal(barrierbench, young, shutil.copy(young, tmp_path))


def test_a_wrong_declaration_is_named(barrierbench, tmp_path):
    source = edited(YOUNG_CARD, (" | BB_FINDS_OLD_TO_YOUNG", ""))
    path = compiled(barrierbench, tmp_path / "my.so", source, QUICK)
    assert "need BB_FINDS_OLD_TO_YOUNG" in refusal(barrierbench, path)
    done = try_compiling(barrierbench, path, edited(YOUNG_CARD, (", .copy = copy", "")))
    assert done.returncode != 0 and "need both .store and .copy" in done.stderr


@pytest.mark.parametrize("name", ["card/g1_jep522.c", "rc/naive.c"])
@pytest.mark.suite("exhaustive")
def test_a_built_in_barrier_compiles_to_the_same_loops(barrierbench, tmp_path, name):
    source = edited((ROOT / "barriers" / name).read_text(), ('.name = "', '.name = "my-'))
    path = compiled(barrierbench, tmp_path / "my.so", source, "-DBB_SHARE_MOST_RARE_LOOPS")
    architecture = architecture_of(objdump("-f", path))
    listing = objdump("--disassemble", *listing_options(architecture), path)
    built_in = timed_kernels(barrierbench.path)
    compared = 0
    for symbol, code in parse_functions(listing, architecture, "bb_kernel_").items():
        if symbol in built_in and built_in[symbol].loop in ("field", "array", "copy"):
            assert without_addresses(code.texts) == without_addresses(built_in[symbol].code), symbol
            compared += 1
    assert compared >= 24
    assert barrierbench.run("verify", "--load", path, "--time=20ms").returncode == 0
