"""Options that a plug-in declares for itself, from the command line to the report."""

import csv
import shlex
import subprocess

import pytest
from plug_in_builds import ROOT, YOUNG_CARD, compiled, edited
from sweeps import read_csv

pytestmark = pytest.mark.suite("exhaustive")

QUICK = "-DBB_SHARE_ALL_KERNELS"
OPTIONS = """{{"delay", "empty steps in a store", 2, 0, 1000}, {"forgets", NULL, 0, 0, 1}}"""
PUBLISH_OPTIONS = """
static void *publish_options(struct bb_runtime *runtime) {
    runtime->constants.own[0] = runtime->settings.options[0];
    runtime->constants.own[1] = runtime->settings.options[1];
    return runtime;
}

static const struct bb_collector publisher = {.create = publish_options};
"""
OBEY_OPTIONS = """bb_store(context, write);
    for (uintptr_t step = 0; step < context.constants.own[0]; step++) {
        __asm__ volatile("");
    }
    if (context.constants.own[1]) {
        bb_count_exit(context, "forgot");
        return;
    }
"""


def source(name="tuned", options=OPTIONS):
    return edited(
        YOUNG_CARD,
        ("bb_store(context, write);\n", OBEY_OPTIONS),
        ("BB_DEFINE_BARRIER(", PUBLISH_OPTIONS + "BB_DEFINE_BARRIER("),
        ('"young-card"', f'"{name}", .options = {options}'),
        ("{&bb_card_collector}", "{&bb_card_collector, &publisher}"),
    )


@pytest.fixture(scope="module")
def tuned(barrierbench, tmp_path_factory):
    return compiled(barrierbench, tmp_path_factory.mktemp("options") / "tuned.so", source())


@pytest.fixture(scope="module")
def narrow(barrierbench, tuned):
    """Another barrier with an option `delay`, of a smaller range."""
    text = source("narrow", '{{"delay", "", 1, 1, 4}}')
    return compiled(barrierbench, tuned.with_name("narrow.so"), text, QUICK)


def test_only_a_barrier_that_declares_it_is_multiplied(barrierbench, tuned):
    rows = barrierbench.rows(
        "--barrier card,tuned --workload old-to-young --option DELAY=2,8 --option forgets=0 "
        f"--option forgets=1,0 --load {tuned}"
    )
    stem = "tuned/c/old-to-young/working-set:16K"
    assert (rows[0]["barrier"], rows[0]["options"]) == ("card", "")
    assert [(row["name"], row["options"], row["exits"]) for row in rows[1:]] == [
        (stem, "delay=2 forgets=0", "card-marked=1"),
        (f"{stem}/option.forgets:1", "delay=2 forgets=1", "forgot=1"),
        (f"{stem}/option.delay:8", "delay=8 forgets=0", "card-marked=1"),
        (f"{stem}/option.delay:8/option.forgets:1", "delay=8 forgets=1", "forgot=1"),
    ]


@pytest.mark.parametrize("table", ["summary", "full"])
def test_each_value_has_a_row_of_the_table(barrierbench, tuned, table):
    call = f"--load {tuned} --workload field --option delay=2,8 --time 1ms --table {table}"
    printed = barrierbench.run(*call.split()).stdout
    assert "delay 2" in printed and "delay 8" in printed


def test_list_shows_them(barrierbench, tuned):
    printed = barrierbench.run("list", "--load", tuned).stdout
    assert "--option delay=2 (0 to 1000) empty steps in a store" in printed
    columns = ("name", "barrier", "default", "minimum", "maximum")
    assert [
        [row[column] for column in columns]
        for row in barrierbench.table("list", "--load", tuned)
        if row["kind"] == "barrier_option" and row["barrier"] == "tuned"
    ] == [["delay", "tuned", "2", "0", "1000"], ["forgets", "tuned", "0", "0", "1"]]


@pytest.mark.parametrize(
    "given, message",
    [
        ("dealy=1", "did you mean 'delay'"),
        ("delay=1001", "--option delay: 1001 is not between 0 and 1000"),
        ("delay=-1", "not between 0 and 1000"),
        ("delay=1.5", "not a whole number"),
        ("delay=1,forgets=1", "not a whole number"),
        ("delay", "such as depth=1,2,4"),
        ("delay=,", "such as depth=1,2,4"),
        ("=1", "such as depth=1,2,4"),
    ],
)
def test_a_mistake_is_named(barrierbench, tuned, given, message):
    done = barrierbench.run("--load", tuned, "--option", given, "--dry-run")
    assert done.returncode == 2 and message in done.stderr


def test_an_option_that_can_have_no_effect_is_pointed_out(barrierbench, tuned):
    call = ["--barrier=card", "--option=delay=1", "--dry-run"]
    done = barrierbench.run(*call)
    assert done.returncode == 2 and "no barrier declares" in done.stderr
    done = barrierbench.run(*call, "--load", tuned)
    assert done.returncode == 0 and "--option delay applies to none" in done.stderr


