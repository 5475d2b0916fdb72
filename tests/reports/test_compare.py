import random

import pytest
from results import near, repeats, row
from sweeps import read_csv, write_csv

pytestmark = pytest.mark.python_package


@pytest.fixture
def compare(barrierbench, tmp_path):
    """Returns the finished process, with the changes by barrier."""

    def run(old, new, *arguments):
        paths = write_csv(tmp_path / "old.csv", old), write_csv(tmp_path / "new.csv", new)
        done = barrierbench.run("compare", *paths, "--csv", tmp_path / "changes.csv", *arguments)
        rows = read_csv(tmp_path / "changes.csv") if done.stdout else []
        done.changes = {row["case"].partition("/")[0]: row for row in rows}
        done.verdicts = {name: row["verdict"] for name, row in done.changes.items()}
        return done

    return run


def test_each_pair_gets_a_verdict_and_an_interval(compare):
    old = [r for name in ("up", "down", "flat", "busy", "gone", "broken") for r in near(name, 1.5)]
    new = near("up", 2.0) + near("down", 1.0) + near("flat", 1.51) + near("added", 1)
    new += near("busy", 9, status="noisy") + [row("broken", None, status="failed")]
    done = compare(old, new)
    assert done.returncode == 0
    assert done.verdicts == dict(
        up="slower", broken="now fails", down="faster", flat="same", busy="noisy"
    )
    up = done.changes["up"]
    assert float(up["change_percent"]) == pytest.approx(25)
    assert 0.4 < float(up["change_ns_low"]) < 0.5 < float(up["change_ns_high"]) < 0.6
    assert "+0.50 ± 0.08" in done.stdout
    assert "1 case only in OLD" in done.stderr and "1 case only in NEW" in done.stderr


@pytest.mark.parametrize(
    "new, limit, status",
    [
        (near("card", 2.0), "5%", 1),
        (near("card", 2.0), "30%", 0),
        (near("card", 1.0), "5%", 0),
        (repeats("card", [1.0, 2.0, 3.0]), "5%", 0),
        ([row("card", None, status="failed")], "5%", 1),
        (near("card", 2.0, status="noisy"), "5%", 2),
        (near("other", 1.5), "5%", 2),
        (near("card", 2.0), "0.05", 2),
    ],
)
def test_only_a_real_regression_fails(compare, new, limit, status):
    assert compare(near("card", 1.5), new, "--fail-above", limit).returncode == status


def test_many_comparisons_raise_no_false_alarm_and_hide_no_regression(compare):
    generator = random.Random(1)

    def one_run():
        draws = ([generator.gauss(1.5, 0.04) for _ in range(3)] for _ in range(1000))
        return [r for index, values in enumerate(draws) for r in repeats(f"b{index}", values)]

    done = compare(one_run() + near("up", 1.5), one_run() + near("up", 2.0))
    assert {name for name, verdict in done.verdicts.items() if verdict != "same"} == {"up"}


def test_single_processes_are_not_trusted_to_their_own_interval(compare):
    assert compare([row("card", 1.5)], [row("card", 1.6)]).verdicts == {"card": "same"}
    assert compare([row("card", 1.5)], [row("card", 2.5)]).verdicts == {"card": "slower"}


@pytest.mark.parametrize("threads", [1, 2])
def test_a_slower_clock_is_no_regression(compare, threads):
    new = near("card", 15, baseline_ns_per_op=0.75, threads=threads)
    done = compare(near("card", 10, threads=threads), new)
    assert done.verdicts == {"card": "same"} and "clock differs by -33%" in done.stderr


def test_a_wide_interval_is_inconclusive_and_keeps_its_released_verdict(compare):
    old = near("tight", 1.5) + repeats("wide", [1, 1.5, 2])
    done = compare(old, old, "--fail-above=5%")
    assert (done.returncode, done.verdicts) == (0, dict(tight="same", wide="same"))
    assert [done.changes[name]["conclusion"] for name in ("tight", "wide")] == [
        "same",
        "inconclusive",
    ]
    assert list(done.changes["wide"])[:5] == "schema_version case verdict old_ns new_ns".split()
    assert "1 inconclusive, 1 same" in done.stdout and "could hide in 1 case" in done.stdout
    assert "2 cases: 2 inconclusive" in compare(old, old, "--margin=1%").stdout


