"""Replays of the shipped traces, and the mixes that stand in for a trace."""

import csv
import shutil

import pytest
from exits import exits
from plug_in_builds import ROOT, YOUNG_CARD, compiled, edited

pytestmark = pytest.mark.plain_build

LRU = ROOT / "traces/lru-cache.trace"


@pytest.fixture(scope="module")
def lru_rows(barrierbench):
    rows = barrierbench.rows("--trace lru-cache --barrier g1,card --marking off --collector paused")
    return {row["barrier"]: row for row in rows}


@pytest.fixture(scope="module")
def lru_profile(barrierbench):
    lines = barrierbench.run("profile", "lru-cache", "--csv", "-").stdout.splitlines()
    return {row["key"]: row["value"] for row in csv.DictReader(lines)}


def test_the_shipped_traces_are_three_and_small():
    sizes = [path.stat().st_size for path in (ROOT / "traces").glob("*.trace")]
    assert len(sizes) == 3 and sum(sizes) <= 3_000_000


def test_a_row_names_its_trace_and_gives_a_slowdown(lru_rows, lru_profile):
    row = lru_rows["g1"]
    assert (row["workload"], row["trace"], row["oops"]) == ("trace", "lru-cache", "narrow")
    assert row["working_set_bytes"] == row["epoch_ops"] == row["mix"] == ""
    rate = float(row["stores_per_us"])
    assert rate == pytest.approx(float(lru_profile["stores_per_us"]))
    threads = max(1, rate / float(lru_profile["stores_per_cpu_us"]))
    percent = float(row["slowdown_percent"])
    assert percent == pytest.approx(float(row["overhead_ns"]) * rate / threads / 10)
    assert float(row["slowdown_percent_low"]) < percent < float(row["slowdown_percent_high"])


def test_the_exits_are_those_of_the_profile(lru_rows, lru_profile):
    """The profile works from the recorded addresses, and the replay from its own layout."""

    def share(key):
        return pytest.approx(float(lru_profile[f"{key}_percent"]) / 100, abs=0.02)

    card, g1 = exits(lru_rows["card"]), exits(lru_rows["g1"])
    assert card["barrier-left-out"] == share("fresh_holder")
    assert card["literal-null"] == share("constant_null")
    assert sum(card.values()) == pytest.approx(1, abs=0.01)
    fenced = g1["already-dirty"] + g1["card-queued"]
    assert fenced == pytest.approx(float(lru_rows["g1"]["fences_per_op"]), abs=0.001)
    to_young, to_old = (float(lru_profile[f"old_to_{age}_percent"]) for age in ("young", "old"))
    assert to_young < 100 * fenced < to_young + to_old


@pytest.mark.suite("exhaustive")
def test_every_barrier_replays_a_trace_rightly(barrierbench):
    done = barrierbench.run("verify", "--trace", "h2", "--barrier", "all")
    lines = done.stdout.splitlines()
    assert done.returncode == 0, done.stdout
    assert {line.split()[1] for line in lines} == set(barrierbench.names("barrier"))
    assert {"card", "g1", "zgc", "rc-atomic", "rc-coalescing"} <= {
        line.split()[1] for line in lines if line.startswith("ok")
    }


def test_verify_catches_a_lost_mark_on_a_trace(barrierbench, tmp_path):
    source = edited(YOUNG_CARD, ("marked), BB_CARD_DIRTY", "marked), BB_CARD_CLEAN"))
    path = compiled(barrierbench, tmp_path / "my.so", source, "-DBB_SHARE_ALL_KERNELS")
    done = barrierbench.run("verify", "--trace", LRU, "--load", path)
    assert done.returncode == 1 and "did not find it" in done.stdout


def test_threads_and_counting_barriers_replay(barrierbench, two_cpus):
    rows = barrierbench.rows("--trace javac --barrier rc-atomic,rc-plain,zgc --threads 2")
    by_name = {row["barrier"]: row for row in rows}
    assert by_name["rc-plain"]["status"] == "skipped"
    assert float(by_name["rc-atomic"]["count_updates_per_op"]) > 1
    assert "first-write" in exits(by_name["zgc"])


