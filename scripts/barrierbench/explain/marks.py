"""Which instructions are the barrier's, by the compiler's record of inlined calls."""

import itertools
import os
import re
from collections.abc import Sequence
from enum import Enum
from pathlib import PurePath
from typing import NamedTuple

from barrierbench.explain.disassembly import PADDING, Code
from barrierbench.explain.replay import Kernel
from barrierbench.explain.tools import Tools, Unavailable

# The headers that call a barrier's fast paths.
LOOP_HEADERS = ("loops.h", "programs.h", "locals.h")
# From the folder of those headers: what the loops and the baseline use too.
SHARED_HEADER = re.compile(r"(\.\./((include/)?barrierbench/(arch/)?|runtime/(heap/)?))?\w+\.h")
WRITES = ("bb_store", "bb_store_bits", "bb_copy")


class Role(Enum):
    LOOP = " "
    WRITE = "="
    BARRIER = "*"


class Frame(NamedTuple):
    function: str
    path: PurePath
    line: str


class Mark(NamedTuple):
    role: Role
    source: str = ""


def parse_frames(text: str) -> dict[int, list[Frame]]:
    """Takes the output of `addr2line -a -f -i`. The outermost frame comes first."""
    stacks = {}
    for address, body in re.findall(r"^0x([0-9a-f]+)\n((?:(?!0x).*\n)*)", text, re.MULTILINE):
        lines = body.splitlines()
        places = (line.partition(" (discriminator")[0].rpartition(":") for line in lines[1::2])
        frames = [Frame(name, PurePath(p[0]), p[2]) for name, p in zip(lines[::2], places)]
        stacks[int(address, 16)] = frames[::-1]
    return stacks


def mark_of(frames: Sequence[Frame], loop_folder: PurePath) -> Mark:
    """The first call out of the loop's own code is to a shared helper, or else to the barrier."""

    def is_loop(frame: Frame) -> bool:
        is_header = frame.path.parent == loop_folder and frame.path.name in LOOP_HEADERS
        return is_header or frame.function.startswith(("bb_kernel_", "bb_body_", "bb_loop_"))

    called = list(itertools.dropwhile(is_loop, frames))
    if any(frame.function in WRITES for frame in called):
        return Mark(Role.WRITE)
    if not called or SHARED_HEADER.fullmatch(os.path.relpath(called[0].path, loop_folder)):
        return Mark(Role.LOOP)
    innermost = called[-1]
    return Mark(Role.BARRIER, f"{innermost.function} {innermost.path.name}:{innermost.line}")


def find_marks(tools: Tools, kernel: Kernel, code: Code) -> dict[int, Mark]:
    addresses = [hex(at) for at, text in code.texts.items() if not PADDING.match(text)]
    stacks = parse_frames(tools.output("addr2line", "-afi", "-e", kernel.file, *addresses))
    folders = (
        frame.path.parent
        for frames in stacks.values()
        for frame in frames
        if frame.function.startswith("bb_loop_") and frame.path.name in LOOP_HEADERS
    )
    if not (loop_folder := next(folders, None)):
        raise Unavailable(f"'{kernel.file}' has no record of inlining; compile it with -g1")
    return {address: mark_of(frames, loop_folder) for address, frames in stacks.items()}
