"""The timed kernels of a barrierbench binary, as objdump shows them, and the paths through them."""

import itertools
import os
import re
import subprocess
from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cache

from barrierbench.explain import flow
from barrierbench.explain.disassembly import (
    CALL,
    PADDING,
    Code,
    architecture_of,
    branch_target,
    listing_options,
    parse_functions,
    successors,
)

INDIRECT_CALL = re.compile(r"(notrack )?call (?![0-9a-f]+ <)|blr")


@dataclass(frozen=True)
class Kernel:
    symbol: str
    architecture: str
    barrier: str
    loop: str
    variant: str
    code: dict  # address: instruction, in order

    def with_instruction(self, address, text):
        return replace(self, code={**self.code, address: text})

    def call_free_successors(self):
        return {
            address: [each for each in targets if not CALL.match(self.code[each])]
            for address, targets in successors(self.code).items()
        }

    def best_turn(self, score):
        """The instructions of the call-free way round the loop with the highest total score, and
        of those the shortest. An inner loop is passed once. Empty if every way has a call."""
        edges = self.call_free_successors()
        wraps = flow.wraps(Code(self.architecture, self.code, {}))
        best_from = {}

        def best_after(address):
            ways = [(0, 0, []) if each in wraps else visit(each) for each in edges[address]]
            if not any(ways):
                return None
            total, brevity, rest = max(filter(None, ways))
            return total + score(self.code[address]), brevity - 1, [self.code[address], *rest]

        def visit(address):
            if address not in best_from:
                best_from[address] = None
                best_from[address] = best_after(address)
            return best_from[address]

        return max(filter(None, map(visit, wraps)), default=(0, 0, []))[2]

    def shortest_turn(self):
        return self.best_turn(lambda text: 0)

    def straight_lines(self):
        """For each loop, the addresses of the way round it that takes the fewest jumps."""
        sizes_bytes = {first: second - first for first, second in itertools.pairwise(self.code)}
        code = Code(self.architecture, self.code, {**sizes_bytes, max(self.code): 0})
        return [sorted(flow.straight_turn(code, loop)) for loop in flow.loops(code)]

    def layout(self, line, name_of):
        """A straight line in words: what `name_of` calls each instruction, if anything, and where
        each branch goes if it is taken. `skip(...)` jumps over those words. `stub(...)` leaves the
        line for a block in which `back` is a branch that rejoins it, and `call` one to a call."""
        edges = successors(self.code)
        loop = flow.cycle_through(Code(self.architecture, self.code, {}), line[0])

        def words_of_stub(address):
            while address not in line:
                text, (following, *taken) = self.code[address], edges[address]
                if CALL.match(text):
                    yield "call"
                    return
                yield from filter(None, [name_of(text)])
                for target in taken:
                    words = " ".join(words_of_stub(target))
                    yield {"": "back", "call": "call"}.get(words, f"stub({words})")
                address = following

        words, open_skips = [], []
        for address in line:
            words += [")"] * open_skips.count(address)
            text = self.code[address]
            words += filter(None, [name_of(text)])
            target = branch_target(text)
            if target not in loop or (address, target) == (line[-1], line[0]):
                continue
            if len(edges[address]) == 1:
                words.append("jump")
            elif target in line:
                words.append("skip(")
                open_skips.append(target)
            else:
                words.append(f"stub({' '.join(words_of_stub(target))})")
        return " ".join(words).replace("( ", "(").replace(" )", ")")


def objdump(*arguments):
    command = [os.environ.get("OBJDUMP", "objdump"), *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@cache
def barriers(binary):
    return re.findall(r" O .* bb_barrier_(\w+)$", objdump("--syms", binary), re.MULTILINE)


@cache
def timed_kernels(binary):
    """By symbol."""
    architecture = architecture_of(objdump("-f", binary))
    listing = objdump("--disassemble", *listing_options(architecture), binary)
    names = "|".join(sorted(barriers(binary), key=len, reverse=True))
    kernels = {}
    for symbol, code in parse_functions(listing, architecture, "bb_kernel_").items():
        parts = re.fullmatch(
            rf"bb_kernel_({names})_(\w+?)_((?:c|asm)(?:_lse)?(?:_narrow|_trial)?)", symbol
        )
        assert parts, f"{symbol} is not named bb_kernel_<barrier>_<loop>_<variant>"
        kernels[symbol] = Kernel(symbol, architecture, *parts.groups(), code.texts)
    return kernels


def without_addresses(texts):
    """A call keeps its name, and a branch its distance from the function's start."""
    named = (re.sub(r"[0-9a-f]+ <(\w+?)(@plt)?((\+\w+)?)>", r"\1\3", t) for t in texts.values())
    return [re.sub(r"rip\+0x\w+", "rip", text) for text in named if not PADDING.match(text)]


def without_distances(texts):
    """As without_addresses, but a branch keeps only which instruction it goes to."""
    addresses = [address for address, text in texts.items() if not PADDING.match(text)]

    def numbered(branch):
        target = int(branch[1], 16)
        return f"instruction {bisect_left(addresses, target)}" if target in texts else branch[0]

    return without_addresses(
        {address: re.sub(r"([0-9a-f]+) <[^>]+>", numbered, text) for address, text in texts.items()}
    )
