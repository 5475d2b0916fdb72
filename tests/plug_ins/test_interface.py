"""What is installed and exported is what plug-ins need, and all that the built-in barriers use."""

import fnmatch
import re
import subprocess
from pathlib import Path

import pytest
from plug_in_builds import ROOT, compiled, edited

pytestmark = pytest.mark.plain_build

BUNDLED_CARDS = (ROOT / "examples/bundled_cards.c").read_text()
QUICK = "-DBB_SHARE_ALL_KERNELS -Wall -Wextra -Werror"


def symbols(*arguments):
    listing = subprocess.check_output(["nm", *arguments], text=True)
    return set(re.findall(r" [TDRBU] (bb_\w+)", listing))


@pytest.fixture(scope="module")
def headers(barrierbench, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("installed")
    build = Path(barrierbench.path).parent
    command = ["cmake", "--install", build, "--prefix", prefix]
    subprocess.run(command, check=True, capture_output=True)
    return prefix / "include/barrierbench"


def test_exactly_what_the_installed_headers_declare_is_exported(barrierbench, headers):
    text = "".join(file.read_text() for file in headers.rglob("*.h"))
    named = set(re.findall(r"bb_\w+", re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)))
    exported = symbols("--dynamic", "--defined-only", barrierbench.path)
    defined = symbols("--defined-only", barrierbench.path)
    named |= set(fnmatch.filter(defined, "bb_shared_*_counting*"))  # declared by a macro
    assert exported == named & defined
    listed = re.findall(r"(bb_[\w*]+);", (ROOT / "cmake/exports.list").read_text())
    matches = [fnmatch.filter(exported, pattern) for pattern in listed]
    assert all(matches) and exported == set().union(*matches)


def test_no_internal_header_is_installed(headers):
    folders = {path.name for path in headers.iterdir()}
    assert folders == {"barrierbench.h", "barrierbench", "barriers", "kernels", "0.1"}


def test_each_installed_header_compiles_alone(headers):
    architectures = ("x86_64.h", "aarch64.h")
    files = [file for file in headers.rglob("*.h") if file.name not in architectures]
    command = ["cc", "-O2", "-fsyntax-only", "-I", headers, "-I", headers / "0.1", "-xc", *files]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_built_in_barriers_call_only_what_is_exported(barrierbench):
    library = Path(barrierbench.path).with_name("libbarrierbench_barriers.a")
    called = symbols("--undefined-only", library) - symbols("--defined-only", library)
    assert len(called) > 30 and called <= symbols("--dynamic", barrierbench.path)


def test_a_plug_in_has_its_own_tables_regions_and_generations(barrierbench, tmp_path):
    path = compiled(barrierbench, tmp_path / "my.so", BUNDLED_CARDS, QUICK)
    done = barrierbench.run("verify", "--load", path, "--time=0.2s")
    assert done.returncode == 0, done.stdout
    rows = barrierbench.rows(f"--load {path} --workload old-to-young,tree --time 5ms")
    assert len(rows) == 2 and all("card-set" in row["exits"] for row in rows)


@pytest.mark.parametrize(
    "old, new, complaint",
    [
        ("constants.middle_base", "constants.young_base", "points to a middle-aged object"),
        ("write.slot, BUNDLE_SET", "write.slot, 0", "did not find it"),
        ("address + (1 << CARD_SHIFT)", "address + (1 << CARD_SHIFT) - 8", "did not find it"),
    ],
)
def test_verify_sees_faults_in_them(barrierbench, tmp_path, old, new, complaint):
    path = compiled(barrierbench, tmp_path / "my.so", edited(BUNDLED_CARDS, (old, new)), QUICK)
    done = barrierbench.run("verify", "--load", path, "--time=1s")
    assert done.returncode == 1 and complaint in " ".join((done.stdout + done.stderr).split())


@pytest.mark.parametrize(
    "old, new, cause",
    [
        (".bits = 1", ".bits = 3", "bits of 1, 2, 4 or 8"),
        (".bits = 1, .clean = 0", ".bits = 1, .clean = 2", "clean value that fits"),
        (".region_shift = 22", ".region_shift = 40", "from 16 to 25"),
        ("BB_C_ONLY", "BB_C_ONLY | BB_USES_REGIONS", "of its own"),
    ],
)
def test_a_bad_declaration_is_refused(barrierbench, tmp_path, old, new, cause):
    path = compiled(barrierbench, tmp_path / "my.so", edited(BUNDLED_CARDS, (old, new)), QUICK)
    done = barrierbench.run("list", "--load", path)
    assert done.returncode == 2 and cause in " ".join(done.stderr.split())
