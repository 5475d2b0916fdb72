"""Each timed kernel holds its barrier, whole and inline, and nothing that would distort it."""

import os
import re
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
from disassembly import INDIRECT_CALL, barriers, timed_kernels

pytestmark = pytest.mark.plain_build

sys.setrecursionlimit(20000)

LANES = 8
KERNELS = timed_kernels(os.environ["BARRIERBENCH"])

# What a step of a barrier looks like: on x86-64, and on AArch64.
STEPS = {
    "store": (r"mov [DQ]WORD PTR \[(?!rsp)", r"(stu?r|stp) [wx][^\[]*\[(?!sp)"),
    "byte_load": (r"(cmp|test) BYTE PTR|(mov|movzx|test) \w+,BYTE PTR", r"ldrb "),
    "card_store": (r"mov BYTE PTR \[(?!rsp)", r"strb \w+,\[(?!sp)"),
    "card_shift": (r"shr \w+,0x9$", r"lsr \w+,\w+,#9$"),
    "region_shift": (r"shr \w+,0x14$", r"lsr \w+,\w+,#20$"),
    "bitmap_shift": (r"shr \w+,0x6$", r"lsr \w+,\w+,#6$|add .*,lsr #6$"),
    "queue_step": (r"sub \w+,0x8$|add \w+,0xf+8$|lea .*-0x8\]", r"sub \w+,\w+,#0x8$"),
    "zgc_queue_step": (r"sub \w+,0x10$|add \w+,0xf+0$|lea .*-0x10\]", r"sub \w+,\w+,#0x10$"),
    "colour_shift": (r"shl \w+,0x10$", r"orr .*,lsl #16$|lsl \w+,\w+,#16$"),
    "unsigned_test": (r"(j|set)(a|ae|b|be) ", r"b\.(cs|cc|hi|ls) |ccmp "),
    "increment": (r"add QWORD PTR \S+,0x1$|inc QWORD", r"add \w+,\w+,#0x1$"),
    "decrement": (r"(sub \S.*,0x1|add .*,0xf{16}|dec .*)$", r"subs? \w+,\w+,#0x1$"),
    "own_count": (r"(add|sub|inc|dec|mov) WORD PTR", r"strh "),
    "own_half": (r"(add|mov) DWORD PTR \[\w+\+0x4\]", r"str w\d+,\[x\d+(,#4)?\]|stlr w"),
    "log_test": (r"(cmp |mov \w+,)DWORD PTR \[(?!rsp)", r"ldr w\d+,\[x\d+(,#8)?\]"),
    "page_mask": (r"and \w+,0xf+c0000$", r"and \w+,\w+,#0xf+c0000$"),
    "flag_load": (r"(cmp|mov) (\w+,)?DWORD PTR \[(?!rsp)", r"ldr w\d+,\[x\d+\]"),
    "fence": (r"mfence|lock (add|or) .*\[rsp", r"dmb "),
    "atomic": (r"lock (?!.*\[rsp)|xchg .*PTR", r"stl?xr |ldadd|stadd|swp|cas"),
}
COSTLY_STEPS = ("fence", "atomic")

# The steps of one lane, on its longest way that makes no call.
STORE = Counter(store=1)
ENQUEUE = Counter(queue_step=1, store=2)
SATB = Counter(byte_load=1) + ENQUEUE
CARD = Counter(card_shift=1, card_store=1)
G1_POST = Counter(region_shift=1, byte_load=2, fence=1) + CARD + ENQUEUE
JEP522 = Counter(region_shift=1, byte_load=1) + CARD
LOG_BIT = Counter(bitmap_shift=1, byte_load=1)
ZGC = Counter(zgc_queue_step=1, colour_shift=1, store=3)
BOUNDARY = Counter(unsigned_test=2) + ENQUEUE
COUNTS = Counter(increment=1, decrement=1)

MOVE = ["bb_copy_slots"]
SATB_RANGE = ["byte_load", "bb_satb_log_range"]
G1_RANGE = ["card_shift", "bb_g1_dirty_range"]
JEP522_RANGE = ["byte_load", *CARD]

