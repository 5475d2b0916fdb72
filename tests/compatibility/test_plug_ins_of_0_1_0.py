"""Plug-in sources written for release 0.1.0, unchanged. include/0.1 keeps them compiling."""

import re

import pytest
from plug_in_builds import ROOT, compiled

pytestmark = pytest.mark.plain_build

FIXTURES = ROOT / "tests/fixtures/0.1.0/plug-ins"
# Each has one fault, which -DFIXED mends.
BROKEN = sorted(path.name for path in FIXTURES.glob("broken/*.c"))
assert len(BROKEN) == 9


def verdicts(barrierbench, tmp_path, name, flags=""):
    """The exit status of `verify`, and its verdict on each barrier that the source declares."""
    source = (FIXTURES / name).read_text()
    flags += " -Werror=implicit-function-declaration -Werror=incompatible-pointer-types"
    flags += " -DBB_SHARE_MOST_RARE_LOOPS"
    path = compiled(barrierbench, tmp_path / "old.so", source, flags)
    done = barrierbench.run("verify", "--load", path, "--time=100ms")
    lines = re.findall(r"^(ok|FAILED) +([\w-]+)", done.stdout, re.M)
    found = {barrier: verdict for verdict, barrier in lines}
    assert set(found) == set(re.findall(r'\.name = "(.*?)"', source)), done.stdout + done.stderr
    return done.returncode, set(found.values())


@pytest.mark.parametrize("name", ["young_card.c", "go_hybrid.c", "my_atomic.c"])
def test_a_correct_one_passes(barrierbench, tmp_path, name):
    assert verdicts(barrierbench, tmp_path, name) == (0, {"ok"})


def test_every_documented_name_still_works(barrierbench, tmp_path):
    """Its eight barriers share their kernels, or they would take most of this file's time."""
    assert verdicts(barrierbench, tmp_path, "every_name.c", "-DBB_SHARE_ALL_KERNELS") == (0, {"ok"})


@pytest.mark.parametrize("name", BROKEN)
@pytest.mark.suite("exhaustive")
def test_a_mended_one_passes(barrierbench, tmp_path, name):
    assert verdicts(barrierbench, tmp_path, f"broken/{name}", "-DFIXED") == (0, {"ok"})


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_one_compiles(barrierbench, tmp_path, name):
    source = (FIXTURES / "broken" / name).read_text()
    flags = "-fsyntax-only -Werror=implicit-function-declaration"
    compiled(barrierbench, tmp_path / "old.so", source, flags)