@pytest.mark.parametrize(
    "options, message",
    [
        ('{{"a b", "", 0, 0, 1}}', "a small letter"),
        ('{{"%s", "", 0, 0, 1}}' % ("a" * 21), "up to 19"),
        ('{{"a", "", 0, 0, 1}, {"a", "", 0, 0, 1}}', "two options of one name"),
        ('{{.name = "a", .default_value = 5}}', "not between its .minimum and .maximum"),
        ('{{"a", "", -1, 0, -1}}', "over 15 digits"),
        ('{[1] = {"a", "", 0, 0, 1}}', "a gap"),
        ("{{.maximum = 1}}", "no .name"),
    ],
)
def test_a_bad_declaration_is_refused(barrierbench, tmp_path, options, message):
    path = compiled(barrierbench, tmp_path / "bad.so", source(options=options), QUICK)
    done = barrierbench.run("list", "--load", path)
    assert done.returncode == 2 and message in done.stderr


def test_verify_checks_each_value_and_can_repeat_a_failure(barrierbench, tuned):
    call = ["verify", "--load", tuned, "--time=0.1s"]
    assert barrierbench.run(*call).returncode == 0
    done = barrierbench.run(*call, "--option=forgets=0,1")
    again = shlex.split(done.stdout.splitlines()[-1])
    assert done.returncode == 1 and "forgets=1" in again
    assert barrierbench.run(*again[1:]).returncode == 1


def test_explain_replays_each_value(barrierbench, tuned):
    rows = barrierbench.rows(f"explain --load {tuned} --workload field --option delay=2,52")
    few, many = (float(row["sim_overhead_instructions"]) for row in rows)
    assert many >= few + 50


CONFIG = """
time = "20ms"
repeats = 1
retries = 0

[[matrix]]
barrier = ["card", "tuned", "narrow"]
workload = "field"
%s
"""


@pytest.fixture
def sweep(barrierbench, tuned, narrow, tmp_path):
    def run(line):
        (tmp_path / "my.toml").write_text(CONFIG % line)
        plug_ins = ("--load", tuned, "--load", narrow)
        return barrierbench.run("sweep", tmp_path / "my.toml", "--out", tmp_path / "out", *plug_ins)

    return run


def test_it_is_swept_ranked_and_reported(barrierbench, sweep, tmp_path):
    done = sweep("option.delay = [2, 100]")
    assert done.returncode == 0, done.stderr
    rows = read_csv(tmp_path / "out/results.csv")
    assert sorted((row["barrier"], row["options"], row["status"] == "skipped") for row in rows) == [
        ("card", "", False),
        ("narrow", "delay=100", True),
        ("narrow", "delay=2", False),
        ("tuned", "delay=100 forgets=0", False),
        ("tuned", "delay=2 forgets=0", False),
    ]
    assert "narrow takes delay from 1 to 4" in {row["reason"] for row in rows}

    ranking = barrierbench.run("rank", tmp_path / "out").stdout
    assert "tuned (delay 2" in ranking and "tuned (delay 100" in ranking
    ranking = barrierbench.run("rank", tmp_path / "out", "--by=option.delay").stdout
    assert "\n  delay 2 " in ranking and "\n  delay 100 " in ranking

    assert barrierbench.run("report", tmp_path / "out", "--out", tmp_path / "r").returncode == 0
    summary = read_csv(tmp_path / "r/summary.csv")
    assert [row["option.delay"] for row in summary] == ["", "2", "100", "2", "100"]


@pytest.mark.parametrize(
    "line, message",
    [
        ("option.dealy = 1", "key 'option.dealy': no barrier declares it; did you mean 'delay'"),
        ("option.delay = 5000", "key 'option.delay': 5000 is not between 0 and 1000"),
        ("option.delay = []", "key 'option.delay': needs at least one value"),
        ('option = "delay=1"', "after a dot"),
    ],
)
def test_a_mistake_in_a_matrix_is_named(sweep, line, message):
    done = sweep(line)
    assert done.returncode == 2 and message in done.stderr


def test_compare_pairs_rows_by_their_options(barrierbench, tuned, tmp_path):
    """The file "old" is as 0.1.0 wrote it, before the plug-in had options."""
    rows = barrierbench.rows(f"--load {tuned} --workload field --option delay=2,8,9")
    old = {column: cell for column, cell in rows[0].items() if column != "options"}
    other_default = rows[0] | {"options": "delay=3 forgets=0"}
    files = {"old": [old], "new": rows, "some": [other_default, *rows[1:]]}
    for name, content in files.items():
        with open(tmp_path / name, "w", newline="") as stream:
            writer = csv.DictWriter(stream, content[0])
            writer.writeheader()
            writer.writerows(content)

    def paired(first):
        lines = barrierbench.run("compare", tmp_path / first, tmp_path / "new").stdout.splitlines()
        return sorted(line.split()[-1] for line in lines if "tuned/" in line)

    names = [f"{row['name']}/threads:1" for row in rows]
    assert paired("old") == names[:1]
    assert paired("some") == names[1:]


def test_the_shell_completes_its_name(barrierbench, tuned):
    script = """source "$1"; COMP_WORDS=(barrierbench --load "$3" --option del); COMP_CWORD=4
        _barrierbench "$2" del --option; echo "${COMPREPLY[@]}"
    """
    words = [ROOT / "packaging/barrierbench.bash", barrierbench.path, tuned]
    assert subprocess.check_output(["bash", "-c", script, "bash", *words], text=True) == "delay=\n"
