"""Machine code for x86-64 and AArch64, as GNU objdump shows it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from barrierbench.explain.replay import Kernel
from barrierbench.explain.tools import Malfunction, Tools, Unavailable

CALL = re.compile(r"(notrack )?call |bl |blr")
BRANCH = re.compile(r"(j[a-z]+|b|b\.[a-z]+|[ct]bn?z) (.*,)?(?P<target>[0-9a-f]+) <")
END = re.compile(r"ret|ud2|brk|(notrack )?jmp |b |br ")
PADDING = re.compile(r"(data16 |cs )*nop|xchg ax,ax$")
SHIFT = re.compile(r"(shr \w+,0x|lsr \w+,\w+,#)\w+")
FUNCTION = re.compile(r"^[0-9a-f]+ <([^>\n]+)>:\n((?:.+\n)*)", re.MULTILINE)
LINE = re.compile(r"^ *([0-9a-f]+):\t([0-9a-f ]+)\t(.*)", re.MULTILINE)


@dataclass(frozen=True)
class Code:
    """One function. Both mappings are by address, in order."""

    architecture: str
    texts: dict[int, str]
    sizes_bytes: dict[int, int]


def architecture_of(file_header: str) -> str:
    """Takes the output of `objdump -f`."""
    return "aarch64" if "aarch64" in file_header.rpartition("file format")[2] else "x86_64"


def listing_options(architecture: str) -> list[str]:
    return ["--insn-width=16", *(["-Mintel"] if architecture == "x86_64" else [])]


def tidy(text: str) -> str:
    """One space after the mnemonic, none after commas, and no comment."""
    return " ".join(re.sub(r"//.*|# .*", "", text).split()).replace(", ", ",")


def parse_functions(listing: str, architecture: str, prefix: str) -> dict[str, Code]:
    """Those whose symbol starts with `prefix`."""
    functions = {}
    for symbol, body in FUNCTION.findall(listing):
        if symbol.startswith(prefix):
            lines = [(int(address, 16), raw, text) for address, raw, text in LINE.findall(body)]
            functions[symbol] = Code(
                architecture,
                {address: tidy(text) for address, _, text in lines},
                {address: len(raw.replace(" ", "")) // 2 for address, raw, _ in lines},
            )
    return functions


def branch_target(text: str) -> int | None:
    branch = BRANCH.match(text)
    return int(branch["target"], 16) if branch else None


def successors(texts: Mapping[int, str]) -> dict[int, list[int]]:
    """Within the function. The next instruction, if control can reach it, comes first."""
    following: list[int | None] = [*list(texts)[1:], None]
    return {
        address: [
            target
            for target in (None if END.match(text) else after, branch_target(text))
            if target is not None and target in texts
        ]
        for (address, text), after in zip(texts.items(), following)
    }


def with_patches(code: Code, kernel: Kernel) -> Code:
    """The file has the default card and region shifts, which the binary rewrites in memory."""
    shifts = dict(kernel.patched_shifts)
    texts = dict(code.texts)
    for address, size_bytes in code.sizes_bytes.items():
        if (shift := shifts.get(address + size_bytes)) is not None:
            if not (match := SHIFT.fullmatch(texts[address])):
                raise Malfunction(f"'{texts[address]}' is patched, but is not a shift")
            texts[address] = match[1] + format(shift, "x" if match[1].endswith("0x") else "d")
    return Code(code.architecture, texts, code.sizes_bytes)


def disassemble(tools: Tools, kernel: Kernel) -> Code:
    architecture = architecture_of(tools.output("objdump", "-f", kernel.file))
    listing = tools.output(
        "objdump",
        f"--disassemble={kernel.symbol}",
        f"--start-address={kernel.address}",
        *listing_options(architecture),
        kernel.file,
    )
    code = parse_functions(listing, architecture, kernel.symbol).get(kernel.symbol)
    if not code or next(iter(code.texts), None) != kernel.address:
        raise Unavailable(f"'{kernel.file}' has no symbol {kernel.symbol}; do not strip it")
    return with_patches(code, kernel)
