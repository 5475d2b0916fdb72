"""What each counting scheme saves, and what it defers."""

import pytest
from exits import exits, unreached_exits

SCHEMES = """plain atomic cas biased elided deferred baker coalescing lxr ulterior weighted
buffered rust swift lean owned""".split()


def by_scheme(rows, column):
    return {row["barrier"][3:]: float(row[column]) for row in rows}


def test_coalescing_needs_no_atomics_on_two_threads(barrierbench, two_cpus):
    rows = barrierbench.rows(
        f"--barrier rc-coalescing --workload field,shared-object --threads 2 {two_cpus}"
    )
    assert [row["atomics_per_op"] for row in rows] == ["0", "0"]


@pytest.mark.parametrize("barrier", ["rc-biased", "rc-owned"])
def test_biased_counts_are_atomic_only_on_other_threads_objects(barrierbench, two_cpus, barrier):
    call = f"--barrier {barrier} --threads 2 {two_cpus} --workload"
    private = barrierbench.rows(f"{call} field,shared-card,tree --epoch 4096")
    assert [row["atomics_per_op"] for row in private] == ["0"] * 3
    shared = barrierbench.rows(f"{call} shared-object --shared-percent 0,10,100")
    # One of the two threads owns the shared objects; the other makes two updates a store.
    assert [float(row["atomics_per_op"]) - float(row["cas_retries_per_op"]) for row in shared] == (
        pytest.approx([0, 0.1, 1], abs=0.01)
    )


@pytest.mark.suite("exhaustive")
def test_a_table_that_changes_hands_leaks_nothing(barrierbench, two_cpus):
    rows = barrierbench.rows(f"--barrier g1,rc-* --workload passed-table --cycles none {two_cpus}")
    skipped = {row["barrier"] for row in rows if row["status"] == "skipped"}
    assert skipped == {"rc-plain", "rc-elided", "rc-deferred", "rc-baker"}
    for row in rows:
        if row["barrier"] not in skipped:
            assert float(row["objects_freed_per_op"]) == pytest.approx(1, abs=0.01)
            assert row["leaked_bytes_per_op"] in ("", "0")


def test_only_schemes_that_count_locals_write_while_walking_a_list(barrierbench):
    rows = barrierbench.rows("--barrier rc-* --workload list-walk --cycles none")
    updates = by_scheme(rows, "count_updates_per_op")
    assert list(updates) == SCHEMES
    assert [updates[name] for name in ("deferred", "coalescing", "lxr", "ulterior")] == [0] * 4
    assert [updates[name] for name in ("plain", "atomic", "cas", "biased", "swift")] == [2] * 5
    # A borrowed cursor is counted once for each kernel call, of 8,192 nodes.
    borrowing = [updates[name] for name in ("elided", "baker", "rust", "lean", "owned")]
    assert borrowing == pytest.approx([2 / 8192] * 5, rel=1e-4)


def test_coalescing_removes_over_99_percent_of_a_hot_slots_updates(barrierbench):
    rows = barrierbench.rows("--barrier rc-plain,rc-coalescing --workload hot-slot")
    assert by_scheme(rows, "count_updates_per_op") == {"plain": 2, "coalescing": 16 / 65536}


def test_moves_borrows_and_anchors_each_save_their_own_updates(barrierbench):
    rows = barrierbench.rows("--barrier rc-* --workload tree --epoch 4096 --cycles none")
    # An update of the tree makes 15 stores. It moves the new root into the global, borrows 7
    # siblings, and has 9 locals that an anchor keeps: the old path, and a copy of the new root.
    pairs = {name: 15 * rate / 2 for name, rate in by_scheme(rows, "count_updates_per_op").items()}
    expected = {"atomic": 1, "cas": 1, "biased": 1, "elided": 1 + 7, "baker": 1 + 7 + 9}
    expected |= {"swift": 1, "rust": 1 + 7, "lean": 1 + 7, "owned": 1 + 7}
    saved = {name: pairs["plain"] - pairs[name] for name in expected}
    assert saved == pytest.approx(expected, abs=0.01)


def test_no_anchor_dies_within_its_scope(barrierbench):
    elided, baker = barrierbench.rows("--barrier rc-elided,rc-baker --workload lru-cache")
    # The cache is mutable, so nothing in it is anchored, and a zero has no local to look for.
    assert exits(baker) == exits(elided)
    assert baker["count_updates_per_op"] == elided["count_updates_per_op"]


def test_the_atomic_barriers_are_credited_to_no_runtime(barrierbench):
    summaries = {row["name"]: row["summary"] for row in barrierbench.table("list")}
    for name in ("rc-atomic", "rc-cas"):
        assert "Swift" not in summaries[name] and "Rust" not in summaries[name]


def test_rust_and_swift_need_two_atomics_for_a_copied_reference(barrierbench):
    rows = barrierbench.rows("--barrier rc-rust,rc-swift,rc-lean --workload field")
    assert by_scheme(rows, "count_updates_per_op") == {"rust": 2, "swift": 2, "lean": 2}
    assert by_scheme(rows, "atomics_per_op") == {"rust": 2, "swift": 2, "lean": 0}


