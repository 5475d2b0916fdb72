"""Every command's --help, whether C or Python prints it."""

import re
import shlex
import shutil

import pytest
from results import near
from sweeps import write_csv

from barrierbench import cli

pytestmark = pytest.mark.python_package

IN_C = ("run", "list", "doctor", "atomics", "bulk", "verify", "record", "profile", "complete")
COMMANDS = (*IN_C, *cli.COMMANDS)
# What makes an example brief. Its own options are still all judged.
HASTE = {
    "run": ["--dry-run"],
    "atomics": ["--dry-run"],
    "bulk": ["--dry-run"],
    "explain": ["--dry-run"],
    "sweep": ["--dry-run"],
    "ab": ["--dry-run"],
    "doctor": ["--time=1ms"],
    "verify": ["--time=1ms", "--impl=asm", "--oops=wide", "--collector=paused", "--cycles=none"],
    "tuning": ["--time=1ms", "--workload=field"],
}


def test_these_are_all_the_commands(barrierbench):
    usage = barrierbench.run("--help").stdout.split("\n\n")[1]
    assert set(re.findall(r"^  barrierbench \[?([a-z]+)", usage, re.M)) == set(COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.suite("manual")
def test_a_command_has_a_page_whose_examples_work(barrierbench, tmp_path, command):
    page = barrierbench.run(command, "--help").stdout
    assert re.match(rf"[Uu]sage: barrierbench \[?{command}\b", page)
    assert page == barrierbench.run("help", command).stdout
    assert max(map(len, page.splitlines())) <= 100

    rows = near("card", 1) + near("satb", 2) + near("card", 3, workload="null")
    write_csv(tmp_path / "out.csv", rows)
    for folder in ("results", "before", "after"):
        (tmp_path / folder).mkdir()
        shutil.copy(tmp_path / "out.csv", tmp_path / folder / "results.csv")
    examples = re.findall(r"^  barrierbench (.*)", page.partition("\nExamples:\n")[2], re.M)
    assert len(examples) >= (1 if command == "complete" else 2)
    for example in examples:
        # These take minutes, or need a JDK or a trace, so their options are only parsed.
        only_parsed = command in ("jvm", "record", "profile") or "--self-check" in example
        haste = ["--help"] if only_parsed else HASTE.get(command, [])
        own_words = shlex.split(example.partition(" -- ")[0])
        done = barrierbench.run(*own_words, *haste, cwd=tmp_path)
        assert done.returncode == 0, (example, done.stderr)
        assert set(re.findall(r"--[\w-]+", example)) <= set(re.findall(r"--[\w-]+", page))


def test_explain_lists_the_options_that_it_passes_on(barrierbench):
    page = barrierbench.run("explain", "--help").stdout
    assert "\n  --working-set" in page and "\n  --seed" in page and "--slices" not in page


def test_a_sweep_names_its_own_option_for_one_of_google_benchmarks(barrierbench):
    done = barrierbench.run("sweep", "quick", "--dry-run", "--benchmark_repetitions=3")
    assert done.returncode == 2 and "use --repeats" in done.stderr
