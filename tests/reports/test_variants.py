"""No command crowns an experimental variant, and every finding names its processor."""

import re
from pathlib import Path

import pytest
from results import near
from sweeps import read_csv, write_csv

pytestmark = pytest.mark.python_package

COSTS = {"satb-hoisted": 0.1, "satb": 0.3, "satb-jdk8": 0.6, "card": 1, "card-word": 2}
ROWS = [
    row
    for workload in ("field", "mixed")
    for barrier, cost in COSTS.items()
    for row in near(barrier, cost, workload=workload, collector_ns_per_op=0.25)
]
CAVEAT = "no safepoint poll or call"


@pytest.fixture
def rank(barrierbench, tmp_path):
    def run(rows, *arguments):
        done = barrierbench.run("rank", write_csv(tmp_path / "in.csv", rows), *arguments)
        assert done.returncode == 0, done.stderr
        return " ".join(done.stdout.split())

    return run


def test_rank_answers_without_them_and_then_gives_each_its_caveat(rank):
    said = rank(ROWS)
    assert "satb is the cheapest in both settings" in said and "Measured on Model 1." in said
    assert "cheapest: satb -- experimental variants" in said
    assert re.search(rf"satb-hoisted \[variant\] against satb: cheaper in 2 cases.*{CAVEAT}", said)
    assert "card-word [variant] against card: dearer in 2 cases" in said
    assert not re.search(r"(satb-hoisted|card-word)(?! \[variant\])", said)


def test_a_noisy_variant_leaves_the_others_judged(rank):
    said = rank(near("card", 1) + near("boundary", 2) + near("card-word", 0.1, status="noisy"))
    assert (
        "card is the cheapest here" in said and "card-word [variant]: No runtime ships it" in said
    )


def test_a_variant_beside_only_its_production_barrier_does_not_win(rank):
    said = rank([row for row in ROWS if row["barrier"] in ("satb", "satb-hoisted")])
    assert "No ranking" in said and "cheapest" not in said and CAVEAT in said


def test_a_variant_is_marked_when_another_option_is_ranked(rank):
    assert "card-word [variant] field" in rank(ROWS, "--by=workload")


def test_a_report_keeps_them_apart_everywhere(barrierbench, tmp_path):
    done = barrierbench.run("report", write_csv(tmp_path / "in.csv", ROWS), "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    text = (tmp_path / "report.md").read_text().replace("\\", "")
    findings = re.findall(r"^- (.*)", text.partition("### How far")[0], re.M)
    assert findings[0].startswith("mixed") and "satb is cheaper than satb-jdk8" in findings[0]
    assert all("Model 1" in finding for finding in findings)
    assert [CAVEAT in finding for finding in findings if "satb-hoisted" in finding] == [True]

    plots = {path.name: path.read_text() for path in (tmp_path / "plots").iterdir()}
    assert {"ranking-1.svg", "collector-1.svg", "heat-map-1.svg"} <= set(plots)
    for name, svg in plots.items():
        assert "Measured on alpha, Model 1. Means" in svg and svg.index(">card<") < svg.index(
            "satb-hoisted [variant]"
        ), name
    marked = {row["barrier"]: row["variant_of"] for row in read_csv(tmp_path / "summary.csv")}
    assert marked == {
        "satb-hoisted": "satb",
        "card-word": "card",
        "satb": "",
        "satb-jdk8": "",
        "card": "",
    }
    assert '"heading":"variant of"' in (tmp_path / "report.html").read_text()


def test_the_variants_in_a_file_of_release_0_1_0_are_known(barrierbench):
    said = barrierbench.run("rank", Path(__file__).parent.parent / "fixtures/0.1.0/run.csv").stdout
    assert "card-cond is the cheapest" in said and "satb-hoisted [variant] against satb" in said
