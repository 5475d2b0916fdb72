"""The ways round a kernel's loop. A turn is a list of addresses, in the order of running."""

import heapq
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from barrierbench.explain.callgrind import Profile
from barrierbench.explain.disassembly import Code, branch_target, successors
from barrierbench.explain.tools import Unavailable

# bb_cpu_wrap, which every loop runs once a step.
WRAP = re.compile(r"cmp (\w+),\w+; (cmove \1,\w+|csel \1,\w+,\1,eq)")
# Of the turns, for one way round to stand for them all.
LEAST_DOMINANT_SHARE = 0.8


def wraps(code: Code) -> list[int]:
    pairs = itertools.pairwise(code.texts.items())
    return [at for (_, first), (at, second) in pairs if WRAP.fullmatch(f"{first}; {second}")]


def steps_in(code: Code, turn: Iterable[int]) -> int:
    """More than one only if the compiler has unrolled the loop further."""
    return len(set(wraps(code)).intersection(turn))


def reachable(edges: Mapping[int, Sequence[int]], start: int) -> set[int]:
    found: set[int] = set()
    pending = [start]
    while pending:
        fresh = set(edges[pending.pop()]) - found
        found |= fresh
        pending += fresh
    return found


def cycle_through(code: Code, address: int) -> frozenset[int]:
    """The instructions that lie on any way from this one back to it."""
    forward = successors(code.texts)
    backward = defaultdict(list)
    for source, targets in forward.items():
        for target in targets:
            backward[target].append(source)
    return frozenset(reachable(forward, address) & reachable(backward, address))


def loops(code: Code) -> list[frozenset[int]]:
    """The instructions of each. A barrier that hoists its marking test has two."""
    found = (cycle_through(code, at) for at in wraps(code))
    return [loop for loop in dict.fromkeys(found) if loop]


def running_loop(code: Code, profile: Profile | None) -> frozenset[int]:
    found = loops(code)
    if not found:
        raise Unavailable("the kernel's loop was not recognised")
    if profile:
        found = [loop for loop in found if any(map(profile.runs.get, loop))]
    if len(found) != 1:
        raise Unavailable("the kernel has several loops, and it takes valgrind to see which runs")
    return found[0]


def straight_turn(code: Code, loop: frozenset[int]) -> list[int]:
    """The way that takes the fewest jumps, which is what the compiler laid out in line."""
    edges = successors(code.texts)
    ways = [(0, 0, [start]) for start in wraps(code) if start in loop]
    settled = set()
    while True:
        jumps, length, path = heapq.heappop(ways)
        start, last = path[0], path[-1]
        if length and last == start:
            return path[1:]
        if (start, last) not in settled:
            settled.add((start, last))
            for target in edges[last]:
                is_jump = target != last + code.sizes_bytes[last]
                heapq.heappush(ways, (jumps + is_jump, length + 1, [*path, target]))


def only_turn(code: Code) -> list[int] | None:
    """Of a loop that has no choice to make."""
    found = loops(code)
    turn = straight_turn(code, found[0]) if len(found) == 1 else []
    return turn if turn and len(turn) == len(found[0]) else None


def dominant_turn(code: Code, profile: Profile) -> list[int]:
    """Follows every branch the way that it mostly went."""
    edges = successors(code.texts)
    start = max(wraps(code), key=lambda at: profile.runs.get(at, 0), default=0)
    turn: list[int] = []
    departures = 0
    address = start
    while profile.runs.get(address) and address not in turn:
        turn.append(address)
        if len(edges[address]) == 2:
            taken = profile.jumps.get((address, branch_target(code.texts[address]) or 0), 0)
            passed = profile.runs[address] - taken
            departures += min(taken, passed)
            address = edges[address][taken > passed]
        else:
            address = next(iter(edges[address]), 0)
    if turn and address in turn[1:]:
        raise Unavailable("the usual way round the loop has an inner loop")
    steps = sum(profile.runs.get(at, 0) for at in wraps(code))
    kept_steps = (profile.runs.get(start, 0) - departures) * steps_in(code, turn)
    if not turn or address != start or kept_steps < LEAST_DOMINANT_SHARE * steps:
        raise Unavailable(
            f"no one way round the loop takes {LEAST_DOMINANT_SHARE:.0%} of its turns"
        )
    return [*turn[1:], start]
