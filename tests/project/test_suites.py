"""No file of tests is left out of every suite."""

import json
import re
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.plain_build

ROOT = Path(__file__).parents[2]
HOLDS_TESTS = re.compile(r"^def test_|^class Test|cmocka_run_group_tests", re.M)
NAMES_SUITE = re.compile(r'^(pytestmark = |@)pytest\.mark\.suite\("([a-z-]+)"\)$', re.M)


def lines_of_suite(name):
    return (ROOT / f"scripts/suites/{name}.sh").read_text().splitlines()


def test_every_file_of_tests_is_run(barrierbench):
    listing = ["ctest", "--show-only=json-v1", "--test-dir", Path(barrierbench.path).parent]
    tests = json.loads(subprocess.run(listing, capture_output=True, check=True).stdout)["tests"]
    known_to_ctest = [test["name"] for test in tests]
    assert "run_tests gcc" in lines_of_suite("gcc"), "it must run all that ctest knows"

    def is_run(file):
        suites = NAMES_SUITE.findall(file.read_text())
        for _, suite in suites:
            if not any(line.endswith("run_marked_tests") for line in lines_of_suite(suite)):
                return False
        if any(scope != "@" for scope, _ in suites):
            return file.match("test_*.py")
        name = file.relative_to(ROOT / "tests").with_suffix("")
        return (name.name if file.suffix == ".c" else str(name)) in known_to_ctest

    sources = [file for file in (ROOT / "tests").rglob("*") if file.suffix in (".c", ".py")]
    files = [file for file in sources if HOLDS_TESTS.search(file.read_text())]
    assert Path(__file__) in files
    assert [file for file in files if not is_run(file)] == []


def test_nothing_passes_by_being_skipped():
    """What a test needs, its suite installs. Without it, the test fails."""
    skipping = {
        "tests/**/*.py": r"pytest\.(mark\.)?(importorskip|skip|xfail)|unittest\.skip",
        "tests/**/*.[ch]": r"\bskip\(\)",
        "scripts/suites/*.sh": r"\bexit( 0)?$|\breturn( 0)?$|[Ss]kipp",
    }
    for files, pattern in skipping.items():
        texts = {file: file.read_text() for file in ROOT.glob(files)}
        assert texts
        assert [file for file, text in texts.items() if re.search(pattern, text, re.M)] == []