def test_a_slowing_that_straddles_the_gates_limit_could_hide_a_regression(compare):
    old, new = near("card", 1.5), near("card", 2)
    change = compare(old, new).changes["card"]
    centre, high = (float(change[f"change_percent{end}"]) for end in ("", "_high"))
    for limit, could_hide in (((centre + high) / 2, True), (high + 1, False)):
        done = compare(old, new, f"--fail-above={limit}%")
        assert (done.returncode, done.verdicts) == (0, {"card": "slower"})
        assert ("could hide in 1 case" in done.stdout) == could_hide


def test_two_barriers_pair_under_the_same_conditions(compare):
    old = near("card", 1) + near("card", 1, workload="null") + near("card", 9, threads=2)
    new = [
        each
        for marking, cost, collector in (("off", 0.5, ""), ("on", 3, "paused"))
        for each in near(
            "mine",
            cost,
            impl="c",
            marking=marking,
            collector=collector,
            name=f"mine/c/field/marking:{marking}",
        )
    ]
    done = compare(old, new)
    assert (
        "pairing card in OLD with mine in NEW" in done.stderr
        and "2 cases only in OLD" in done.stderr
    )
    lines = [
        line.split() for line in done.stdout.splitlines() if "card/asm/field/threads:1 -> " in line
    ]
    assert [(line[0], line[-1][13:-10]) for line in lines] == [
        ("slower", "marking:on"),
        ("faster", "marking:off"),
    ]
    assert "give --pair card=mine" in compare(old, new, "--fail-above=5%").stderr
    both = old + new
    done = compare(both, both, "--pair=card=mine", "--fail-above=5%")
    assert done.returncode == 1 and "2 cases: 1 slower, 1 faster" in done.stdout
    assert "did you mean 'mine'" in compare(both, both, "--pair=card=mien").stderr


def test_a_changed_baseline_is_pointed_out(compare):
    new = near("card", 1, baseline_ns_per_op=1.0, baseline_cycles_per_op=3.0)
    assert "no barrier itself changed" in compare(near("card", 1), new).stderr
    assert "no barrier itself changed" not in compare(new, new).stderr


def test_the_collectors_time_counts_when_asked_for(compare):
    old, new = (near("card", 1, collector_ns_per_op=cost) for cost in (1, 3))
    assert compare(old, new).verdicts == {"card": "same"}
    assert compare(old, new, "--with-collector").verdicts == {"card": "slower"}


@pytest.mark.parametrize("runs", [1, 3])
def test_the_collectors_time_brings_its_own_interval(compare, runs):
    old, new = (
        near(
            "card",
            1,
            collector_ns_per_op=cost,
            with_collector_ns_low=cost - 49,
            with_collector_ns_high=cost + 51,
        )[:runs]
        for cost in (100, 110)
    )
    assert compare(old, new, "--with-collector").verdicts == {"card": "same"}


def test_machines_pair_by_name(compare):
    old = near("card", 1, host="a") + near("card", 5, host="b")
    new = near("card", 5, host="b") + near("card", 2, host="a")
    assert compare(old, new).verdicts == {"a: card": "slower", "b: card": "same"}


def test_an_option_that_the_old_version_lacked_pairs_at_its_default(compare):
    new = near("card", 1, pages="small")
    new += near("card", 9, pages="huge", name="card/asm/field/pages:huge")
    assert compare(near("card", 1), new).verdicts == {"card": "same"}


def test_a_dash_is_standard_output(barrierbench, tmp_path):
    path = write_csv(tmp_path / "in.csv", near("card", 1))
    done = barrierbench.run("compare", path, path, "--csv=-", "--fail-above=50%", cwd=tmp_path)
    header, line = done.stdout.splitlines()
    assert header.startswith("schema_version,case,verdict") and ",same," in line
    assert "No regression" in done.stderr and list(tmp_path.iterdir()) == [path]
