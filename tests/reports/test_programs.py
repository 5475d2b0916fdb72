"""Rows of traces, mixes and work: what is kept apart, what pairs, and the table of slowdowns."""

import pytest
from results import near, row
from sweeps import read_csv, write_csv

pytestmark = pytest.mark.python_package

NEW_COLUMNS = """values trace mix work_ns stores_per_us slowdown_percent slowdown_percent_low
slowdown_percent_high""".split()


def replay(barrier, trace, percent, rate=50, suffix="", **cells):
    """One run, whose interval is two points either way."""
    cells |= dict(workload="trace", trace=trace, working_set_bytes="", epoch_ops="")
    cells |= dict(stores_per_us=rate, name=f"{barrier}/asm/trace/trace:{trace}{suffix}")
    cells |= dict(slowdown_percent_low=percent - 2, slowdown_percent_high=percent + 2)
    return row(barrier, 10 * percent / rate, slowdown_percent=percent, **cells)


def saved(path, rows):
    return write_csv(path, [dict.fromkeys(NEW_COLUMNS, "") | each for each in rows])


def said(done):
    assert done.returncode == 0, done.stderr
    return " ".join((done.stdout + done.stderr).split())


@pytest.fixture(scope="module")
def report(barrierbench, tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    rows = [
        *(replay("g1", "javac", percent, repeat=n) for n, percent in enumerate((7.9, 8, 8.1))),
        replay("card", "javac", 1),
        replay("card", "javac", 4, rate=200, suffix="/store-rate:200"),
        replay("card", "2024 <b>|*x*", 3, rate=12.5),
        replay("g1", "2024 <b>|*x*", 20, rate=12.5, threads=2, status="noisy"),
        replay("boundary", "javac", 5, oops="narrow"),
        replay("card-cond", "javac", 2),
        row("card-cond", 5),
        *(row("card", 1 + n, work_ns=work) for n, work in enumerate(("", 2.5, 10))),
    ]
    said(barrierbench.run("report", saved(folder / "in.csv", rows), "--out", folder))
    return folder


def test_a_table_of_slowdowns_leads(report):
    text = (report / "report.md").read_text()
    table = [line for line in text.partition("## Findings")[0].splitlines() if line[:1] == "|"]
    assert [line for line in table if "*Barriers" not in line] == [
        r"| Barrier | 2024 \<b\>\|\*x\* | javac | javac, store rate 200 per µs |",
        "|---|--:|--:|--:|",
        "| card | 3.0 (1.0 to 5.0) | 1.0 (-1.0 to 3.0) † | 4.0 (2.0 to 6.0) |",
        "| card-cond |  | 2.0 (0.0 to 4.0) † |  |",
        "| boundary, oops narrow |  | 5.0 (3.0 to 7.0) |  |",
        r"| g1 | 20.0 (18.0 to 22.0) \~; 2 threads | 8.0 (5.8 to 10.2); 1 thread |  |",
    ]
    findings = text.partition("## Findings")[2]
    assert findings.index("### Recorded programs: barriers that find") < findings.index(
        "### Workloads"
    )
    assert "card is cheaper than card-cond by 0.200 ± 0.001 ns" in findings
    assert "It costs 0.200 ± 0.001 ns, a predicted slowdown of 1.0% (-1.0 to" in findings
    assert "with no allowance for the method's error" in findings
    assert "Not judged: 1 of 7 replays" in findings
    page = (report / "report.html").read_text()
    assert page.index("8.0 (5.8 to 10.2)") < page.index("<h2>Findings")
    assert "2024 &lt;b&gt;|*x*" in page and "2024 <b>" not in page


def test_the_summary_pools_only_repeats(report):
    cases = read_csv(report / "summary.csv")
    assert sorted(case["processes"] for case in cases) == ["1"] * 10 + ["3"]
    assert [case["work_ns"] for case in cases if not case["trace"]] == ["", "2.5", "10", ""]
    rates = {(c["store_rate"], c["stores_per_us"]) for c in cases if c["trace"] == "javac"}
    assert rates == {("", "50"), ("200", "200")}


@pytest.mark.parametrize(
    "first, second, title",
    [
        (dict(workload="trace", trace="007"), dict(workload="trace", trace="7"), "trace 007"),
        (dict(workload="mix", mix="null=1"), dict(workload="mix", mix="young=1"), "mix null=1"),
        (dict(work_ns=2.5), {}, "work 2.5 ns"),
        (dict(stores_per_us=0.5), {}, "store rate 0.5"),
        (dict(workload="array", values="young"), dict(workload="array"), "values young"),
    ],
)
def test_settings_are_ranked_apart(barrierbench, tmp_path, first, second, title):
    rows = near("mine", 1, **first) + near("zed", 2, **first)
    rows += near("mine", 9, **second) + near("zed", 5, **second)
    text = said(barrierbench.run("rank", saved(tmp_path / "in.csv", rows)))
    assert "of 2 settings" in text and "mine wins 1" in text and "zed wins 1" in text
    assert text.count(title) == 1


def test_rank_names_a_replay_with_no_rival(barrierbench, tmp_path):
    rows = [
        replay("card", "h2", 3),
        replay("boundary", "h2", 9),
        replay("card-cond", "h2", 1, oops="narrow"),
    ]
    text = said(barrierbench.run("rank", saved(tmp_path / "in.csv", rows)))
    assert "Not ranked: replays of card-cond" in text


def test_rank_gives_marking_as_a_cause_of_having_no_rival(barrierbench, tmp_path):
    rows = [replay("zgc-full", "h2", 3), replay("shenandoah-gen", "h2", 9, marking="off")]
    text = said(barrierbench.run("rank", saved(tmp_path / "in.csv", rows)))
    assert "zgc-full, with no rival that has the same promise, marking, trace," in text


def test_a_replays_atomics_are_not_all_laid_to_the_barrier(barrierbench, tmp_path):
    rows = [replay("card", "h2", 3, atomics_per_op=0.12)]
    said(barrierbench.run("report", saved(tmp_path / "in.csv", rows), "--out", tmp_path))
    assert "include its program's own" in (tmp_path / "plots/atomics-1.svg").read_text()


def test_two_recordings_of_one_name_pair_but_are_not_pooled(barrierbench, tmp_path):
    old = saved(tmp_path / "old.csv", [replay("g1", "h2", 5), replay("g1", "javac", 5)])
    new = saved(tmp_path / "new.csv", [replay("g1", "h2", 6, rate=60)])
    text = said(barrierbench.run("compare", old, new))
    assert "1 case: 1 inconclusive" in text and "'h2' was recorded again" in text
    done = barrierbench.run("rank", old, new)
    assert done.returncode == 2 and "two recordings have that name" in done.stderr


def test_an_array_row_with_no_values_pairs_with_old_values(barrierbench, tmp_path):
    old = write_csv(tmp_path / "old.csv", near("g1", 1, workload="array"))
    rows = near("g1", 1, workload="array", values="old")
    rows += near("g1", 9, workload="array", values="young")
    text = said(barrierbench.run("compare", old, saved(tmp_path / "new.csv", rows)))
    assert "1 case: 1 same" in text and "1 case only in NEW" in text
