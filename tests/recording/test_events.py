"""The recorded events are those that the program made, on each JDK and layout of objects."""

import re
from pathlib import Path

import pytest
from traces import STORES, Trace, profile

pytestmark = pytest.mark.suite("recording")

CHECKED = "-XX:+UnlockDiagnosticVMOptions -XX:+BytecodeVerificationLocal -Xcheck:jni"
JVMS = {
    "17-checked": (17, CHECKED),
    "17-wide": (17, "-XX:-UseCompressedOops -XX:-UseCompressedClassPointers"),
    "21-high": (21, f"{CHECKED} -XX:HeapBaseMinAddress=64g"),
    "25-checked": (25, CHECKED),
    "25-compact": (25, "-XX:+UseCompactObjectHeaders"),
}


@pytest.fixture(scope="module", params=JVMS)
def known(recorder, request, tmp_path_factory):
    version, options = JVMS[request.param]
    heap = ["-Xms256m", "-Xmx256m", "-Xmn64m", "-XX:G1HeapRegionSize=2m"]
    command = recorder.java(version, *heap, *options.split(), "Known")
    folder = tmp_path_factory.mktemp("known")
    trace = Trace(recorder.trace(folder, "--once --warm-up Known$Ready", command))
    assert re.search(rf" {version}\b", trace.summary["runtime"])
    assert trace.summary["slot_bytes"] == (8 if "-UseCompressedOops" in options else 4)
    return trace


def events(trace, method, owner="Known", kinds=None):
    return [
        event
        for event in trace.events
        if (event.site.owner, event.site.method) == (owner, method)
        and (kinds is None or event.kind in kinds)
    ]


def element(trace, index):
    return trace.summary["array_header_bytes"] + index * trace.summary["slot_bytes"]


def test_fields_have_their_values_generations_and_sites(known):
    first, second, load, volatile, clear = events(known, "fields")
    old, young = first.holder, first.value
    assert (old.region, young.region, old.type, old.slots) == ("old", "eden", "Known$Node", 2)
    assert [(e.holder, e.value, e.old) for e in (first, second, load, volatile, clear)] == [
        (old, young, None),
        (old, old, young),
        (old, old, None),
        (young, old, None),
        (old, None, old),
    ]
    assert first.offset == load.offset != volatile.offset and load.kind == "field_loads"
    assert (first.flags, clear.flags) == (set(), {"constant"}) and "volatile" in volatile.flags
    source = (Path(__file__).parent / "java/Known.java").read_text().splitlines()
    assert first.site.field == "first" and "old.first = young;" in source[first.site.line - 1]


def test_a_field_is_told_from_one_that_it_hides(known):
    own, inherited = events(known, "shadowed")
    assert own.holder == inherited.holder and own.offset > inherited.offset
    assert inherited.offset == events(known, "fields")[0].offset


def test_a_static_field_lies_in_the_class_that_declares_it(known):
    first, load, second = events(known, "statics")
    assert (first.kind, load.kind, load.flags) == ("static_stores", "static_loads", {"constant"})
    assert (first.holder, first.offset) == (second.holder, second.offset)
    assert first.holder.type == load.holder.type == "java.lang.Class"
    assert first.holder != load.holder
    assert (second.old, second.value) == (first.value, load.value) and load.value


def test_elements_have_their_offsets_and_a_store_that_throws_is_left_out(known):
    found = events(known, "elements")
    assert [(event.kind, event.offset) for event in found] == [
        ("element_stores", element(known, 3)),
        ("element_loads", element(known, 3)),
        ("element_stores", element(known, 5)),
        ("element_stores", element(known, 6)),
    ]
    assert len({event.value for event in found}) == 1 and found[0].holder.slots == 8


def test_a_var_handle_is_recorded_at_its_caller_with_each_outcome(known):
    found = events(known, "atomics", kinds=[*STORES, "unsafe_loads"])
    one, other = found[0].value, found[1].value
    assert [(event.kind, event.value, event.old, "failed" in event.flags) for event in found] == [
        ("unsafe_stores", one, None, False),
        ("cas_stores", other, one, True),
        ("cas_stores", other, one, False),
        ("cas_stores", one, other, True),
        ("exchanges", one, other, False),
        ("unsafe_loads", one, None, False),
    ]
    assert "volatile" in found[0].flags and (one.region, other.region) == ("old", "eden")
    assert {event.offset for event in found} == {events(known, "fields")[0].offset}


def test_copies_and_clones_count_their_values(known):
    copy, clone = events(known, "copies", kinds=["copies"])
    assert (copy.offset, copy.copy) == (element(known, 2), (element(known, 1), 4, 2, 1, 2))
    assert (copy.holder.region, copy.flags, clone.value) == ("old", set(), copy.value)
    assert (clone.copy, clone.flags) == ((element(known, 0), 6, 2, 3, 0), {"initialising", "fresh"})
    allocation, instance = events(known, "copy", "Known$Node")
    assert (instance.kind, instance.copy) == ("clones", (0, 2, 0, 1, 0))
    assert allocation.holder == instance.holder != instance.value


