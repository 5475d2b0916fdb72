import json
import os
import re
import statistics
import subprocess
import sys
from pathlib import Path

import pytest

COMPARE = "/usr/share/benchmark/compare.py"


def refuse_constant(name):
    raise AssertionError(f"{name} is not JSON")


def test_it_lists_and_filters(barrierbench):
    call = ["--barrier", "card,satb", "--workload", "field,null"]
    names = barrierbench.run(*call, "--benchmark_list_tests").stdout.splitlines()
    assert len(names) == 6 and names[0] == "card/asm/field/working-set:16K/iterations:1/threads:1"
    rows = barrierbench.table(*call, "--time", "1ms", "--benchmark_filter=null.*marking:on")
    assert [row["name"] for row in rows] == ["satb/asm/null/working-set:16K/marking:on"]


def test_its_report_agrees_with_ours_on_any_number_of_threads(barrierbench, two_cpus, tmp_path):
    path = tmp_path / "out.json"
    rows = barrierbench.rows(
        f"--barrier rc-plain --workload shared-* --threads 1,2 {two_cpus} "
        f"--benchmark_repetitions=3 --benchmark_out={path}"
    )
    assert [row["repetition"] for row in rows] == ["0", "1", "2"] * 4
    measured = [float(row["ns_per_op"]) for row in rows if row["status"] != "skipped"]
    report = json.loads(path.read_text(), parse_constant=refuse_constant)["benchmarks"]
    runs = [run for run in report if run["run_type"] == "iteration"]
    assert [run["real_time"] for run in runs] == pytest.approx(measured)
    assert [run["cpu_time"] for run in runs] == pytest.approx(measured)
    assert [run["seconds"] * 1e9 / run["operations"] for run in runs] == pytest.approx(measured)
    means = [run["real_time"] for run in report if run.get("aggregate_name") == "mean"]
    assert means == pytest.approx([statistics.mean(measured[i : i + 3]) for i in (0, 3, 6)])


def test_its_own_compare_script_reads_the_report(barrierbench, tmp_path):
    old, new = tmp_path / "old.json", tmp_path / "new.json"
    times = []
    for path in (old, new):
        rows = barrierbench.rows(
            f"--barrier card --workload field --benchmark_repetitions=2 --benchmark_out={path}"
        )
        times.append(float(rows[0]["ns_per_op"]))
    differences = tmp_path / "differences.json"
    subprocess.run([sys.executable, COMPARE, "-d", differences, "benchmarks", old, new], check=True)
    first = json.loads(differences.read_text())[0]["measurements"][0]
    assert first["time"] == pytest.approx(times[1] / times[0] - 1, abs=1e-6)


def test_json_on_standard_output_is_all_that_is_there(barrierbench):
    done = barrierbench.run(
        *"--barrier none --workload field --time 1ms --benchmark_format=json".split()
    )
    assert len(json.loads(done.stdout, parse_constant=refuse_constant)["benchmarks"]) == 1


BRIEF = "--barrier card --workload field --time 1ms".split()
AGGREGATES = ["aggregate"] * 4


def runs_in(report):
    return json.loads(report, parse_constant=refuse_constant)["benchmarks"]


@pytest.mark.parametrize(
    "flag, displayed, saved",
    [
        ("display_aggregates_only", AGGREGATES, ["iteration"] * 2 + AGGREGATES),
        ("report_aggregates_only", AGGREGATES, AGGREGATES),
        ("report_aggregates_only=no", *[["iteration"] * 2 + AGGREGATES] * 2),
    ],
)
def test_aggregates_only(barrierbench, tmp_path, flag, displayed, saved):
    path = tmp_path / "out.json"
    flags = ["repetitions=2", "format=json", f"out={path}", flag]
    done = barrierbench.run(*BRIEF, *(f"--benchmark_{each}" for each in flags))
    assert [run["run_type"] for run in runs_in(done.stdout)] == displayed
    assert [run["run_type"] for run in runs_in(path.read_text())] == saved