# barrier: (a lane of the field and array loops, the steps and callees of the copy loop)
EXPECTED = {
    "none": (STORE, MOVE),
    "satb": (STORE + SATB, MOVE + SATB_RANGE),
    "satb_jdk8": (STORE + SATB, MOVE + SATB_RANGE),
    # Its step of the index is a conditional move or a product.
    "satb_branchless": (STORE + SATB - Counter(queue_step=1), MOVE + SATB_RANGE),
    "satb_hoisted": (STORE + ENQUEUE, MOVE + SATB_RANGE),
    "satb_old_only": (
        STORE + Counter(unsigned_test=1, store=2),
        [*MOVE, "unsigned_test", "bb_satb_log_range"],
    ),
    "card": (STORE + CARD, [*MOVE, *CARD]),
    "card_cond": (STORE + CARD + Counter(byte_load=1), [*MOVE, *CARD]),
    "card_word": (Counter(store=2, card_shift=1), [*MOVE, *CARD]),
    "g1_post": (STORE + G1_POST, MOVE + G1_RANGE),
    "g1_post_jep522": (STORE + JEP522, MOVE + JEP522_RANGE),
    "g1_post_branchless": (STORE + JEP522, MOVE + JEP522_RANGE),
    "g1_post_old_only": (
        STORE + JEP522 + Counter(unsigned_test=1),
        [*MOVE, "unsigned_test", *JEP522_RANGE],
    ),
    "g1": (STORE + SATB + G1_POST, MOVE + SATB_RANGE + G1_RANGE),
    "g1_jep522": (STORE + SATB + JEP522, MOVE + SATB_RANGE + JEP522_RANGE),
    "boundary": (STORE + BOUNDARY, [*BOUNDARY]),
    # An array's eight elements share one bit, so the C finds it once and tests it eight times.
    "object_log": (STORE + Counter(byte_load=1), [*MOVE, *LOG_BIT, "bb_log_once_slow"]),
    "field_log": (STORE + LOG_BIT, [*MOVE, *LOG_BIT, "bb_log_once_slow"]),
    "zgc": (STORE + ZGC, ["bb_copy_recolouring", "zgc_queue_step", "bb_zgc_record_slow"]),
    "zgc_full": (STORE + ZGC, ["bb_copy_recolouring", "bb_zgc_record_slow", "bb_zgc_load_slow"]),
    "shenandoah": (STORE + SATB, [*MOVE, *SATB_RANGE, "shenandoah_heal_range"]),
    "shenandoah_gen": (
        STORE + SATB + CARD + Counter(byte_load=1),
        [*MOVE, *SATB_RANGE, *CARD, "shenandoah_heal_range"],
    ),
    "go": (STORE + Counter(flag_load=1), [*MOVE, "flag_load", "go_log_range"]),
    "v8": (STORE + Counter(byte_load=2, page_mask=1), [*MOVE, "page_mask", "v8_record_range"]),
    "jsc": (
        STORE + Counter(byte_load=2, flag_load=1, fence=1),
        [*MOVE, "byte_load", "fence", "jsc_slow_path"],
    ),
    # The lanes of these are in HELPERS.
    "dotnet": (None, [*MOVE, "dotnet_mark_range"]),
    "dotnet_byte": (None, [*MOVE, "dotnet_mark_range"]),
    "ocaml": (None, [*MOVE, "ocaml_modify"]),
    "rc_plain": (STORE + COUNTS, [*COUNTS]),
    "rc_elided": (STORE + COUNTS, [*COUNTS]),
    "rc_deferred": (STORE + COUNTS, [*COUNTS]),
    "rc_baker": (STORE + COUNTS, [*COUNTS]),
    "rc_atomic": (Counter(atomic=3), ["atomic"]),
    "rc_cas": (Counter(atomic=3), ["atomic"]),
    "rc_buffered": (Counter(atomic=3), ["atomic"]),
    # The owner's two updates, with the spill of a count that wraps.
    "rc_biased": (STORE + Counter(own_count=2, atomic=1), ["own_count", "atomic"]),
    "rc_coalescing": (STORE + Counter(log_test=1) + SATB, [*MOVE, "log_test", "bb_log_object"]),
    "rc_ulterior": (STORE + Counter(log_test=1), [*MOVE, "log_test", "bb_log_object"]),
    "rc_lxr": (STORE + LOG_BIT, [*MOVE, *LOG_BIT, "log_slot"]),
    # The top-up, the exchange and the subtraction.
    "rc_weighted": (Counter(atomic=3), ["atomic"]),
    "rc_rust": (STORE + Counter(atomic=2), ["atomic"]),
    # Its fast path is two calls, which swift_faults looks for.
    "rc_swift": (STORE, ["swift_retain"]),
    # Two counts and the slot, all stored plainly.
    "rc_lean": (Counter(store=3), ["atomic", "share", "decrement_shared"]),
    # The owner's two updates, or another thread's two.
    "rc_owned": (STORE + Counter(own_half=2), ["own_half", "atomic", "disown"]),
}