def test_the_library_is_recorded(known):
    def copy_of(method):
        found = events(known, method, "java.util.Arrays", ["copies"])
        return [(e.holder.slots, *e.copy[:2]) for e in found if e.value.slots == 6]

    assert (9, element(known, 0), 6) in copy_of("copyOf")
    assert (3, element(known, 2), 3) in copy_of("copyOfRange")
    links = events(known, "linkLast", "java.util.LinkedList", STORES)
    assert [event.site.field for event in links] == ["last", "first"]


def test_allocations_have_their_sizes(known):
    numbers, references = (e.holder for e in events(known, "allocations", kinds=["allocations"]))
    assert (numbers.type, numbers.slots) == ("[J", 0) and numbers.size in (816, 824)
    assert (references.slots, references.region) == (1 << 20, "humongous")
    assert 0 <= references.size - element(known, 1 << 20) < 8


def test_stores_that_no_hook_can_precede_are_reported_afterwards(known):
    captured = events(known, "captures")
    assert [event.value.region for event in captured] == ["old", "eden"]
    [outer] = events(known, "<init>", "Known$Inner")
    assert (outer.site.field, outer.value.type, outer.old) == ("this$0", "Known", None)
    assert all(event.flags == {"initialising", "fresh"} for event in (*captured, outer))


def test_a_holder_is_fresh_until_a_safepoint(known):
    start, end = (i for i, event in enumerate(known.events) if event.site.method == "boundary")
    found = [e for e in known.events[start:end] if e.kind == "field_stores"]
    found = [event for event in found if event.holder.type.startswith("Known")]
    source = (Path(__file__).parent / "java/Known.java").read_text()
    flags = {"fresh": {"initialising", "fresh"}, "stale": {"initialising"}, "old": set()}
    expected = [flags[word] for word in re.findall(r"// (fresh|stale|old)$", source, re.M)]
    assert len(expected) == 10 and [event.flags for event in found] == expected


def test_it_holds_no_string_of_the_program(known):
    assert b"Known$Node" in known.records and b"secret" not in known.records


def test_nothing_is_left_out(known):
    for key in ("unrecorded_methods", "unrecorded_classes", "dropped_events"):
        assert known.summary[key] == 0
    assert known.summary["recorded_methods"] > 5000


@pytest.mark.parametrize("version", [17, 21, 25])
def test_totals_count_every_thread_while_windows_sample(recorder, barrierbench, tmp_path, version):
    threads, steps = 3, 1_000_000
    command = recorder.java(version, "-Xmn4m", "Counted", str(threads), str(steps))
    options = "--once --warm-up Counted$Ready --windows 4 --window-stores 20000"
    path = recorder.trace(tmp_path, options, command)
    trace = Trace(path)
    each_step = dict.fromkeys(["field_stores", "static_stores", "element_stores", "cas_stores"], 1)
    each_step |= {"allocations": 1, "copies": 2, "copied_elements": 5}
    for total, count in each_step.items():
        # Starting and ending threads adds a little.
        assert 0 <= trace.after_warm_up(total) - count * threads * steps < 500, total
    assert trace.summary["windows"] == 4 and trace.summary["pauses"] > 10
    positions = [epoch.stores_before / (4 * threads * steps) for epoch in trace.epochs]
    assert positions == sorted(positions) and positions[0] < 0.3 and positions[-1] > 0.5

    order = "allocations copies field_stores static_stores element_stores copies".split()
    for window in range(1, 5):
        found = [e for epoch in trace.epochs if epoch.window == window for e in epoch.events]
        for thread in {event.thread for event in found}:
            own = [e.kind for e in found if e.thread == thread and e.site.method == "step"]
            whole = own[own.index(order[0]) :] if order[0] in own else []
            assert whole == (order * len(whole))[: len(whole)]
    assert int(profile(barrierbench, path)["storing_threads"]) >= 2


@pytest.mark.parametrize("version", [17, 25])
def test_addresses_stay_true_across_collections(recorder, barrierbench, tmp_path, version):
    command = recorder.java(version, "-Xmn2m", "-Xmx16m", "Counted", "4", "100000")
    options = "--once --warm-up Counted$Ready --windows 1 --window-stores 100M"
    figures = profile(barrierbench, recorder.trace(tmp_path, options, command))
    assert figures["window_stores"] == figures["stores_after_warm_up"]
    collections = int(figures["window_collections"])
    assert collections >= 5 and int(figures["checked_accesses"]) > 400_000
    # The JVM itself makes a few stores as threads start and end.
    assert int(figures["unexplained_values"]) < 50
