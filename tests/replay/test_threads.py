"""Whom a replay's objects belong to, and what becomes of a slot that two threads write."""

import pytest
from exits import exits
from traces import Writer

pytestmark = pytest.mark.plain_build

ROUNDS = 2048


def saved(writer, path):
    """The summary says that two threads ran at once."""
    return writer.save(path, mutator_ns=10**6, mutator_cpu_ns=2 * 10**6)


def private_work(path, allocates):
    """Each thread keeps storing two objects of its own, in turn, in a third."""
    writer = Writer()
    writer.window()
    for thread in (0, 1):
        writer.add(6, thread)
        objects = [writer.object(2 + thread, 64 * index) for index in range(3)]
        for made in objects if allocates else ():
            writer.event("allocations", made)
    for turn in range(ROUNDS):
        for thread in (0, 1):
            holder, values = 3 * thread + 1, (3 * thread + 2, 3 * thread + 3)
            writer.add(6, thread)
            old = values[turn % 2 - 1] if turn else 0
            writer.event("element_stores", holder, 0, values[turn % 2], old)
    return saved(writer, path)


def one_slot(path, with_copy=False):
    """Both threads store one object in one slot."""
    writer = Writer()
    writer.window()
    holder, value, source = (writer.object(0, 64 * index) for index in range(3))
    if with_copy:
        writer.event("copies", holder, 0, source, copy=(4, 1, 0, 0, 0))
    for turn in range(2 * ROUNDS):
        writer.add(6, turn % 2)
        writer.event("element_stores", holder, 0, value, value if turn else 0)
    return saved(writer, path)


@pytest.mark.parametrize("allocates, atomics", [(False, 1), (True, 0)])
def test_to_use_an_object_first_is_not_to_own_it(
    barrierbench, two_cpus, tmp_path, allocates, atomics
):
    path = private_work(tmp_path / "private.trace", allocates)
    for row in barrierbench.rows(f"--trace {path} --barrier rc-biased,rc-owned {two_cpus}"):
        assert row["threads"] == "2"
        assert float(row["atomics_per_op"]) == pytest.approx(atomics, abs=0.01)


def test_a_race_that_a_barrier_forbids_gets_a_lock(barrierbench, two_cpus, tmp_path):
    path = one_slot(tmp_path / "race.trace")
    atomic, rust = barrierbench.rows(f"--trace {path} --barrier rc-atomic,rc-rust {two_cpus}")
    assert atomic["threads"] == rust["threads"] == "2"
    assert exits(rust)["default-lock"] == 1 and "default-lock" not in exits(atomic)


def test_a_racing_copy_cannot_get_one(barrierbench, two_cpus, tmp_path):
    path = one_slot(tmp_path / "copy.trace", with_copy=True)
    atomic, rust = barrierbench.rows(f"--trace {path} --barrier rc-atomic,rc-rust {two_cpus}")
    assert atomic["status"] != "skipped"
    assert rust["status"] == "skipped" and "copies to a slot" in rust["reason"]
