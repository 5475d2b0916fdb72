"""The project has one word for each thing (docs/glossary.md). Those it gave up must not return."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SEARCHED = """README.md barriers configs docs examples harness include kernels packaging queues
recorder runtime scripts subjects support tests""".split()
# What earlier releases wrote or named, and this file.
EXEMPT = ("tests/fixtures/", "include/0.1/", "tests/project/test_vocabulary.py")

ENGINE = ("harness/measure/", "harness/cli/", "scripts/", "docs/method.md", "docs/csv.md")
# A pattern, what to say instead, and where; a collector may still visit an object.
RETIRED = [
    ("visit(s|ed|ors?)?", "fork", ENGINE),
    ("clusters?", "observation", ("",)),
    ("spells?", "period", ("",)),
    ("twins?", "the Java version, or the driver", ("",)),
    ("sketch(es)?", "plot", ("",)),
    ("games?|players?", "model, or mutator", ("",)),
    ("trials?(?! deletion)", "scenario, attempt or example", ("",)),
    (
        "(tree|cache|walk|append|barrier s) programs?|the programs",
        "allocating workload",
        ("",),
    ),
    ("cycle collect(ors?|ion)|collects? cycles", "garbage cycles", ("README.md", "docs/")),
]
# Released names, and other people's. They are matched against the text as it stands.
EXCEPTIONS = re.compile(
    r"""
    `cluster` | ,cluster, | "cluster"       # the column of --slices
    | ClusterName                           # Slurm's
    | `trial` | "trial" | [ ,]trial,concurrent | --cycles\ (\w+,)*trial
    | \w*_TRIAL\b | \w*_trial\b | \.trial\b # --cycles trial, and the kernels for it
    | bool\ trial;                           # of struct bb_mode
    | `cycle_collector`                     # the column
    """,
    re.VERBOSE,
)


def words_of(line):
    """Splits identifiers too, so that bb_visit_run and TwinProcess give their words."""
    line = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", EXCEPTIONS.sub(" ", line))
    return " ".join(re.findall(r"[a-z]+", line.lower()))


def complaints(name, text):
    rules = [
        (re.compile(rf"\b({pattern})\b"), instead)
        for pattern, instead, places in RETIRED
        if name.startswith(places)
    ]
    return [
        f"{name}:{number}: '{found[0]}'; say {instead}"
        for number, line in enumerate(map(words_of, [name, *text.splitlines()]))
        for pattern, instead in rules
        if (found := pattern.search(line))
    ]


@pytest.mark.parametrize(
    "line, is_retired",
    [
        ("void bb_visit_run(void);", True),
        ("class JavaTwin:", True),
        ("the `tree` program", True),
        ("for (int trial = 0;", True),
        ("trial deletion, or --cycles trial", False),
        ("a program's slowdown", False),
    ],
)
def test_the_search_tells_retired_words_from_others(line, is_retired):
    assert bool(complaints("harness/measure/fork.c", line)) == is_retired


def test_no_retired_word_is_used():
    paths = [path for top in SEARCHED for path in (ROOT / top, *(ROOT / top).rglob("*"))]
    files = {str(path.relative_to(ROOT)): path for path in paths if path.is_file()}
    assert len(files) > 300
    found = [
        complaint
        for name, path in files.items()
        if not name.startswith(EXEMPT) and "__pycache__" not in name
        for complaint in complaints(name, path.read_text(errors="replace"))
    ]
    assert not found, "\n".join(found)
