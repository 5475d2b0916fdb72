"""The breakdown by cause: its arithmetic on made-up rows, and what the reruns really change."""

import math
import os
import re

import pytest
from plug_in_builds import YOUNG_CARD, compiled, edited

from barrierbench.explain.analysis import Explanation
from barrierbench.explain.causes import CAUSES, break_down, changed_exits, exits_of, rows_by_role
from barrierbench.explain.columns import cause_cells
from barrierbench.explain.text import cause_lines
from barrierbench.tuning.checks import planted_causes

pytestmark = pytest.mark.plain_build


def row(roles, overhead, width=0.3, **others):
    cells = dict(roles=roles, status="ok", reason="", caution="", collector="paused")
    cells |= dict(overhead_cycles=overhead, overhead_cycles_high=overhead + width)
    cells |= dict(baseline_cycles_per_op=2, exits="fast=0.9 slow=0.1", slow_path_per_op=0.1)
    return {key: str(value) for key, value in (cells | others).items()}


def with_the_rest_skipped(*rows, **others):
    absent = [cause for cause in CAUSES if f"without:{cause}" not in rows_by_role(rows)]
    skipped = (row(f"without:{cause}", 0, status="skipped", reason="none") for cause in absent)
    return [each | others for each in (*rows, *skipped)]


def test_causes_and_remainder_add_up_and_a_shared_control_counts_twice():
    reruns = with_the_rest_skipped(
        row("untreated with:fence with:branches", 30),
        row("without:fence", 12, width=0.4),
        row("without:branches", 25, width=0, status="noisy"),
    )
    cells = cause_cells(Explanation(breakdown=break_down(reruns)), row("", 31, width=0))
    assert [cells[f"cause_fence_cycles{end}"] for end in ("", "_low", "_high")] == [
        "18",
        "17.5",
        "18.5",
    ]
    assert (cells["cause_branches_cycles"], cells["cause_remainder_cycles"]) == ("5", "8")
    assert float(cells["cause_remainder_cycles_high"]) == pytest.approx(8 + math.hypot(0.6, 0.4, 1))
    statuses = [cells[f"cause_{cause}_status"] for cause in ("fence", "branches", "remainder")]
    assert statuses == ["ok", "noisy", "noisy"]
    assert cells["cause_sharing_cycles"] == cells["cause_fence_counted_stall_cycles"] == ""
    assert "no sharing: none" in cells["cause_notes"]


@pytest.mark.parametrize(
    "cause, changes, reason",
    [
        ("fence", dict(status="failed", reason="crashed"), "the rerun failed: crashed"),
        ("fence", dict(overhead_cycles_high="", reason="no figure: busy"), "has no figure"),
        ("sharing", dict(exits="fast=0.95 slow=0.05"), "changed 5% of the barrier's exits"),
        ("branches", dict(baseline_cycles_per_op=3), "from 2.0 to 3.0"),
        ("side_table", dict(overhead_cycles=12, overhead_cycles_high=12.3), "added 3.0 cycles"),
        ("slow_path", dict(slow_path_per_op=0.05), "needs its calls"),
    ],
)
def test_an_experiment_that_went_wrong_gives_no_figure(cause, changes, reason):
    reruns = with_the_rest_skipped(row(f"with:{cause}", 9), row(f"without:{cause}", 4, **changes))
    found = break_down(reruns)
    assert not found.amounts and reason in found.gaps[cause]


def test_counted_stalls_stand_beside_their_cause():
    def counted(stalls, locks):
        cells = dict(stall_cycles_per_op=stalls, baseline_stall_cycles_per_op=0.5)
        return cells | dict(locked_operations_per_op=locks, baseline_locked_operations_per_op=0)

    control = row("with:fence", 20, **counted(16, 1))
    found = break_down(with_the_rest_skipped(control, row("without:fence", 2, **counted(1, 0))))
    cells = cause_cells(Explanation(breakdown=found), control)
    assert cells["cause_fence_counted_stall_cycles"] == "15"
    assert cells["cause_remainder_counted_stall_cycles"] == "0.5"
    text = "\n".join(cause_lines(control, found))
    assert "counted: +15.00 stall cycles, +1.00 locked operations" in text


@pytest.mark.parametrize(
    "fence, branches, verdicts",
    [(19, 0.5, ["met", "met"]), (10, 9, ["missed", "missed"]), (24, 0, ["undecided", "met"])],
)
def test_tuning_holds_each_cause_to_what_was_planted(fence, branches, verdicts):
    reruns = with_the_rest_skipped(
        row("with:plant", 23),
        row("without:plant", 3),
        row("with:fence with:branches", 23),
        row("without:fence", 23 - fence),
        row("without:branches", 23 - branches),
        plant="fence",
        planted_cause="fence",
        workload="mixed",
    )
    assert [check.verdict for check in planted_causes(reruns)] == verdicts


