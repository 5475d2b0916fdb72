"""Which rows a selection gives, and what is in them."""

import os
import platform

import pytest

FIXED_COLUMNS = """schema_version host cpu_model compiler seed barrier impl workload threads
    working_set_bytes marking oops epoch_ops collector placement status reason ns_per_op
    baseline_ns_per_op overhead_ns overhead_ns_low overhead_ns_high collector_ns_per_op
    cycles_per_op overhead_cycles cycles_source slow_path_per_op atomics_per_op fences_per_op
    count_updates_per_op exits page_faults counter_events""".split()
METRICS = """instructions l1d_misses l2_misses llc_misses branch_misses stall_cycles
    store_stall_cycles""".split()
HARDWARE_COLUMNS = [f"{side}{metric}_per_op" for metric in METRICS for side in ("", "baseline_")]
MEASURED = ("ok", "noisy")


@pytest.mark.suite("exhaustive")
def test_every_barrier_runs_every_workload_or_says_why_not(barrierbench, two_cpus):
    rows = barrierbench.rows(
        f"--barrier all --workload all --working-set 64K --epoch 2048 --copy-length 16 {two_cpus}",
        timeout=600,
    )
    pairs = {(row["barrier"], row["workload"]) for row in rows}
    assert len(pairs) == len(barrierbench.names("barrier")) * len(barrierbench.names("workload"))
    assert set(FIXED_COLUMNS + HARDWARE_COLUMNS) <= set(rows[0])
    for row in rows:
        if row["status"] == "skipped":
            assert row["reason"].startswith(("unsound", "meaningless")), row
            assert row["ns_per_op"] == row["atomics_per_op"] == row["exits"] == ""
            continue
        assert row["status"] in MEASURED and bool(row["reason"]) == (row["status"] == "noisy")
        total, baseline = float(row["ns_per_op"]), float(row["baseline_ns_per_op"])
        assert float(row["overhead_ns"]) == pytest.approx(total - baseline, abs=1e-4)
        build = "_c" if row["barrier"] == "ocaml" else "_asm"
        assert row["kernel"].removesuffix("_lse").endswith(build) and row["kernel_copies"] == "16"
        assert float(row["overhead_ns_low"]) < float(row["overhead_ns_high"])


def test_plain_counts_are_skipped_only_where_threads_share_objects(barrierbench, two_cpus):
    rows = barrierbench.rows(f"--barrier rc-plain --workload shared-* --threads 1,2 {two_cpus}")
    skipped = [(row["workload"], row["threads"]) for row in rows if row["status"] == "skipped"]
    assert skipped == [("shared-object", "2")]


def test_a_counting_barriers_program_gives_its_layout_apart(barrierbench):
    selection = "--barrier card,rc-plain --workload field,tree --epoch 4096 --time 5ms"
    rows = barrierbench.table(*selection.split())
    (split,) = [row for row in rows if row["layout_ns"] or row["barrier_only_ns"]]
    assert (split["barrier"], split["workload"]) == ("rc-plain", "tree")
    parts = float(split["barrier_only_ns"]) + float(split["layout_ns"])
    assert parts == pytest.approx(float(split["overhead_ns"]), abs=1e-4)


def test_more_threads_than_cpus_is_a_skipped_row(barrierbench):
    cpu = min(os.sched_getaffinity(0))
    one, two = barrierbench.rows(
        "--barrier card --workload field --threads 1,2",
        preexec_fn=lambda: os.sched_setaffinity(0, {cpu}),
    )
    assert one["status"] in MEASURED and one["cpus"] == str(cpu)
    assert (two["status"], two["reason"]) == ("skipped", "needs 2 CPUs, but 1 is allowed")


