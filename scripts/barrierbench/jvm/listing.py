"""C2's loop beside ours. With no disassembler plug-in, HotSpot prints its code in hexadecimal."""

import itertools
import platform
import re
from collections.abc import Iterator
from contextlib import closing

from barrierbench.binary import Binary
from barrierbench.explain.disassembly import (
    LINE,
    PADDING,
    Code,
    branch_target,
    disassemble,
    listing_options,
    tidy,
)
from barrierbench.explain.flow import cycle_through, loops
from barrierbench.explain.replay import read_kernels, replay_command
from barrierbench.explain.tools import Tools, Unavailable
from barrierbench.jvm.driver import Case, Launcher, Machine, Driver
from barrierbench.jvm.rounds import Loop, operand_options

COLUMN_CHARACTERS = 56
HEXADECIMAL_LINE = re.compile(r"^ +0x([0-9a-f]+): ([0-9a-f |]+)$", re.MULTILINE)


def machine_code(log: str, method: str) -> bytes:
    """Of the method's last whole compilation; a % marks one that was entered from inside a loop."""
    compilations = re.findall(r"^Compiled method \(c2\)(.*)\n((?s:.*?))\[/MachCode\]", log, re.M)
    bodies = [body for title, body in compilations if f"::{method} " in title and "%" not in title]
    if not bodies:
        raise Unavailable("this JVM printed no code in hexadecimal; does it load hsdis?")
    lines = HEXADECIMAL_LINE.findall(re.split(r"\[(Stub Code|Exception Handler)\]", bodies[-1])[0])
    code = bytearray()
    for address, digits in lines:
        offset = int(address, 16) - int(lines[0][0], 16)
        code[offset:] = bytes.fromhex(digits.replace("|", ""))
    return bytes(code)


def c2_code(tools: Tools, launcher: Launcher, machine: Machine, case: Case) -> Code:
    method = "copy" if case.copy_length else "store"
    flags = [f"-XX:CompileCommand=print,Kernels::{method}"]
    with closing(Driver(launcher, machine, [case], 1, flags)) as driver:
        driver.faults()
        code = launcher.classes / "code.bin"
        code.write_bytes(machine_code(driver.log(), method))
    architecture = platform.machine()
    target = "i386:x86-64" if architecture == "x86_64" else architecture
    options = ["-D", "-bbinary", f"-m{target}", *listing_options(architecture)]
    lines = LINE.findall(tools.output("objdump", *options, str(code)))
    # Targets take the form that they have in a file with symbols.
    branch = re.compile(r"^((?:j[a-z]+|b|b\.[a-z]+|[ct]bn?z) (?:.*,)?)0x([0-9a-f]+)$")
    return Code(
        architecture,
        {int(at, 16): branch.sub(r"\1\2 <>", tidy(text)) for at, _, text in lines},
        {int(at, 16): len(raw.replace(" ", "")) // 2 for at, raw, _ in lines},
    )


def largest_cycle(code: Code) -> frozenset[int]:
    heads = {branch_target(text) or 0 for text in code.texts.values()} & code.texts.keys()
    return max((cycle_through(code, head) for head in heads), key=len, default=frozenset())


def loop_lines(code: Code, loop: frozenset[int]) -> Iterator[str]:
    """Addresses count from the function's start."""
    start = next(iter(code.texts))
    following = min(loop, default=0)
    for at in sorted(loop):
        if at != following:
            yield "      ..."
        following = at + code.sizes_bytes[at]
        text = code.texts[at].replace(" PTR", "")
        if (target := branch_target(text)) is not None:
            text = re.sub(r"[0-9a-f]+ <.*", f"{target - start:x}", text)
        yield f"{at - start:4x}  {'nop' if PADDING.match(text) else text}"


def side_by_side(binary: Binary, launcher: Launcher, machine: Machine, case: Case) -> list[str]:
    tools = Tools()
    theirs = c2_code(tools, launcher, machine, case)
    selection = [f"--barrier={machine.collector.model}", f"--workload={case.workload}"]
    selection += [f"--oops={machine.oops}", "--marking=off"]
    selection += operand_options([Loop(machine, case)])
    row = binary.table(["run", *selection, "--dry-run"])[0]
    replayed = tools.run([*replay_command(binary, selection, row), "--dry-run"])
    kernel = read_kernels(replayed, row).barrier
    ours = disassemble(tools, kernel)
    left = [f"C2, {machine.collector.name}, {machine.oops}"]
    left += loop_lines(theirs, largest_cycle(theirs))
    right = [kernel.symbol, *loop_lines(ours, frozenset().union(*loops(ours)))]
    pairs = itertools.zip_longest(left, right, fillvalue="")
    return [f"{first:{COLUMN_CHARACTERS}} {second}".rstrip() for first, second in pairs]
