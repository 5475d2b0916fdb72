"""Each row shows the path that its workload is named for, and no path goes unshown."""

import pytest
from exits import declared_exits, exits, named_exits, sources, unreached_exits, workload_exits

TRACING = sorted(name for name in declared_exits() if not name.startswith("rc-"))

# Every queue has the same slow path, but not every queue set is given a filter or an assist.
NOT_CONFIGURED = {
    "g1-post": {"buffer-filtered"},
    "boundary": {"buffer-filtered"},
    "object-log": {"buffer-filtered", "buffer-assisted"},
    "field-log": {"buffer-filtered", "buffer-assisted"},
    "jsc": {"buffer-filtered", "buffer-assisted"},
    "zgc": {"object-copied"},  # it has no relocator
    # It pushes an object once a marking, and a slot once a pause: too few to exhaust the buffers.
    "ocaml": {"buffer-filtered", "buffer-assisted"},
}
# `random` reaches this when a concurrent collector falls behind, which no test can rely on. With a
# paused collector it would take eight million dirty cards.
LEFT_TO_CHANCE = {"g1-post": {"buffer-assisted"}}


@pytest.fixture(scope="module")
def tracing_rows(barrierbench):
    satb = "--barrier satb*,g1,g1-jep522,shenandoah* --marking on"
    selections = [
        f"--barrier {','.join(TRACING)} --workload mixed,arraycopy,young-copy --copy-length 64",
        "--barrier zgc,zgc-full --workload cas",
        # Only a compiler knows of a literal null.
        "--barrier card*,g1*,shenandoah-gen,dotnet*,v8,jsc --trace lru-cache --marking off "
        "--collector paused",
        # Enough first writes to fill a buffer.
        "--barrier g1-post,*-log --workload field --working-set 1M",
        # The filter drops young objects.
        f"{satb} --workload old-to-young",
        # More buffers in one epoch than a queue set may have.
        f"{satb} --workload field --satb-buffer 1 --epoch 1M",
        "--barrier boundary --workload old-to-young --epoch 9M",
        "--barrier dotnet*,go,ocaml,v8,jsc --workload field,old-to-young --working-set 1M",
        "--barrier shenandoah*,zgc-full --workload list-walk,lru-cache,arraycopy --copy-length 64 "
        "--option relocate-every=2",
    ]
    return [row for selection in selections for row in barrierbench.rows(selection)]


@pytest.mark.parametrize("barrier", TRACING)
@pytest.mark.suite("exhaustive")
def test_some_workload_reaches_each_exit(barrier, tracing_rows):
    excused = NOT_CONFIGURED.get(barrier, set()) | LEFT_TO_CHANCE.get(barrier, set())
    assert unreached_exits(barrier, tracing_rows) == excused


@pytest.mark.suite("exhaustive")
def test_an_exit_that_no_row_shows_is_noticed(tracing_rows):
    rows = [row for row in tracing_rows if row["workload"] != "young-copy"]
    assert unreached_exits("g1", rows) == {"young-card in a copy"}
    rows = [row for row in tracing_rows if row["copy_length"]]
    assert unreached_exits("card-cond", rows) == {"already-dirty", "card-marked", "literal-null"}


@pytest.mark.parametrize("barrier", ["dotnet", "dotnet-byte", "v8", "jsc"])
@pytest.mark.suite("exhaustive")
def test_a_literal_null_has_no_barrier(barrier, tracing_rows):
    assert any("literal-null" in exits(row) for row in tracing_rows if row["barrier"] == barrier)


def test_the_search_of_the_source_finds_every_barrier_and_exit(barrierbench):
    assert set(declared_exits()) == set(barrierbench.names("barrier"))
    written = set().union(*(named_exits(file.read_text()) for file in sources("*.[ch]")))
    found = {name for declared in declared_exits().values() for name, _ in declared}
    assert found | workload_exits() == written


@pytest.mark.parametrize("oops", ["wide", "narrow"])
def test_g1_post_leaves_by_each_of_its_filters(barrierbench, oops):
    rows = barrierbench.rows(
        f"--barrier g1-post --workload null,same-region,young,field,mixed --oops {oops}"
    )
    null, same_region, young, field, mixed = rows
    # The region test comes first, and null is in no region.
    assert exits(null) == {"new-null": 1}
    assert exits(same_region) == {"same-region": 1}
    assert exits(young) == {"young-card": 1}
    assert [row["fences_per_op"] for row in (null, same_region, young)] == ["0"] * 3
    assert float(field["fences_per_op"]) == pytest.approx(1, abs=1e-4)
    assert exits(field)["already-dirty"] + exits(field)["card-queued"] == pytest.approx(1)
    for name in ("new-null", "same-region", "young-card"):
        assert exits(mixed)[name] == pytest.approx(0.2, abs=0.01)