# barrier: the helper that each lane calls, in each copy of the loop
HELPERS = {
    "dotnet": ["dotnet_bit_{build}", "dotnet_bit_watch_{build}"],
    "dotnet_byte": ["dotnet_byte_{build}", "dotnet_byte_watch_{build}"],
    "ocaml": ["ocaml_modify"],
}
C_ONLY = {"ocaml"}

# The assembly of a load barrier's fast path, in a row: on x86-64, and on AArch64.
SHENANDOAH_LOAD = (r"test BYTE PTR \S+,0x1; jne ", r"ldrb (\w+),\S+; tbnz \1,#0,")
LOADS = {
    "zgc_full": (
        r"mov (\w+),QWORD PTR \S+; shr \1,0x10; ja ",
        r"ldr x(\d+),\S+; tbnz w\1,#12,[^;]*; lsr x\1,x\1,#16",
    ),
    "shenandoah": SHENANDOAH_LOAD,
    "shenandoah_gen": SHENANDOAH_LOAD,
}
# barrier: what its weak load calls while marking, if that is not the pre barrier
KEEP_ALIVE = {"go": "bb_marker_shade_from_mutator", "ocaml": "ocaml_darken"}

# What is in line in a lane of the assembly, what is in a stub, and where a taken branch goes, in
# the words of Kernel.layout. HotSpot's barriers are as C2 lays them out since JEP 475.
WORDS = {"store": "store", "card_store": "mark", "fence": "fence"}
PUSH = "call store store"  # unless the buffer is full: the index, then the entry
PRE_LAYOUT = f"stub(back {PUSH})"
POST_LAYOUT = f"skip(skip(stub(fence back mark {PUSH})))"
JEP522_LAYOUT = "skip(skip(skip(mark)))"
# barrier: a lane of each of its loops
LAYOUTS = {
    "none": ["store"],
    "satb": [f"{PRE_LAYOUT} store"],
    "satb_jdk8": [f"{PRE_LAYOUT} store"],
    "satb_branchless": ["stub(stub(back call) store store) store"],
    "satb_hoisted": ["store", "skip(stub(call) store store) store"],
    "satb_old_only": ["stub(stub(back call) store store) store"],
    "card": ["store mark"],
    "card_cond": ["store skip(mark)"],
    "card_word": ["store store"],
    "g1_post": [f"store {POST_LAYOUT}"],
    "g1_post_jep522": [f"store {JEP522_LAYOUT}"],
    "g1_post_branchless": ["store skip(mark)"],
    "g1_post_old_only": [f"store skip({JEP522_LAYOUT})"],
    "g1": [f"{PRE_LAYOUT} store {POST_LAYOUT}"],
    "g1_jep522": [f"{PRE_LAYOUT} store {JEP522_LAYOUT}"],
    "boundary": [f"store skip(stub({PUSH}))"],
    "object_log": ["store stub(call)"],
    "field_log": ["stub(call) store"],
    "zgc": [f"stub({PUSH} store) store"],
    "zgc_full": [f"stub({PUSH} store) store"],
    "shenandoah": [f"{PRE_LAYOUT} store"],
    "shenandoah_gen": [f"{PRE_LAYOUT} store skip(mark)"],
    "go": ["skip(store store) store"],
    "v8": ["store skip(stub(back call))"],
    "jsc": ["store stub(call fence back call)"],
}

# A fast path that was not inlined would be a call to something else.
SLOW_PATHS = set(
    """bb_queue_push_slow bb_copy_slots bb_satb_log_range bb_g1_dirty_range bb_log_once_slow
    bb_find_other_byte bb_zgc_record_slow free_dead bb_buffer_candidate bb_log_object log_slot
    counted_free_dead merge queue_for_merging bb_cells_exhausted bb_copy_recolouring
    bb_zgc_heal_slow bb_marker_shade_from_mutator swift_retain swift_release
    swift_release_for_trial share decrement_shared bb_zgc_load_slow bb_relocate shenandoah_heal
    shenandoah_heal_range go_reserve_c go_reserve_asm go_log_range v8_record_write v8_record_range
    jsc_slow_path dotnet_record dotnet_mark_range ocaml_record ocaml_darken disown""".split()
)

