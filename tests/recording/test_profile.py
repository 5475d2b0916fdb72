"""`profile`, on traces made by hand as another runtime's recorder would make them."""

import fnmatch
import os
import re
from pathlib import Path

import pytest
import zstandard
from traces import HEADER, KINDS, Writer, compressed, encoded, profile

OLD, OTHER_OLD, EDEN = 0, 1, 2
TOTALS = {name: 0 for total in (*KINDS, "copied_elements") for name in (total, f"warm_up_{total}")}


@pytest.fixture
def writer():
    writer = Writer()
    writer.window()
    return writer


def store(writer, holder, index, value, old=0, **more):
    writer.event("element_stores", holder, index, value, old, **more)


@pytest.fixture
def mixed(writer, tmp_path):
    """Twenty stores, in which each share is different from its neighbours."""
    old, near, far = (writer.object(*place) for place in ((OLD, 0), (OLD, 512), (OTHER_OLD, 0)))
    young, other_young = writer.object(EDEN, 0), writer.object(EDEN, 64)
    writer.event("allocations", young)
    for _ in range(8):
        store(writer, young, 0, other_young, flags=["initialising"], method="=hot\x1b[0m")
    for _ in range(4):
        store(writer, young, 1, old, old)
    for _ in range(3):
        store(writer, old, 0, 0, flags=["constant"], method="clear")
    store(writer, old, 1, young, flags=["volatile"])
    store(writer, near, 1, young)
    writer.add(6, 9)
    store(writer, near, 2, old)
    store(writer, near, 3, old, flags=["fresh"])
    store(writer, far, 0, old)
    totals = TOTALS | {"element_stores": 5000, "warm_up_element_stores": 1000, "cas_stores": 10}
    totals |= {"field_loads": 70, "static_loads": 7, "copied_elements": 9, "allocations": 3}
    return writer.save(tmp_path / "mixed.trace", **totals, mutator_ns=2_000_000, next_year="x")


def test_the_figures_are_those_worked_out_by_hand(barrierbench, mixed):
    expected = {
        "stores": 5010,
        "stores_after_warm_up": 4010,
        "stores_per_us": 2.005,
        "element_stores_per_us": 2,
        "loads": 77,
        "copied_elements": 9,
        "allocations": 3,
        "window_stores": 20,
        "window_allocated_bytes": 32,
        "young_to_young_percent": 40,
        "young_to_old_percent": 20,
        "null_percent": 15,
        "old_to_young_percent": 10,
        "old_to_old_percent": 15,
        "cross_region_percent": 35,
        "initialising_percent": 40,
        "overwriting_percent": 20,
        "fresh_holder_percent": 5,
        "constant_null_percent": 15,
        "volatile_percent": 5,
        "same_card_percent": 75,
        "same_object_percent": 75,
        "repeated_card_percent": 80,
        "repeated_object_percent": 80,
        "repeated_slot_percent": 60,
        "shared_object_percent": 5,
        "shared_card_percent": 5,
        "shared_card_line_percent": 5,
        "storing_threads": 2,
        "busiest_thread_percent": 85,
        "g1_dirtied_cards": 3,
        "storing_sites": 3,
        "sites_for_half": 2,
        "site_1_stores": 9,
        "site_1_old_holders": 5,
        "site_2_stores": 8,
        "site_2_line": 7,
    }
    figures = profile(barrierbench, mixed)
    assert {key: float(figures[key]) for key in expected} == expected


def test_what_was_not_measured_is_empty(barrierbench, writer, tmp_path):
    path = writer.save(tmp_path / "bare.trace")
    figures = profile(barrierbench, path)
    for key in ("stores", "stores_per_us", "null_percent", "mutator_ns", "native_stores"):
        assert figures[key] == "", key
    assert "No rates" in barrierbench.run("profile", path).stdout


def test_a_rate_leaves_out_waiting_for_a_cpu_but_not_sleeping(barrierbench, writer, tmp_path):
    times = {"mutator_ns": 10**9, "mutator_cpu_ns": 3 * 10**8, "mutator_wait_ns": 5 * 10**8}
    path = writer.save(tmp_path / "t", **TOTALS | {"element_stores": 10**6}, **times)
    assert float(profile(barrierbench, path)["stores_per_us"]) == 2
    assert "too low" not in " ".join(barrierbench.run("profile", path).stdout.split())