def explained(barrierbench, line):
    absent = dict.fromkeys(("VALGRIND", "LLVM_MCA", "OBJDUMP"), "/absent")
    return barrierbench.rows(f"explain {line}", env=os.environ | absent)


def measured_causes(result):
    """A busy machine may leave a cause with no figure, but no cause is empty with no reason."""
    empty = {cause for cause in CAUSES if not result[f"cause_{cause}_cycles"]}
    assert all(f"no {cause}: " in result["cause_notes"] for cause in empty)
    by_chance = "no {}: (the rerun has|taking it away added|the new order)"
    notes = result["cause_notes"]
    return set(CAUSES) - {each for each in empty if not re.search(by_chance.format(each), notes)}


def test_each_case_gets_the_causes_that_it_can_have(barrierbench, tmp_path):
    slices = tmp_path / "slices.csv"
    card, g1 = explained(barrierbench, f"--barrier card,g1-post --workload mixed --slices {slices}")
    assert measured_causes(card) == set()
    assert card["cause_remainder_cycles"] == card["overhead_cycles"]
    assert measured_causes(g1) == {"fence", "branches", "slow_path"}
    parts = (float(g1[f"cause_{cause}_cycles"] or 0) for cause in (*CAUSES, "remainder"))
    assert sum(parts) == pytest.approx(float(g1["overhead_cycles"]), abs=1e-6)
    assert g1["cause_source"] == "derived from experiments"
    assert "card/asm/mixed" in slices.read_text()


def reruns_of(barrierbench, line):
    (case,) = barrierbench.table(*line.split(), "--dry-run")
    name = f"{case['name']}/threads:{case['threads']}"
    return rows_by_role(barrierbench.rows(f"rerun {line} --replayed-case={name}"))


def test_only_the_slow_path_rerun_takes_other_paths(barrierbench):
    reruns = reruns_of(
        barrierbench, "--barrier g1 --marking on --workload random --working-set 256K"
    )
    usual = reruns["untreated"]
    assert exits_of(usual)["card-queued"] > 0 < exits_of(usual)["buffer-handed-over"]
    for role in "without:branches", "with:side_table", "without:side_table":
        assert exits_of(reruns[role])["card-queued"] == exits_of(usual)["card-queued"]
        assert changed_exits(usual, reruns[role]) < 0.001
    left = exits_of(reruns["without:slow_path"])
    assert set(left) == {"old-logged", "already-dirty", "buffer-filtered"}


@pytest.mark.suite("exhaustive")
def test_locks_come_off_only_once_nothing_is_shared(barrierbench, two_cpus):
    reruns = reruns_of(barrierbench, f"--barrier rc-atomic --workload shared-object {two_cpus}")
    assert reruns["with:fence"] is reruns["without:sharing"]
    assert reruns["without:fence"]["status"] in ("ok", "noisy")
    assert reruns["with:sharing"]["exits"] == reruns["without:sharing"]["exits"]
    line = f"--barrier rc-atomic --trace lru-cache --threads 2 {two_cpus} --dry-run"
    assert "atomics must stay" in reruns_of(barrierbench, line)["without:fence"]["reason"]


# A fence that stops the process once it has been patched, and a counter that all threads share.
WARY = r"""
    static unsigned stores;
    unsigned code;
    __atomic_store_n(&stores, __atomic_load_n(&stores, __ATOMIC_RELAXED) + 1, __ATOMIC_RELAXED);
#ifdef __x86_64__
    __asm__ volatile("1: mfence; movzwl 1b(%%rip), %0" : "=r"(code));
    if (code != 0xae0f) __builtin_trap();
#else
    __asm__ volatile("1: dmb ish; ldr %w0, 1b" : "=r"(code));
    if (code != 0xd5033bbf) __builtin_trap();
#endif
    bb_store(context, write);
"""


@pytest.mark.suite("exhaustive")
def test_a_plug_in_is_patched_and_its_statics_are_noticed(barrierbench, tmp_path, two_cpus):
    source = edited(YOUNG_CARD, ("    bb_store(context, write);\n", WARY))
    plug_in = compiled(barrierbench, tmp_path / "wary.so", source, "-DBB_ONLY_COMMON_KERNELS=1")
    line = f"--load {plug_in} --workload mixed --threads 1,2 {two_cpus}"
    alone, together = explained(barrierbench, line)
    assert measured_causes(alone) == {"branches"}
    assert "no fence: the rerun failed: crashed" in alone["cause_notes"]
    assert "no sharing: it writes to static variables" in together["cause_notes"]


@pytest.mark.suite("exhaustive")
def test_tuning_reruns_every_plant(barrierbench):
    checks = barrierbench.rows("tuning --part causes")
    first = {check["case"]: check["against"] for check in reversed(checks)}
    assert len(first) == 7 and set(first.values()) == set(CAUSES)
    assert any(check["against"] != first[check["case"]] for check in checks)