# In the allocating workloads, only alignment and calls are checked.
LOOPS = ("field", "array", "copy")
HOOK_LOOPS = ("overlap", "cas", "load", "weak")
IMAGE = Path(os.environ["BARRIERBENCH"]).read_bytes()
if b"-DBB_SHARE_MOST_RARE_LOOPS" in IMAGE:
    KERNELS = {name: k for name, k in KERNELS.items() if k.loop in LOOPS or k.variant == "asm"}
if b"-DBB_SHARE_RARE_LOOPS" in IMAGE:
    KERNELS = {name: k for name, k in KERNELS.items() if k.loop in LOOPS}

# Moves, address arithmetic and padding; then what ends a turn.
PLAIN = re.compile(r"(mov|lea|add|shl|lsl|ubfiz|ldu?r|ldp|stu?r|stp) |.*nop|xchg ax,ax")
LOOP_CONTROL = re.compile(r"(cmp|cmove|csel|subs?|dec|jne|b\.ne|cbnz) ")
COMPARE_AND_SET = re.compile(r"lock cmpxchg|casal |ldaxr ")
LOADED = re.compile(r"^mov \w+,\w+ PTR|^ldu?r |(?<=^ld)p |^ld(?=p )")  # a pair counts twice
STACK_STORE = re.compile(r"mov\w* \w+ PTR \[rsp|push |st\w+ .*\[sp")
VECTOR = re.compile(r".*\b([xyz]mm\d+|[qv]\d+[,.])")


def is_step(kernel, step, text):
    return bool(re.match(STEPS[step][kernel.architecture == "aarch64"], text))


def count(kernel, step, instructions):
    return sum(is_step(kernel, step, text) for text in instructions)


def lane_faults(kernel):
    lane = EXPECTED[kernel.barrier][0]
    turn = kernel.best_turn(lambda text: any(is_step(kernel, step, text) for step in lane))
    if not turn:
        yield "every way round the loop makes a call"
        return
    for step, times in lane.items():
        if (found := count(kernel, step, turn)) < times * LANES:
            yield f"{found} of {times * LANES} {step} without a call"
    for step in COSTLY_STEPS:
        if count(kernel, step, turn) > lane[step] * LANES:
            yield f"a needless {step}"
    # The sign of a context that the compiler copies about instead of keeping it in registers.
    if sum(bool(STACK_STORE.match(text)) for text in kernel.shortest_turn()) >= LANES or any(
        VECTOR.match(text) for text in turn
    ):
        yield "copies to the stack"


def baseline_faults(kernel):
    turn = kernel.shortest_turn()
    others = [text for text in turn if not PLAIN.match(text)]
    if len(others) > 5 or not all(LOOP_CONTROL.match(text) for text in others):
        yield f"more than loads, stores and loop control: {others}"
    if count(kernel, "store", turn) != LANES:
        yield "not one store a lane"


def helpers_of(kernel):
    build = kernel.variant.split("_")[0]
    return {name.format(build=build) for name in HELPERS.get(kernel.barrier, [])}


def helper_faults(kernel):
    """The helper does the store too, so a lane is a call and nothing else."""
    for helper in helpers_of(kernel):
        calls = sum(f"<{helper}>" in text for text in kernel.code.values())
        if calls != LANES:
            yield f"{calls} of {LANES} calls of {helper}"
    if any(count(kernel, step, kernel.code.values()) for step in COSTLY_STEPS):
        yield "a needless fence or atomic"


def callees_of(kernel):
    calls = [text for text in kernel.code.values() if re.match(r"(call|bl) .*<", text)]
    return {re.search(r"<(\w+)", text)[1] for text in calls}


def copy_faults(kernel):
    callees = callees_of(kernel)
    for part in EXPECTED[kernel.barrier][1]:
        if not (count(kernel, part, kernel.code.values()) if part in STEPS else part in callees):
            yield f"no {part}"