def test_a_rate_from_a_starved_run_is_called_too_low(barrierbench, writer, tmp_path):
    for wait_ns, is_starved in ((9 * 10**7, False), (11 * 10**7, True)):
        times = {"mutator_ns": 10**9, "mutator_cpu_ns": 10**9, "mutator_wait_ns": wait_ns}
        screen = barrierbench.run("profile", writer.save(tmp_path / "t", **TOTALS, **times)).stdout
        assert ("too low" in " ".join(screen.split())) == is_starved


def test_a_name_from_the_trace_stays_text(barrierbench, mixed):
    assert profile(barrierbench, mixed)["site_2_method"] == "'=hot?[0m"
    assert "example.Main.=hot?[0m:7 (element)" in barrierbench.run("profile", mixed).stdout


def test_it_is_one_screen_whatever_the_order_of_its_arguments(barrierbench, mixed, tmp_path):
    done = barrierbench.run("profile", "--csv", tmp_path / "out.csv", mixed)
    lines = done.stdout.splitlines()
    assert done.returncode == 0 and len(lines) <= 40 and max(map(len, lines)) <= 100
    assert "young to young 40.0%" in done.stdout
    assert (tmp_path / "out.csv").read_text().startswith("key,value")


def test_the_manual_has_every_key_and_no_other(barrierbench, mixed):
    page = (Path(__file__).parents[2] / "docs/recording.md").read_text()
    table = page.split("| Key | Meaning |")[1].split("\n\n")[0]
    names = re.findall(r"`([^`]+)`", "".join(re.findall(r"^\| (.*?) \|", table, re.M)))
    keys = set(profile(barrierbench, mixed))
    forms = [name.replace("<kind>", kind) for name in names for kind in KINDS]
    matches = {name: fnmatch.filter(keys, re.sub("<.*?>", "*", name)) for name in forms}
    assert [name for name in matches if not matches[name]] == []
    assert keys == set().union(*matches.values())


def test_copies_go_by_length_and_dirty_whole_ranges_of_old_arrays(barrierbench, writer, tmp_path):
    old, young = writer.object(OLD, 0, 4096), writer.object(EDEN, 0, 4096)
    for length in (1, 3, 4, 63, 64, 1023, 1024, 4096):
        writer.event("copies", young, 0, old, copy=(4, length, 0, 0, 0))
    # Bytes 16 to 1,028 reach just into a third card.
    writer.event("copies", old, 0, young, copy=(4, 253, 0, 0, 0))
    figures = profile(barrierbench, writer.save(tmp_path / "t"))
    lengths = (1, 4, 16, 64, 256, 1024)
    assert [int(figures[f"window_copies_from_{n}"]) for n in lengths] == [2, 1, 1, 2, 1, 2]
    assert figures["window_copied_elements_from_1024"] == "5120"
    assert figures["g1_dirtied_cards"] == "3"


def test_only_a_collection_cleans_cards(barrierbench, writer, tmp_path):
    for start in (2, 1, 2):
        store(writer, writer.object(OLD, 0), 0, writer.object(EDEN, 0))
        writer.epoch(start)
    writer.window()
    store(writer, writer.object(OLD, 0), 0, writer.object(EDEN, 0))
    figures = profile(barrierbench, writer.save(tmp_path / "t"))
    assert (figures["g1_dirtied_cards"], figures["g1_collected_cards"]) == ("3", "1")
    assert (figures["window_epochs"], figures["window_collections"]) == ("5", "1")


def test_a_value_that_no_store_explains_is_counted(barrierbench, writer, tmp_path):
    new, copied, shared, value = (writer.object(EDEN, 64 * place) for place in range(4))
    writer.event("allocations", new)
    writer.event("element_loads", new, 0, value)  # unexplained: it should be null
    writer.event("element_loads", new, 0, value)
    writer.event("cas_stores", new, 0, new, value, flags=["failed"])
    store(writer, new, 0, 0, value)
    store(writer, new, 0, 0, value)  # unexplained
    store(writer, copied, 0, value)
    writer.event("copies", copied, 0, new, copy=(4, 1, 0, 0, 1))
    writer.event("element_loads", copied, 0, 0)
    store(writer, shared, 0, value)
    writer.add(6, 1)
    writer.event("element_loads", shared, 0, 0)
    figures = profile(barrierbench, writer.save(tmp_path / "t"))
    assert (figures["checked_accesses"], figures["unexplained_values"]) == ("5", "2")