def test_a_mix_has_its_shares_and_a_rate_gives_a_percentage(barrierbench):
    (row,) = barrierbench.rows(
        "--barrier g1-post --mix null=20,young=40,field=30,initialising=10 --work 2.5 "
        "--store-rate 10"
    )
    assert (row["workload"], row["work_ns"], row["stores_per_us"]) == ("mix", "2.5", "10")
    assert row["mix"] == "null=20,young=40,field=30,initialising=10"
    shares = exits(row)
    assert [shares[name] for name in ("new-null", "young-card", "same-region")] == pytest.approx(
        [0.2, 0.4, 0.1], abs=0.002
    )
    assert float(row["slowdown_percent"]) == pytest.approx(float(row["overhead_ns"]))


@pytest.mark.parametrize(
    "typed, mix",
    [
        (" NULL = 20 , Young = 50.0,", "null=20,young=50"),
        ("null=20,\r\nyoung=50\r\n", "null=20,young=50"),
        ("null=20 %,young=80 %", "null=20,young=80"),
        ("null=33%,young=33%,field=33%", "null=33,young=33,field=33"),
        ("null=0,young=.25", "null=0,young=0.25"),
    ],
)
def test_a_mix_may_be_typed_in_other_ways(barrierbench, typed, mix):
    (row,) = barrierbench.table("--barrier=none", "--dry-run", "--mix", typed)
    assert row["mix"] == mix


def test_the_young_workloads_take_their_exits(barrierbench):
    young, fresh = barrierbench.rows("--barrier g1 --marking on --workload young-to-young,initi*")
    assert exits(young)["same-region"] == exits(young)["old-logged"] == 1
    assert exits(fresh)["old-null"] == 1 and fresh["slowdown_percent"] == ""
    old, young = barrierbench.rows("--barrier boundary --workload array --values old,young")
    assert (exits(old)["old-value"], exits(young)["slot-logged"]) == (1, 1)


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("--mix null", "has no weight"),
        ("--mix nul=1", "did you mean 'null'"),
        ("--mix null=1,null=2", "given twice"),
        ("--mix null=0", "every weight is zero"),
        ("--mix null=-1", "not between"),
        ("--mix null=20;young=50", "needs commas between its kinds"),
        ("--mix null=20,5,young=50", "'5' has no kind before it, and a comma ends a weight"),
        ("--mix null=20%,young=50%", "the percentages come to 70, not 100"),
        ("--mix null=20%,young=0.8", "the percentages come to 20.8, not 100"),
        ("--mix null=60%,young=50%", "the percentages come to 110, not 100"),
        ("--mix null=0.0004,young=0.9996", "0.0004 would count as zero"),
        ("--work fast", "not a number"),
        ("--store-rate 0", "not between"),
        ("--trace nothing", "neither a file nor a shipped trace (h2, javac, lru-cache)"),
        ("--trace {folder}/cut.trace", "cut.trace"),
        ("--trace lru-cache,{folder}/lru-cache.trace", "both be called"),
    ],
)
def test_bad_input_is_refused(barrierbench, tmp_path, arguments, cause):
    (tmp_path / "cut.trace").write_bytes(LRU.read_bytes()[:100_000])
    shutil.copy(LRU, tmp_path)
    done = barrierbench.run(*arguments.format(folder=tmp_path).split())
    assert done.returncode == 2 and cause in done.stderr


def test_a_given_region_size_is_in_the_name_even_if_it_is_the_usual_one(barrierbench):
    call = "--trace h2 --barrier g1 --marking off --dry-run".split()
    assert "region-size" not in barrierbench.run(*call).stdout
    assert "/region-size:1M" in barrierbench.run(*call, "--region-size=1M").stdout