def swift_faults(kernel):
    steps = [
        found[1] if (found := re.search("<swift_(retain|release)", text)) else "store"
        for text in kernel.code.values()
        if "<swift_" in text or is_step(kernel, "store", text)
    ]
    if " ".join(["retain store release"] * LANES) not in " ".join(steps):
        yield "not a retain, a store and a release in each lane"


def load_barrier_faults(kernel, loads=LANES):
    if not callees_of(kernel) & {"bb_zgc_load_slow", "shenandoah_heal"}:
        yield "nothing heals a slot"
    steps = LOADS[kernel.barrier][kernel.architecture == "aarch64"]
    found = len(re.findall(steps, "; ".join(kernel.code.values())))
    if kernel.variant.startswith("asm") and found < loads:
        yield f"{found} of {loads} load barriers"


def hook_faults(kernel):
    """What the loops of loads, atomics and overlaps must hold."""
    code, callees = kernel.code.values(), callees_of(kernel)
    lane = EXPECTED[kernel.barrier][0] or Counter()
    is_satb = "bb_satb_log_range" in EXPECTED[kernel.barrier][1]
    if kernel.barrier in LOADS and kernel.loop in ("load", "weak"):
        yield from load_barrier_faults(kernel)
    if kernel.loop == "overlap":
        yield from copy_faults(kernel)
    elif kernel.loop == "cas":
        wanted = [step for step in ("card_shift", "region_shift", "fence") if lane[step]]
        yield from (f"no {step}" for step in wanted if not count(kernel, step, code))
        has_hook = not kernel.barrier.startswith("rc_") or kernel.barrier in ("rc_atomic", "rc_cas")
        if has_hook and not any(COMPARE_AND_SET.match(text) for text in code):
            yield "no compare-and-set"
    elif is_satb and kernel.loop == "weak":
        if count(kernel, "byte_load", code) < LANES or "bb_queue_push_slow" not in callees:
            yield "no pre barrier"
    elif kernel.loop == "weak" and kernel.barrier in KEEP_ALIVE:
        if KEEP_ALIVE[kernel.barrier] not in callees:
            yield "nothing keeps the target alive"
    elif not kernel.barrier.startswith("rc_") and kernel.barrier not in ("zgc", *LOADS):
        turn = kernel.shortest_turn()
        if callees or any(not (PLAIN.match(text) or LOOP_CONTROL.match(text)) for text in turn):
            yield "more than loads and loop control"
        if sum(len(LOADED.findall(text)) for text in turn) < 2 * LANES:
            yield "not two loads a lane"


def faults(kernel):
    if min(kernel.code) % 64:
        yield "not aligned to 64 bytes"
    if any(INDIRECT_CALL.match(text) for text in kernel.code.values()):
        yield "an indirect call"
    if kernel.loop != "commands" and (
        others := callees_of(kernel) - SLOW_PATHS - helpers_of(kernel)
    ):
        yield f"calls {sorted(others)}"
    if kernel.loop in HOOK_LOOPS and kernel.barrier in EXPECTED:
        yield from hook_faults(kernel)
    if kernel.loop == "loaded":
        yield from load_barrier_faults(kernel, 2 * LANES)
    if kernel.loop not in LOOPS:
        return
    if kernel.barrier not in EXPECTED:
        yield "its barrier is not in the table"
    elif kernel.loop == "copy":
        yield from copy_faults(kernel)
    elif kernel.barrier == "rc_swift":
        yield from swift_faults(kernel)
    elif kernel.barrier in HELPERS:
        yield from helper_faults(kernel)
    else:
        yield from lane_faults(kernel)
        if kernel.barrier == "none":
            yield from baseline_faults(kernel)


@pytest.mark.parametrize("symbol", KERNELS)
def test_kernel(symbol):
    assert list(faults(KERNELS[symbol])) == []


def layouts_of(kernel):
    def name_of(text):
        return next((word for step, word in WORDS.items() if is_step(kernel, step, text)), None)

    return {kernel.layout(line, name_of) for line in kernel.straight_lines()}


def store_loops(build):
    return [
        symbol
        for symbol, kernel in KERNELS.items()
        if kernel.loop in ("field", "array")
        and kernel.variant.split("_")[0] == build
        and kernel.barrier not in HELPERS
    ]


