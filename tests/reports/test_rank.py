import re

import pytest
from results import near, row
from sweeps import write_csv

pytestmark = pytest.mark.python_package


@pytest.fixture
def rank(barrierbench, tmp_path):
    def run(rows, *arguments, status=0):
        done = barrierbench.run("rank", write_csv(tmp_path / "in.csv", rows), *arguments)
        assert done.returncode == status, done.stderr
        return " ".join((done.stdout + done.stderr).split())

    return run


def test_the_collector_can_reverse_the_answer(rank):
    said = rank(near("old", 5, collector_ns_per_op=1) + near("new", 1, collector_ns_per_op=9))
    assert "for the mutator, new is the cheapest here" in said
    assert "time added, old is the cheapest here" in said
    change = "+4.00 ns for the mutator, and by -8.00"
    assert f"from new to old changes an operation's mean by {change}" in said
    assert "unproven" not in said


def test_a_split_and_a_tie_are_not_called_wins(rank):
    rows = near("a", 1) + near("b", 2) + near("a", 2, threads=2) + near("b", 1, threads=2)
    assert "it depends: of 2 settings, a wins 1, b wins 1." in rank(rows)
    tie = rank(near("a", 1) + near("b", 1.01))
    assert "it is a tie here" in tie and "by +0.01 ns for the mutator" in tie
    rows = near("a", 1) + near("b", 2) + near("a", 1, threads=2) + near("b", 1, threads=2)
    assert "a is the cheapest, or tied for it, in both settings" in rank(rows)


def test_a_wide_overlap_is_inconclusive_and_no_tie(rank):
    said = rank([row("a", cost, seed=seed) for seed, cost in enumerate((11, 3, 10))] + near("b", 1))
    assert "cheapest: inconclusive between b and a" in said and " tie" not in said
    assert "it is inconclusive here" in said and "by -7.00 ns for the mutator" in said
    assert "unproven in 1 setting (-7.00 ns)" in said


def test_a_noisy_rival_leaves_its_setting_unjudged(rank):
    rows = near("a", 1) + near("b", 2) + near("c", 0.5, status="noisy")
    assert "No answer" in rank(rows)
    said = rank(rows + near("a", 1, workload="null") + near("b", 2, workload="null"))
    assert "a is the cheapest here" in said and "leaves out 1 setting" in said


def test_rivals_meet_under_the_same_conditions_whatever_their_language(rank):
    rows = [row("a", 1, marking="off"), row("a", 9, marking="on")]
    rows += [row("b", cost, impl="c", marking=on) for cost, on in ((2, "off"), (10, "on"))]
    said = rank(rows)
    assert "a is the cheapest in both settings" in said and "one run" in said
    assert "impl c" in said


def test_only_barriers_with_one_promise_are_ranked_and_programs_lead(rank):
    costs = {"card": 1, "card-cond": 2, "satb": 0.1, "rc-atomic": 9, "rc-biased": 4, "rc-plain": 3}
    rows = [
        each for name, cost in costs.items() for each in near(name, cost, promises="", trace="")
    ]
    rows += near("mine", 0.5, promises="old-to-young", trace="")
    for name, cost in (("card", 3), ("card-cond", 2)):
        rows += near(name, cost, promises="", workload="trace", trace="h2")
    said = rank(rows)
    assert re.findall(
        r"On ([a-z ]+), among barriers that (.*?): Answer: for the mutator, (\S+)", said
    ) == [
        ("recorded programs", "find old-to-young references", "card-cond"),
        ("the workloads", "find old-to-young references", "mine"),
        ("the workloads", "count references", "rc-biased"),
    ]
    assert said.startswith("trace h2") and "Not ranked: rc-plain, satb, with no rival" in said
    assert "satb is the cheapest here" in rank(rows, "--across-promises")
    said = rank(near("card", 1) + near("satb", 2))
    assert "satb 2.00 ± 0.05 ns" in said and "no two of these barriers do the same job" in said


def test_another_option_is_ranked_within_each_barrier(rank):
    rows = [
        row(b, cost, epoch_ops=n) for b in "ab" for cost, n in ((3, 1024), (1, 2048), (2, 4096))
    ]
    assert "epoch 2K is the cheapest in both settings" in rank(rows, "--by", "Epoch")
    assert "these results vary barrier and epoch" in rank(rows, "--by=oops", status=2)
    assert "did you mean 'epoch'" in rank(rows, "--by=epochs", status=2)