def test_lean_shares_an_object_when_a_shared_one_comes_to_hold_it(barrierbench, two_cpus):
    alone, together = barrierbench.rows(
        f"--barrier rc-lean --workload tree --threads 1,2 --epoch 4096 {two_cpus}"
    )
    assert alone["atomics_per_op"] == "0" and "object-shared" not in alone["exits"]
    # Of an update's 15 stores, one goes to the global. Its walk stops after the 8 new nodes.
    assert exits(together)["shared-holder"] == pytest.approx(1 / 15, abs=1e-3)
    assert exits(together)["object-shared"] == pytest.approx(8 / 15, abs=1e-3)


def test_lxr_records_nothing_for_an_object_that_dies_young(barrierbench):
    (row,) = barrierbench.rows("--barrier rc-lxr --workload tree --epoch 16384")
    assert float(row["objects_freed_per_op"]) == pytest.approx(8 / 15, abs=1e-3)
    # Only the global is logged, once an epoch. A log of the 8,738 new objects would fill buffers.
    assert set(exits(row)) == {"logged-or-young", "first-write"}
    assert exits(row)["first-write"] == pytest.approx(1 / 16384, rel=0.01)


def test_only_exact_counts_append_in_place(barrierbench):
    rows = barrierbench.rows("--barrier none,rc-* --workload append --epoch 2048 --cycles none")
    in_place = {row["barrier"][3:] for row in rows if "append-in-place" in row["exits"]}
    assert in_place == {
        "plain",
        "atomic",
        "cas",
        "biased",
        "elided",
        "baker",
        "weighted",
        "buffered",
        "rust",
        "swift",
        "lean",
        "owned",
    }


def test_promptness_and_leaks_show(barrierbench):
    rows = barrierbench.rows(
        "--barrier rc-plain,rc-deferred --workload cycles --cycles none,trace,trial --epoch 4096"
    )
    assert len(rows) == 12
    epoch_bytes = 4096 * 64
    for row in rows:
        freed, peak = float(row["objects_freed_per_op"]), int(row["peak_unreclaimed_bytes"])
        assert float(row["longest_pause_ns"]) >= 0
        if (row["back_references"], row["cycle_collector"]) == ("strong", "none"):
            assert freed == 0 and peak > 20 * epoch_bytes
            assert float(row["leaked_bytes_per_op"]) == pytest.approx(0.74 * 64, rel=0.02)
            continue
        assert row["leaked_bytes_per_op"] == "0"
        assert freed == pytest.approx(0.74, abs=0.01)
        if (row["back_references"], row["barrier"]) == ("weak", "rc-plain"):
            assert peak == 0
        else:
            assert epoch_bytes / 2 < peak < 4 * epoch_bytes


def test_concurrent_cycle_collection_frees_rings_beside_the_mutator(barrierbench, two_cpus):
    rows = barrierbench.rows(
        "--barrier rc-plain,rc-coalescing --workload cycles --back-references strong "
        f"--cycles concurrent --epoch 16384 {two_cpus}"
    )
    plain, coalescing = rows
    assert plain["status"] == "skipped" and "sliding views" in plain["reason"]
    assert coalescing["collector"] == "concurrent"
    assert float(coalescing["objects_freed_per_op"]) == pytest.approx(0.74, abs=0.01)
    assert coalescing["leaked_bytes_per_op"] == "0"
    # To count the rings that die young would take 0.83 updates an operation.
    assert float(coalescing["count_updates_per_op"]) < 0.1


def test_a_workload_that_allocates_nothing_has_no_unreclaimed_figure(barrierbench):
    (row,) = barrierbench.rows("--barrier rc-deferred --workload field")
    assert (row["objects_freed_per_op"], row["peak_unreclaimed_bytes"]) == ("0", "")


def test_a_lagging_collector_does_not_change_the_counts(barrierbench, two_cpus):
    rows = barrierbench.rows(
        f"--barrier rc-coalescing --workload tree --collector paused,concurrent {two_cpus}"
    )
    # An update of the tree makes 15 stores, and replaces 8 nodes.
    for row in rows:
        assert float(row["objects_freed_per_op"]) == pytest.approx(8 / 15, abs=1e-3)
        assert float(row["baseline_collector_ns_per_op"]) > 0


# Code that these share with other barriers, and that they cannot run. Their queue sets have no
# filter and no assist, and rc-buffered's decrement is a constant "not the last".
NO_FILTER_OR_ASSIST = {"buffer-filtered", "buffer-assisted"}
NOT_THEIRS = {
    "deferred": NO_FILTER_OR_ASSIST,
    "coalescing": NO_FILTER_OR_ASSIST,
    "lxr": NO_FILTER_OR_ASSIST,
    "buffered": {"old-zero"},
    # An object is disowned at most once, which is before the counting starts. See
    # prompt_freeing_test.c for that path.
    "owned": {"disowned"},
}


@pytest.mark.suite("exhaustive")
def test_some_workload_reaches_each_exit(barrierbench, two_cpus):
    selections = [
        "--barrier rc-* --workload mixed,arraycopy,list-walk,tree --copy-length 64",
        "--barrier rc-* --workload cycles --back-references strong --cycles trial",
        f"--barrier rc-biased,rc-lean,rc-owned --workload passed-table {two_cpus}",
        f"--barrier rc-coalescing --workload cycles --cycles concurrent {two_cpus}",
        # Enough first writes to fill a buffer.
        "--barrier rc-lxr --workload field --working-set 1M",
    ]
    rows = [row for each in selections for row in barrierbench.rows(f"{each} --epoch 16384")]
    unreached = {name: unreached_exits(f"rc-{name}", rows) for name in SCHEMES}
    assert {name: left for name, left in unreached.items() if left} == NOT_THEIRS