def refusal(barrierbench, path):
    kept = path.with_name("kept.csv")
    kept.write_text("earlier")
    done = barrierbench.run("profile", path, "--csv", kept, timeout=60)
    assert (done.returncode, done.stdout, kept.read_text()) == (2, "", "earlier")
    assert len(done.stderr.splitlines()) == 1 and path.name in done.stderr
    return done.stderr


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda data: b"", "is empty"),
        (lambda data: b"name,value\n", "is not a trace"),
        (lambda data: data.replace(b"trace 1\n", b"trace 2\n"), "version 2"),
        (lambda data: data[:10], "cut short"),
        (lambda data: data[: len(data) // 2], "cut short"),
        (lambda data: data[: data.rindex(b"\x28\xb5\x2f\xfd")], "cut short"),
        (lambda data: data[:40] + bytes([data[40] ^ 1]) + data[41:], "corrupt"),
        (lambda data: data + b"trailing bytes", "corrupt"),
        (lambda data: HEADER + data[data.rindex(b"\x28\xb5\x2f\xfd") :], "corrupt"),
        (lambda data: HEADER + zstandard.compress(b"summary\n"), "checksum"),
        (lambda data: HEADER + compressed(bytes((4 << 20) + 1)), "past a limit"),
        (lambda data: HEADER + compressed(bytes(4 << 20)) * 513, "2048 MiB"),
    ],
)
def test_a_damaged_file_is_refused(barrierbench, mixed, change, message):
    mixed.write_bytes(change(mixed.read_bytes()))
    assert message in refusal(barrierbench, mixed)


@pytest.mark.parametrize(
    "keys, message",
    [
        ({"windows": 2}, "fewer windows"),
        ({"windows": 0}, "more windows"),
        ({"windows": 257}, "256 windows"),
        ({"heap_bytes": 1 << 40}, "65536 regions"),
        ({"slot_bytes": 2}, "slot_bytes"),
        ({"region_bytes": 5000}, "region_bytes"),
        ({"heap_start": 4096}, "aligned regions"),
        ({"mutator_ns": -1}, "mutator_ns"),
        ({"copies": 10**17}, "copies"),
        ({"copies": 1, "warm_up_copies": 2}, "warm-up"),
    ],
)
def test_a_wrong_summary_is_refused(barrierbench, writer, tmp_path, keys, message):
    assert message in refusal(barrierbench, writer.save(tmp_path / "t", **keys))


@pytest.mark.parametrize(
    "mistake, message",
    [
        (lambda w: (w.object(OLD, 0), w.object(OLD, 24)), "overlap"),
        (lambda w: w.object(5, 0), "free region"),
        (lambda w: w.object(3, w.REGION - 16), "reaches into a free region"),
        (lambda w: w.object(8, 0), "outside the heap"),
        (lambda w: store(w, w.object(OLD, 0), 4, 0), "outside its object"),
        (lambda w: store(w, w.object(OLD, 0), 0, 2), "not declared"),
        (lambda w: w.event("copies", w.object(OLD, 0), 0, 1, copy=(4, 2, 2, 1, 0)), "more values"),
        (lambda w: w.add(3, 0, 1, 1), "twice"),
        (lambda w: w.add(9), "unknown type"),
        (lambda w: w.add(4, 1, 0, "x" * 1024), "1023 bytes in a name"),
        (lambda w: w.add(6, 1 << 22), "past a limit"),
    ],
)
def test_wrong_records_are_refused(barrierbench, writer, tmp_path, mistake, message):
    mistake(writer)
    assert message in refusal(barrierbench, writer.save(tmp_path / "t"))


def test_a_small_file_cannot_ask_for_unbounded_work(barrierbench, writer, tmp_path):
    epochs = [writer.records, encoded(2, 1, 0) * 70_000]
    assert "65536 epochs" in refusal(barrierbench, writer.save(tmp_path / "t", epochs))
    writer.event("allocations", writer.object(EDEN, 0))
    events = [writer.records, *[encoded(28, 0, 1) * 1_000_000] * 9]
    assert "events in an epoch" in refusal(barrierbench, writer.save(tmp_path / "t", events))


def test_only_a_file_is_read(barrierbench, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "folder").mkdir()
    assert "not a regular file" in refusal(barrierbench, tmp_path / "pipe")
    assert "not a regular file" in refusal(barrierbench, tmp_path / "folder")
    assert "No such file" in refusal(barrierbench, tmp_path / "missing")


def test_a_wrong_call_is_refused(barrierbench, mixed):
    before = mixed.read_bytes()
    for arguments in ([], [mixed, mixed], [mixed, "--csv", mixed]):
        assert barrierbench.run("profile", *arguments).returncode == 2
    assert mixed.read_bytes() == before