def test_satb_logs_only_while_marking_and_only_non_null(barrierbench):
    field_off, field_on, null_off, null_on = barrierbench.rows(
        "--barrier satb --workload field,null"
    )
    assert exits(field_off) == exits(null_off) == {"marking-off": 1}
    assert exits(null_on) == {"old-null": 1}
    assert exits(field_on)["old-logged"] == 1
    assert field_off["slow_path_per_op"] == "0"
    assert float(field_on["slow_path_per_op"]) == pytest.approx(1 / 1024, rel=0.02)


@pytest.mark.parametrize("collector", ["paused", "concurrent"])
def test_satb_old_only_passes_over_young_holders_once_they_are_scanned(
    barrierbench, two_cpus, collector
):
    young, field = barrierbench.rows(
        f"--barrier satb-old-only --workload young,field --marking on --collector {collector} "
        f"--epoch 1048576 {two_cpus}"
    )
    young, field = (young, field) if young["workload"] == "young" else (field, young)
    assert exits(young)["young-source"] > 0
    assert "young-source" not in exits(field)


def test_the_satb_buffer_size_sets_the_slow_path_rate(barrierbench):
    rows = barrierbench.rows(
        "--barrier satb,satb-jdk8 --workload field --marking on --satb-buffer 16,256"
    )
    assert len(rows) == 4
    for row in rows:
        expected = 1 / int(row["satb_buffer_entries"])
        assert float(row["slow_path_per_op"]) == pytest.approx(expected, rel=0.02)


def test_each_epoch_rearms_the_barrier(barrierbench):
    rows = barrierbench.rows(
        "--barrier card-cond,object-log,zgc --workload hot-slot --epoch 64,4096"
    )
    first_writes = {
        "card-cond": ("card-marked", 1),
        "object-log": ("first-write", 8),
        "zgc": ("first-write", 8),
    }
    assert len(rows) == 6
    for row in rows:
        name, count = first_writes[row["barrier"]]
        assert exits(row)[name] == pytest.approx(count / int(row["epoch_ops"]), rel=1e-4)


def test_zgc_passes_over_the_raw_nulls_of_fresh_objects(barrierbench):
    (row,) = barrierbench.rows("--barrier zgc --workload tree")
    # The only slot that is not fresh is the global that holds the root.
    assert exits(row)["first-write"] == pytest.approx(1 / int(row["epoch_ops"]), rel=0.01)
    assert row["slow_path_per_op"] == "0"


def test_zgc_buffers_young_slots_but_does_not_remember_them(barrierbench):
    old, young = barrierbench.rows("--barrier zgc --workload null,young --epoch 4096")
    assert exits(young)["first-write"] == exits(old)["first-write"] > 0
    # Remembering a slot is one atomic, and marking its old value another. `null` has no old values,
    # and the slots of `young` share theirs eight to one.
    for row, least, most in (old, 1, 1), (young, 0.01, 0.25):
        flushed = exits(row)["buffer-flushed"] * 32
        assert least <= round(float(row["atomics_per_op"]) / flushed, 3) <= most


def test_dotnet_calls_its_helper_for_every_store_and_only_bit_cards_need_an_atomic(barrierbench):
    bit, byte = barrierbench.rows(
        "--barrier dotnet,dotnet-byte --workload old-to-young --marking off --working-set 1M"
    )
    assert bit["slow_path_per_op"] == byte["slow_path_per_op"] == "1"
    assert float(bit["atomics_per_op"]) == pytest.approx(exits(bit)["card-marked"])
    assert byte["atomics_per_op"] == "0"
    assert exits(bit)["card-marked"] == pytest.approx(8 * exits(byte)["card-marked"], rel=0.02)


def test_v8_calls_for_every_old_to_young_store_and_for_every_store_while_marking(barrierbench):
    field_off, field_on, young_value, _ = barrierbench.rows(
        "--barrier v8 --workload field,old-to-young"
    )
    assert exits(field_off) == {"old-value": 1}
    assert exits(field_on)["already-marked"] + exits(field_on)["new-marked"] == pytest.approx(1)
    assert exits(young_value) == {"slot-recorded": 1}
    assert young_value["slow_path_per_op"] == "1"


def test_jsc_fences_every_store_while_marking_and_none_otherwise(barrierbench):
    rows = barrierbench.rows("--barrier jsc --workload field,young")
    assert [(row["marking"], row["fences_per_op"]) for row in rows] == 2 * [
        ("off", "0"),
        ("on", "1"),
    ]