def test_an_option_that_means_nothing_does_not_multiply_cases(barrierbench):
    rows = barrierbench.rows(
        "--dry-run --barrier none,card,satb,zgc --workload field --marking off,on "
        "--card-size 256,512 --satb-buffer 8,16 --oops wide,narrow"
    )
    barriers = [row["barrier"] for row in rows]
    assert [barriers.count(name) for name in ("none", "card", "satb", "zgc")] == [2, 4, 6, 1]
    assert {row["marking"] for row in rows if row["barrier"] == "card"} == {""}


def test_a_form_that_does_not_exist_is_skipped_not_substituted(barrierbench):
    (row,) = barrierbench.rows("--barrier zgc --workload field --oops narrow")
    assert (row["oops"], row["status"]) == ("narrow", "skipped")


def test_c_and_assembly_meet_one_baseline_unless_the_two_differ(barrierbench):
    rows = barrierbench.rows("--barrier none --workload field --impl c,asm")
    builds = ("asm", "asm") if platform.machine() == "x86_64" else ("c", "asm")
    assert [row["kernel"] for row in rows] == [f"bb_kernel_none_field_{each}" for each in builds]


def test_collector_time_is_filled_either_way(barrierbench, two_cpus):
    rows = barrierbench.rows(
        "--barrier none,g1,g1-jep522,zgc,field-log --workload field --marking on --collector "
        f"paused,concurrent {two_cpus}"
    )
    assert rows[0]["collector_ns_per_op"] == rows[0]["collector"] == ""
    assert {row["baseline_collector_ns_per_op"] for row in rows} == {""}
    assert [row["collector"] for row in rows[1:]] == ["paused", "concurrent"] * 4
    assert all(float(row["collector_ns_per_op"]) > 0 for row in rows[1:])
    assert [len(row["cpus"].split()) for row in rows[1:3]] == [1, 2]


def test_what_was_not_counted_is_empty(barrierbench):
    (row,) = barrierbench.rows("--barrier card --workload field --counters off")
    assert {row[column] for column in HARDWARE_COLUMNS + ["page_faults"]} == {""}
    assert "counters are off" in row["counter_events"]
    assert row["cycles_source"] == "calibrated"


def test_missing_counters_get_one_line_and_fail_only_if_required(barrierbench):
    facts = {row["key"]: row["value"] for row in barrierbench.table("doctor")}
    missing = facts["hardware_counters"].startswith("none")
    call = "--barrier none --workload field --time 1ms --counters".split()
    automatic = barrierbench.run(*call, "auto")
    assert automatic.returncode == 0
    assert (
        automatic.stderr.count("no hardware counters")
        == len(automatic.stderr.splitlines())
        == missing
    )
    assert barrierbench.run(*call, "require").returncode == missing
    (row,) = barrierbench.rows("--barrier none --workload field")
    assert row["page_faults"].isdigit()


def test_doctor_watches_the_core_for_the_given_time(barrierbench):
    facts = {row["key"]: row["value"] for row in barrierbench.table("doctor", "--time=20ms")}
    assert "of the last 0.02 s" in facts["quiet_core"]
    assert barrierbench.run("doctor", "--self-check", "--time=1s").returncode == 2


def test_an_event_becomes_a_column(barrierbench):
    (row,) = barrierbench.rows("--barrier rc-atomic --workload field --events perf::TASK-CLOCK")
    counted = "perf::TASK-CLOCK=perf::TASK-CLOCK" in row["counter_events"]
    assert counted or "perf::TASK-CLOCK: " in row["counter_events"]
    assert (
        bool(row["perf::TASK-CLOCK_per_op"])
        == bool(row["baseline_perf::TASK-CLOCK_per_op"])
        == counted
    )


def test_values_are_read_as_people_type_them(barrierbench):
    clean = barrierbench.rows(
        "--dry-run --barrier card,card-cond --workload field --working-set 1536K --epoch 65536"
    )
    typed = barrierbench.table(
        "RUN",
        "--dry-run",
        "--barrier= Card, CARD-COND,,card",
        "--workload",
        "Field",
        "--working-set",
        "1.5 MiB",
        "--epoch=64k",
        "--time",
        "300 ms",
    )
    for row in typed + clean:
        del row["started"], row["command"]
    assert typed == clean and clean[0]["working_set_bytes"] == "1572864"


