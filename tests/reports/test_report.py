import csv
import io
import random
import re
import statistics
import xml.etree.ElementTree as xml

import pytest
from results import COLUMNS, everything, near, repeats, row
from scipy import stats
from sweeps import SMALL, read_csv, write_csv

pytestmark = pytest.mark.python_package


@pytest.fixture
def report(barrierbench, tmp_path):
    """Reports on rows or paths, and returns the folder."""

    def run(*inputs, out="report"):
        paths = [
            write_csv(tmp_path / f"input{index}.csv", item) if isinstance(item, list) else item
            for index, item in enumerate(inputs)
        ]
        done = barrierbench.run("report", *paths, "--out", tmp_path / out)
        assert done.returncode == 0, done.stderr
        return tmp_path / out

    return run


def summary(folder):
    return {row["barrier"]: row for row in read_csv(folder / "summary.csv")}


def markdown(folder):
    return (folder / "report.md").read_text().replace("\\", "")


def plot_texts(path):
    return [element.text for element in xml.parse(path).iter("{http://www.w3.org/2000/svg}text")]


def contents(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*.*")}


def test_intervals_are_taken_across_processes(report):
    values = [1.0, 1.3, 1.1, 1.5]
    rows = repeats("spread", values) + repeats("lucky", [2.0, 2.0], half_width=0.4)
    rows += [row("single", 3, half_width=0.25)]
    rows += [row("repetitions", 4 + index, repetition=index) for index in range(3)]
    rows += repeats("mixed", [5.0, 5.2]) + [row("mixed", 50, status="noisy", repeat=3)]
    rows += [row("skipped", None, status="skipped", reason="needs 4 CPUs")]
    cases = summary(report(rows))

    def interval(barrier):
        return [float(cases[barrier][f"overhead_ns_{end}"]) for end in ("low", "high")]

    expected = stats.t.interval(0.95, 3, statistics.mean(values), stats.sem(values))
    assert interval("spread") == pytest.approx(expected)
    assert interval("lucky") == pytest.approx([2 - 0.4 / 2**0.5, 2 + 0.4 / 2**0.5])
    assert interval("single") == [2.75, 3.25]
    assert cases["single"]["interval_across"] == "slices of one process"
    assert [case["processes"] for case in cases.values()] == list("221104")
    assert (cases["mixed"]["overhead_ns"], cases["mixed"]["noisy_rows"]) == ("5.1", "1")
    assert cases["skipped"]["overhead_ns"] == cases["spread"]["l1d_misses_per_op"] == ""


def test_one_ok_process_among_noisy_ones_is_no_figure_to_cite(report):
    rows = [row("card", 8, repeat=1)]
    rows += [row("card", 5, status="noisy", reason="busy", repeat=repeat) for repeat in (2, 3)]
    case = summary(report(rows))["card"]
    shown = [case[column] for column in ("status", "reason", "processes", "overhead_ns")]
    assert shown == ["noisy", "busy", "3", "6"]


def test_findings_rank_like_with_like_and_call_only_a_narrow_overlap_a_tie(report):
    rows = near("a", 1.0) + near("b", 1.01) + near("c", 5) + near("none", 0.001)
    rows += near("noisy-one", 0.1, status="noisy")
    rows += near("a", 1, workload="null", collector_ns_per_op=9) + near("b", 2, workload="null")
    rows += near("rc-coalescing", 0.43) + repeats("rc-biased", [20, 40, 71])
    rows += near("satb", 0.2, marking="off") + near("satb-jdk8", 3, marking="on")
    text = markdown(report(rows)).partition("## Findings")[2].partition("### How far")[0]
    assert "a and b tie for the cheapest, at 1.000 ± 0.025 ns. c costs the most, 5.00 ±" in text
    counting = text.partition("barriers that count references")[2].partition("###")[0]
    assert "inconclusive. rc-coalescing has the lowest mean" in counting and " tie" not in counting
    assert "satb" not in text
    assert "a is cheaper than b by 1.00 ± 0.06 ns. It costs 1.000 ± 0.025 ns, against 2.00" in text
    assert re.search(r"work added, b \(2.00 ± 0.05 ns\) overtakes a \(10.000", text)
    assert text.count("noisy-one") == 1 and "That leaves out noisy-one" in text


def test_a_finding_gives_the_highest_mean_to_no_rival_that_lacks_it(report):
    rows = [row("a", 1, 0.1), row("b", 2, 0.1), row("wide", 3, 2.5)]
    assert "b costs more than a, 2.00 ± 0.10 ns." in markdown(report(rows))
    rows[2] = row("wide", 1.9, 2.5)
    assert "b has the highest mean, 2.00 ± 0.10 ns." in markdown(report(rows))


def test_an_inconclusive_finding_names_those_that_tie(report):
    text = markdown(report([row("a", 1, 0.02), row("b", 1.01, 0.02), row("wide", 3, 2.5)]))
    assert "lowest mean, 1.000 ± 0.020 ns, and ties with b, but cannot be told from wide" in text


def test_a_finding_says_when_the_collector_settles_what_the_mutator_leaves_open(report):
    rows = [row("a", 1, 0.5, collector_ns_per_op=1), row("b", 1.5, 0.5, collector_ns_per_op=26)]
    text = markdown(report(rows))
    assert "work added, a (2.0 ± 0.5 ns) is cheaper than b (27.5 ± 0.5 ns)." in text


def test_the_effect_of_marking_counts_barriers_whose_options_apply_only_then(report):
    off, on = dict(marking="off", satb_buffer_entries="", bulk=""), dict(marking="on")
    rows = [row("go", 1, **off), row("go", 2, **off | on), row("satb", 1, **off)]
    rows += [row("satb", 9, **on, satb_buffer_entries=1024, bulk="vector")]
    text = markdown(report(rows))
    assert "on against marking off: dearer in 2 cases. The largest change is for satb on" in text


def test_noisy_cases_with_one_cause_share_a_row_and_hide_no_failure(report):
    rows = [row("z", None, status="failed", reason="crashed: Aborted")]
    for n in range(13):
        busy = f"the core was quiet in only {n}% of the slices; the host is busy"
        below = f"the cost came out below zero (-{n}.00 +/- 0.50 cycles), so it is small"
        rows += [row(f"a{n}", status="noisy", reason=busy)]
        rows += [row(f"b{n}", status="noisy", reason=below)]
    assert (
        "| 13 | noisy | the core was quiet in too few of the slices; the host is busy |\n"
        "| 13 | noisy | the cost came out below zero, so it is small |\n"
        "| 1 | failed | crashed: Aborted |\n"
    ) in markdown(report(rows))


def test_a_report_has_each_section_that_the_data_allows(report):
    folder = report(everything())
    text = markdown(folder)
    assert "beta against alpha: dearer in 2 cases" in text
    assert "2 threads against 1 thread: dearer in 2 cases" in text
    links = re.findall(r"\]\((plots/.*?)\)", text)
    assert sorted(links) == sorted(f"plots/{path.name}" for path in (folder / "plots").iterdir())
    expected = {
        "ranking-1": {"0.500 ± 0.012 ~", "skipped", "failed"},
        "collector-1": {"1.00 + 0.25", "collector"},
        "working-set-1": {"L1", "32K", "1M"},
        "threads-1": {"threads", "rc-atomic"},
        "heat-map-1": {"null", "20.0", "0.50~", "skip", "fail"},
        "atomics-1": {"atomic operations", "2"},
        "misses-1": {"L1 data misses", "0.38"},
        "misses-2": {"stalled", "2.25"},
        "machines-1": {"alpha", "beta"},
    }
    for name, texts in expected.items():
        assert texts <= {text.strip() for text in plot_texts(folder / f"plots/{name}.svg")}

    (folder / "plots/mine-1.svg").touch()
    report(near("card", 1, counter_events="no hardware counters: no PMU"))
    assert {path.name for path in (folder / "plots").iterdir()} == {"ranking-1.svg", "mine-1.svg"}
    assert "Not measured. The results say: no hardware counters: no PMU" in markdown(folder)


def test_a_logarithmic_axis_reaches_the_low_end_of_every_interval(report):
    folder = report([row("a", 0.7, 2.2), row("b", 33, 3)])
    assert {"-1", "0", "30"} <= set(plot_texts(folder / "plots/ranking-1.svg"))


def test_any_case_can_be_plotted(barrierbench, tmp_path):
    rows = [each for index in range(9) for each in near("card", 1 + index, workload=f"w{index}")]
    path = write_csv(tmp_path / "in.csv", rows + near("zgc", 1, workload="w0"))
    for option, name in (("--plot=card w8", "chosen-1"), ("--all-plots", "ranking-9")):
        assert barrierbench.run("report", path, "--out", tmp_path, option).returncode == 0
        texts = plot_texts(tmp_path / f"plots/{name}.svg")
        assert "9.00 ± 0.22" in texts
        assert "Measured on alpha, Model 1. Means and 95% intervals of 3 runs." in texts


def test_a_real_sweep_and_a_real_run_are_read(barrierbench, report, tmp_path):
    (tmp_path / "plan.toml").write_text("# Which is cheapest?\n" + SMALL)
    barrierbench.run("sweep", "plan.toml", "--out", "sweep", cwd=tmp_path)
    barrierbench.run(
        *"--barrier zgc --workload null --time 1ms --csv run.csv".split(), cwd=tmp_path
    )
    results = tmp_path / "sweep/results.csv"
    write_csv(results, read_csv(results)[:-1])
    folder = report(tmp_path / "sweep", results, tmp_path / "run.csv")
    cases = read_csv(folder / "summary.csv")
    assert len(cases) == 7
    assert sum(int(case["ok_rows"]) + int(case["noisy_rows"]) for case in cases) == 12
    for fact in ("| Date | 2", "| Kernel | Linux ", "barrierbench sweep plan.toml --out sweep\n"):
        assert fact in markdown(folder)
    assert SMALL in markdown(folder) and "--workload null --time 1ms" in markdown(folder)
    for sentence in ("Which is cheapest?", "11 rows of 12", "Left out 11 rows that the input had"):
        assert sentence in markdown(folder)


def test_machines_builds_and_unknown_options_are_kept_apart(report):
    rows = near("card", 1) + near("card", 2, cpu_model="Model 2") + near("card", 3, compiler="cc")
    rows += near("card", 4, name="card/asm/field/new-option:4K")
    cases = read_csv(report(rows) / "summary.csv")
    assert {case["overhead_ns"]: case["new_option"] for case in cases} == {
        **dict.fromkeys("123", ""),
        "4": "4096",
    }


def saved_by_a_spreadsheet(rows, generator):
    separator = generator.choice(",;\t")
    mark = generator.choice(".,")
    columns = generator.sample([*COLUMNS, "my notes", ""], len(COLUMNS) + 2)
    stream = io.StringIO()
    writer = csv.writer(
        stream,
        delimiter=separator,
        lineterminator=generator.choice(["\n", "\r\n", "\r"]),
        quoting=generator.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    )
    writer.writerows(generator.choice([[], [["Results; March, 3rd"], []]]))
    writer.writerow(generator.choice([str, str.upper])(column) for column in columns)
    for cells in generator.sample(rows, len(rows)):
        cells = {**cells, "my notes": "see; this,\nrow", "": "", "build_flags": "-O2"}
        writer.writerow(
            f"{cell:.8E}".replace(".", mark) if isinstance(cell, float) else cell
            for cell in map(cells.get, columns)
        )
        writer.writerows(generator.choice([[], [[]], [[""] * len(columns)]]))
    return generator.choice(["", "\ufeff"]) + stream.getvalue()


def test_a_spreadsheets_copy_gives_the_same_report(report, tmp_path):
    rows = near("card", 1.25) + near("none", -0.01) + [row("zgc", None, status="skipped")]
    expected = contents(report(rows))
    for seed in range(6):
        path = tmp_path / "saved.csv"
        path.write_bytes(saved_by_a_spreadsheet(rows, random.Random(seed)).encode())
        assert contents(report(path, out=f"report{seed}")) == expected


def test_what_r_writes_and_a_typeset_minus_sign_are_read(report):
    rows = near("card", 1.25) + near("none", -0.01)
    expected = contents(report(rows))
    saved = [
        {c: str(cell).replace("-0.", "\u22120.") or "NA" for c, cell in each.items()}
        for each in rows
    ]
    assert contents(report(saved, out="saved")) == expected


def test_a_count_of_wins_says_who_was_missing(report):
    rows = [r for t in (1, 2, 3) for r in near("a", t, threads=t) + near("b", 2.5, threads=t)]
    rows += near("c", 0.1, status="noisy") + near("c", 9, threads=2)
    assert (
        "of 3 settings, a wins 2, b wins 1, though not every barrier ran in each. A noisy or "
        "failed rival is left out of 1 of them."
    ) in markdown(report(rows))


def without(column):
    return [{key: cell for key, cell in row().items() if key != column}]


@pytest.mark.parametrize(
    "content, expected",
    [
        ([row(working_set_bytes="16,384")], "line 2: column 'working_set_bytes': '16,384' is not"),
        ([row(overhead_ns="683.064.934")], "column 'overhead_ns': '683.064.934' is not a number"),
        ([row(), row(overhead_ns="1,234")], "line 3: column 'overhead_ns': '1,234' has ','"),
        ([row(overhead_ns="nan")], "'nan' is not a number"),
        ([row(), row(overhead_ns="1e999")], "line 3: column 'overhead_ns': '1e999' is not"),
        ([row(overhead_ns="")], "column 'overhead_ns' is empty, though the status is ok"),
        ([row(workload="")], "column 'workload' is empty"),
        ([row(status="pending")], "is a dry run's"),
        ([row(schema_version=2)], "schema_version is 2"),
        (without("threads"), "the column 'threads' is missing"),
        ([row(**{"Overhead ns": 2})], "the column 'overhead_ns' appears 2 times"),
        (",".join(COLUMNS).encode() + b"\n1,alpha,Mod", "line 2: it has 3 cells"),
        (",".join(COLUMNS).encode(), "a header but no rows"),
        (",".join(COLUMNS).encode("utf-16"), "not UTF-8"),
        (b"operation,pattern,setting,status,overhead_ns", "from 'barrierbench atomics'"),
        (b"", "it has no header"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unclear_file_is_refused_with_the_cause(barrierbench, tmp_path, content, expected):
    path = tmp_path / "bad.csv"
    path.write_bytes(content) if isinstance(content, bytes) else write_csv(path, content)
    done = barrierbench.run("report", path, "--out", tmp_path / "report")
    assert done.returncode == 2
    assert "bad.csv: " in done.stderr and expected in done.stderr
    assert not (tmp_path / "report").exists()


def test_input_past_the_limit_is_refused(barrierbench, tmp_path):
    with open(tmp_path / "huge.csv", "w") as stream:
        stream.truncate(2**30 + 1)
    done = barrierbench.run("report", "huge.csv", "--out", "report", cwd=tmp_path)
    assert done.returncode == 2 and "more than 1 GiB" in done.stderr


def test_names_stay_text(report):
    name = "=<b>$\\x$|[a](b)"
    folder = report(near(name, 1, host="@<i>\x01") + near("other", 2, host="@<i>\x01"))
    assert summary(folder)["'" + name]["machine"].startswith("'@<i>")
    assert name in plot_texts(folder / "plots/ranking-1.svg")
    assert r"=\<b\>\$\\x\$\|\[a\](b) is cheaper than" in (folder / "report.md").read_text()
    page = (folder / "report.html").read_text()
    assert "=<b>" not in page and "<i>" not in page
