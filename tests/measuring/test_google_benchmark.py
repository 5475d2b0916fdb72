import json
import statistics
import subprocess
import sys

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