def test_the_time_unit_and_context_reach_its_report(barrierbench):
    flags = ["--benchmark_format=json", "--benchmark_time_unit=us", "--benchmark_context=a=b,c=d"]
    report = json.loads(barrierbench.run(*BRIEF, *flags).stdout)
    (run,) = report["benchmarks"]
    assert (run["time_unit"], run["real_time"]) == ("us", pytest.approx(run["ns_per_op"] / 1000))
    assert (report["context"]["a"], report["context"]["c"]) == ("b", "d")


@pytest.mark.parametrize("value", ["true", "false"])
def test_colour_and_tabular_counters_reach_its_console(barrierbench, tmp_path, value):
    path = tmp_path / "out.txt"
    flags = ["format=console", f"color={value}", f"counters_tabular={value}"]
    flags += [f"out={path}", "out_format=console"]
    done = barrierbench.run(*BRIEF, *(f"--benchmark_{each}" for each in flags))
    assert ("\x1b[" in done.stdout) == (value == "true") and "\x1b[" not in path.read_text()
    for report in (done.stdout, path.read_text()):
        assert "overhead_ns" in report and ("overhead_ns=" in report) == (value == "false")
    # As upstream, the description of the machine goes to standard error.
    assert "Run on" in done.stderr and "Run on" not in done.stdout


def test_its_dry_run_overrides_the_time_and_the_repetitions(barrierbench):
    flags = ["--benchmark_min_time=60s", "--benchmark_repetitions=3", "--benchmark_out="]
    (row,) = barrierbench.table(*BRIEF, *flags, "--benchmark_dry_run")
    assert "--time is too short" in row["reason"]
    assert len(barrierbench.table(*flags, *BRIEF, "--benchmark_dry_run=Off")) == 3


@pytest.mark.parametrize(
    "flag, is_noted",
    [
        ("enable_random_interleaving", False),
        ("enable_random_interleaving=false", True),
        ("out_format=json", True),
        ("time_unit=us", True),
        ("color=true", True),
        ("context=a=b", True),
        ("counters_tabular", True),
        ("report_aggregates_only", True),
        ("display_aggregates_only", True),
    ],
)
def test_a_flag_that_can_have_no_effect_draws_a_note(barrierbench, flag, is_noted):
    done = barrierbench.run(*BRIEF, "--dry-run", f"--benchmark_{flag}")
    assert done.returncode == 0 and ("has no effect" in done.stderr) == is_noted


def test_a_variable_is_read_or_draws_a_note(barrierbench):
    variables = {"BENCHMARK_FILTER": "null", "BENCHMARK_REPETITIONS": "3", "BENCHMARK_DRY_RUN": "1"}
    call = "--barrier card --workload field,null --dry-run --benchmark_repetitions=2"
    done = barrierbench.run(*call.split(), env=os.environ | variables)
    assert [line.split("/")[2] for line in done.stdout.splitlines()] == ["null", "null"]
    assert set(re.findall(r"(\w+) is not read", done.stderr)) == set(variables) - {
        "BENCHMARK_FILTER"
    }


def test_the_manual_and_the_parser_know_every_flag_of_the_linked_library(barrierbench):
    libraries = subprocess.check_output(["ldd", barrierbench.path], text=True)
    library = re.search(r"=> (\S*libbenchmark\S*)", libraries)
    content = Path(library[1] if library else barrierbench.path).read_bytes().decode("latin-1")
    flags = set(re.findall(r"\[(--benchmark_\w+)=", content))
    page = (Path(__file__).parents[2] / "docs/google-benchmark.md").read_text()
    assert len(flags) >= 15 and flags <= set(re.findall(r"`(--\w+)`", page))
    for flag in flags:
        assert "unknown option" not in barrierbench.run(f"{flag}=--").stderr