def test_a_load_heals_each_slot_once_a_relocation(barrierbench):
    selection = "--barrier shenandoah,zgc-full --workload list-walk --marking off"
    for row in barrierbench.rows(selection):
        assert "load-healed" not in exits(row)
    for row in barrierbench.rows(f"{selection} --option relocate-every=2"):
        # Each node of the list is copied once, and its one slot healed once.
        assert 0 < exits(row)["load-healed"] < 0.01
        assert exits(row)["object-copied"] == pytest.approx(exits(row)["load-healed"], rel=0.05)


def test_loaded_operands_add_two_load_barriers_to_the_same_stores(barrierbench):
    rows = barrierbench.rows(
        "--barrier card,shenandoah,zgc-full --workload old-to-young --marking on "
        "--operands given,loaded"
    )
    assert [row["operands"] for row in rows] == ["", *2 * ["given", "loaded"]]
    for given, loaded, name in (*rows[1:3], "none-forwarded"), (*rows[3:], "load-good"):
        assert exits(loaded) == pytest.approx(exits(given) | {name: 2}, abs=1e-3)


def test_the_card_size_reaches_the_code(barrierbench):
    rows = barrierbench.rows(
        "--barrier card-cond --workload field --card-size 128,512,1K --working-set 18K"
    )
    assert [round(exits(row)["card-marked"] * 65536) for row in rows] == [64, 16, 8]


def test_counting_barriers_count_two_updates_a_store(barrierbench):
    plain, atomic = barrierbench.rows("--barrier rc-plain,rc-atomic --workload field")
    assert (plain["count_updates_per_op"], plain["atomics_per_op"]) == ("2", "0")
    assert (atomic["count_updates_per_op"], atomic["atomics_per_op"]) == ("2", "3")


def test_a_bulk_barrier_is_paid_once_a_copy(barrierbench):
    rows = barrierbench.rows("--barrier g1-post --workload arraycopy --copy-length 1,16,1000")
    assert [row["copy_length"] for row in rows] == ["1", "16", "1000"]
    for row in rows:
        assert float(row["fences_per_op"]) == pytest.approx(1 / int(row["copy_length"]), rel=1e-3)


def test_a_bulk_satb_barrier_finds_the_elements_filled(barrierbench):
    (row,) = barrierbench.rows("--barrier satb --marking on --workload arraycopy --copy-length 64")
    assert float(row["slow_path_per_op"]) == pytest.approx(1 / 64 + 1 / 1024, rel=0.01)


def test_a_logged_range_is_passed_over_whatever_its_neighbours_bits(barrierbench):
    rows = barrierbench.rows("--barrier field-log --workload arraycopy --copy-length 3,64,1024")
    for row in rows:
        assert "logged-or-young" not in exits(row)
        copied = exits(row)["all-logged"] * int(row["copy_length"]) + exits(row)["first-write"]
        assert copied == pytest.approx(1, rel=1e-4)


def test_only_g1_runs_its_post_barrier_after_a_failed_compare_and_set(barrierbench):
    rows = barrierbench.rows("--barrier none,card,g1-post,rc-atomic,rc-plain --workload cas")
    for row in rows:
        assert exits(row)["comparison-failed"] == pytest.approx(0.25)
        assert ("default-lock" in exits(row)) == (row["barrier"] == "rc-plain")
    _, card, g1, atomic, plain = rows
    assert exits(card)["card-marked"] == pytest.approx(0.75)
    assert float(g1["fences_per_op"]) == pytest.approx(1, abs=1e-4)
    assert (atomic["atomics_per_op"], plain["count_updates_per_op"]) == ("3", "1.5")


def test_satb_logs_a_weak_load_and_an_expected_value_but_no_other_load(barrierbench):
    cas, load, weak = barrierbench.rows("--barrier satb --marking on --workload cas,load,weak-get")
    assert exits(cas)["old-logged"] == exits(weak)["old-logged"] == 1
    assert "old-logged" not in load["exits"]


def test_an_overlapping_copy_is_one_copy_unless_the_barrier_lacks_the_hook(barrierbench):
    g1, weighted = barrierbench.rows(
        "--barrier g1-post,rc-weighted --workload overlapping-copy --copy-length 64"
    )
    assert float(g1["fences_per_op"]) == pytest.approx(1 / 64, rel=1e-3)
    assert "default-split" not in g1["exits"]
    assert exits(weighted)["default-split"] == pytest.approx(1 / 64)