def test_the_default_run_covers_the_three_families_on_their_assembly(barrierbench):
    rows = barrierbench.table("--dry-run")
    stores = """field null same-region young old-to-young mixed random hot-slot array shared-card
        shared-object""".split()
    pairs = {(row["barrier"], row["workload"]) for row in rows}
    for barrier in "none satb card card-cond rc-plain rc-atomic".split():
        assert {(barrier, workload) for workload in stores} <= pairs
    assert {row["impl"] for row in rows} == {"asm"}


def test_everything_printed_fits_100_columns(barrierbench, two_cpus):
    calls = [
        "--help",
        "list",
        "doctor",
        "bulk --time 1ms --benchmark_filter=range",
        "verify --barrier g1-post-branchless --time 1ms",
        f"atomics --time 1ms --benchmark_filter=exchange.*(private|shared)|core {two_cpus}",
        "--barrier g1-jep522,rc-* --workload shared-object --impl c,asm --satb-buffer 64 "
        f"--card-size 1K --time 1ms {two_cpus}",
    ]
    for call in calls:
        done = barrierbench.run(*call.split())
        assert done.returncode == 0 and done.stdout, done.stderr
        assert [line for line in done.stdout.splitlines() if len(line) > 100] == []


def test_atomics_covers_each_operation_in_each_setting(barrierbench):
    plan = barrierbench.table("atomics", "--dry-run")
    operations = {row["operation"] for row in plan} - {"core-to-core"}
    assert len(operations) >= 9
    assert sum(row["operation"] != "core-to-core" for row in plan) == len(operations) * 4 * 2
    rows = barrierbench.rows(
        "atomics --benchmark_filter=latency/private|release-store/latency/behind"
    )
    assert len(rows) == len(operations) + 1
    assert all(row["overhead_ns"] or "no LSE" in row["reason"] for row in rows)


def test_bulk_gives_each_routine_as_a_ratio_to_its_reference(barrierbench):
    rows = barrierbench.rows("bulk")
    assert {row["routine"] for row in rows} == {
        "card-scan",
        "satb-range",
        "satb-drain",
        "enqueue",
        "enqueue-all",
    }
    for row in rows:
        if "no AVX2" not in row["reason"]:
            ratio = float(row["baseline_ns_per_op"]) / float(row["ns_per_op"])
            assert float(row["speedup"]) == pytest.approx(ratio, rel=1e-3)


def test_neither_moving_a_kernel_nor_scalar_code_changes_its_exits(barrierbench):
    rows = barrierbench.rows(
        "--barrier g1-jep522 --workload arraycopy --copy-length 64 --marking on "
        "--code-offset 0,4080 --bulk scalar,vector"
    )
    rows = [row for row in rows if "no AVX2" not in row["reason"]]
    assert {row["code_offset_bytes"] for row in rows} == {"0", "4080"}
    assert {row["status"] for row in rows} <= set(MEASURED)
    assert len({row["exits"] for row in rows}) == 1


@pytest.mark.parametrize(
    "selection, idle",
    [
        ("--barrier card --satb-buffer 64,128 --cycles trace", ["--satb-buffer", "--cycles"]),
        ("--barrier satb --marking off --satb-buffer 64", ["--satb-buffer"]),
        ("--barrier card,satb --satb-buffer 64 --card-size 256", []),
        ("--barrier card --copy-length 8", ["--copy-length"]),
    ],
)
def test_an_option_that_applies_to_no_case_is_named(barrierbench, selection, idle):
    done = barrierbench.run(*selection.split(), "--workload=field", "--dry-run", "--counters=off")
    assert done.returncode == 0
    assert [line.split()[1] for line in done.stderr.splitlines() if "no effect" in line] == idle
