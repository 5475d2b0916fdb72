"""Plug-ins with one fault each, and what `verify` must say of it. -DFIXED mends each."""

import platform
from dataclasses import dataclass

from plug_in_builds import ROOT, compiled, edited

BROKEN = ROOT / "tests/fixtures/0.1.0/plug-ins/broken"


@dataclass
class Fault:
    file: str
    phrases: list[str]  # patterns that the report has, whatever the seed
    flags: str = ""
    edits: tuple[tuple[str, str], ...] = ()

    def build(self, barrierbench, folder, flags=""):
        source = edited((BROKEN / self.file).read_text(), *self.edits)
        return compiled(barrierbench, folder / "fault.so", source, f"{self.flags} {flags}")


NOT_FOUND = "but the collector did not find it"
NOT_MARKED = "reachable at the snapshot, but is not marked"
BYTE_LOOP = "index < range.count * bb_slot_bytes(context.mode.narrow); index++) {"
BYTE_MOVE = "((volatile char *)range.to)[index] = ((volatile char *)range.from)[index];"

FAULTS = {
    "missing-fence": Fault("missing_fence.c", [NOT_FOUND, "still in its store buffer"]),
    "torn-copy": Fault("torn_copy.c", ["copies", "in parts of 1 byte"]),
    "mark-before-store": Fault(
        "mark_before_store.c", [NOT_FOUND, "interrupted|store buffer|must assist"]
    ),
    "long-copy": Fault("long_copy.c", [NOT_FOUND, r"copies \d\d\d+ elements"]),
    "source-checked-early": Fault("source_checked_early.c", [NOT_FOUND, "recorded nothing"]),
    "release-before-retain": Fault("release_before_retain.c", ["freed", "to itself|copies"]),
    "undecoded-old-value": Fault("undecoded_old_value.c", ["which is no object", "--oops narrow"]),
    "logged-after-copy": Fault("logged_after_copy.c", ["marked", "copies"]),
    "young-holder-skipped": Fault(
        "young_holder_skipped.c", [NOT_MARKED, "of young", "recorded nothing"]
    ),
    # The same kinds in other shapes.
    "copy-beyond-the-timed": Fault("long_copy.c", [r"copies \d{5} elements"], "-DCHUNK=16384"),
    "copy-torn-in-halves": Fault(
        "torn_copy.c",
        ["in parts of 4 bytes"],
        edits=(
            (BYTE_LOOP, BYTE_LOOP.replace("; index++", " / 4; index++")),
            (BYTE_MOVE, BYTE_MOVE.replace("char", "uint32_t")),
        ),
    ),
    "release-before-retain-with-moves": Fault(
        "release_before_retain.c",
        ["freed"],
        edits=((".store = store,", ".store = store, .move = bb_counted_move,"),),
    ),
}
assert {fault.file for fault in FAULTS.values()} == {path.name for path in BROKEN.glob("*.c")}

# Elsewhere the scheduler cannot see into an operation, so only luck finds a race.
STEPS_THROUGH_CODE = platform.machine() == "x86_64"
if not STEPS_THROUGH_CODE:
    FAULTS = {
        name: Fault(fault.file, [], fault.flags, fault.edits)
        for name, fault in FAULTS.items()
        if not fault.file.startswith(("missing_fence", "torn", "mark_before", "source_checked"))
    }