@pytest.mark.parametrize("symbol", [each for each in store_loops("asm") if "_rc_" not in each])
def test_layout(symbol):
    kernel = KERNELS[symbol]
    assert layouts_of(kernel) == {" ".join([lane] * LANES) for lane in LAYOUTS[kernel.barrier]}


@pytest.mark.parametrize("symbol", [each for each in store_loops("c") if "post_jep522" in each])
def test_jep522_in_c_marks_in_line_too(symbol):
    kernel = KERNELS[symbol]
    (line,) = kernel.straight_lines()
    # Clang makes the last lane's exit the loop's own branch, which leaves that mark beyond it.
    assert count(kernel, "card_store", map(kernel.code.get, line)) >= LANES - 1


def test_every_barrier_has_its_kernels():
    assert set(EXPECTED) <= set(barriers(os.environ["BARRIERBENCH"]))
    for barrier in EXPECTED:
        for loop in LOOPS:
            for variant in ("c",) if barrier in C_ONLY else ("c", "asm"):
                assert f"bb_kernel_{barrier}_{loop}_{variant}" in KERNELS


def test_lse_kernels_use_lse_and_the_others_do_not():
    for kernel in KERNELS.values():
        # The verifier's loop is never timed, and only calls the kernel that all barriers share.
        is_inlined = kernel.loop != "commands"
        if kernel.architecture == "aarch64" and kernel.barrier == "rc_atomic" and is_inlined:
            exclusive = any(re.match(r"stl?xr ", text) for text in kernel.code.values())
            single = any(re.match(r"ldadd|stadd|swp", text) for text in kernel.code.values())
            assert (single, exclusive) == ("lse" in kernel.variant, "lse" not in kernel.variant)


def damaged(symbol, step, x86_64_text, aarch64_text):
    """The kernel, with one lane's step replaced."""
    kernel = KERNELS[f"bb_kernel_{symbol}"]
    places = [address for address, text in kernel.code.items() if is_step(kernel, step, text)]
    text = aarch64_text if kernel.architecture == "aarch64" else x86_64_text
    return kernel.with_instruction(places[len(places) // 2], text)


@pytest.mark.parametrize(
    "damage, fault",
    [
        (("card_field_asm", "card_store", "nop", "nop"), "7 of 8 card_store"),
        (("g1_post_array_c", "fence", "nop", "nop"), "7 of 8 fence"),
        (("satb_field_asm", "queue_step", "call 0 <f>", "bl 0 <f>"), "7 of 8 queue_step"),
        (("card_array_c", "card_shift", "call 0 <f>", "bl 0 <f>"), "every way"),
        (("card_field_c", "card_shift", "call rax", "blr x3"), "an indirect call"),
        (("card_field_c", "card_shift", "mfence", "dmb ish"), "a needless fence"),
        (("card_field_c", "card_shift", "movups xmm0,xmm1", "ldr q0,[x1]"), "to the stack"),
        (("none_field_c", "store", "imul rax,rax", "mul x0,x0,x0"), "more than loads"),
    ],
)
def test_damage_to_one_lane_is_noticed(damage, fault):
    assert any(fault in each for each in faults(damaged(*damage)))


@pytest.mark.parametrize("barrier", sorted(set(EXPECTED) - {"none"}) + ["unlisted"])
@pytest.mark.parametrize("loop", LOOPS)
def test_the_baseline_does_not_pass_for_a_barrier(barrier, loop):
    assert list(faults(replace(KERNELS[f"bb_kernel_none_{loop}_c"], barrier=barrier)))


@pytest.mark.parametrize(
    "loop, barrier, other",
    [
        ("weak", "satb", "none"),
        ("weak", "none", "satb"),
        ("load", "zgc_full", "zgc"),
        ("load", "shenandoah", "none"),
        ("cas", "card", "none"),
        ("overlap", "g1", "none"),
    ],
)
@pytest.mark.suite("exhaustive")
def test_a_hook_of_another_barrier_is_noticed(loop, barrier, other):
    assert list(faults(replace(KERNELS[f"bb_kernel_{other}_{loop}_asm"], barrier=barrier)))


def test_a_misplaced_kernel_is_noticed():
    kernel = KERNELS["bb_kernel_none_copy_c"]
    moved = replace(kernel, code={address + 16: text for address, text in kernel.code.items()})
    assert list(faults(moved)) == ["not aligned to 64 bytes"]
