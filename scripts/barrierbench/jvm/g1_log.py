"""What G1's log says of its concurrent work while a program was being timed."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

# From and to, in seconds of the monotonic clock.
Span = tuple[float, float]

LINE = re.compile(r"^\[(\d+)ns\] (?:GC\(\d+\) )?(.*)$", re.MULTILINE)
# G1 logs these as each young collection starts. They count from the one before.
REFINEMENT = re.compile(
    r"(Mutator|Concurrent) refinement: \S+ refined: (\d+), precleaned: \d+, dirtied: (\d+)"
)


def log_option(path: Path) -> str:
    return f'-Xlog:gc=info,gc+refine+stats=debug:file="{path}":timenanos:filecount=0'


def seconds_within(turns: Sequence[Span], start: float, end: float) -> float:
    return sum(max(0, min(end, last) - max(start, first)) for first, last in turns)


def marking_spans(lines: Sequence[tuple[float, str]]) -> Iterator[Span]:
    """The pre-write barrier logs from a cycle's start until its remark, or until it is given up."""
    start = None
    for moment, text in lines:
        if text == "Concurrent Mark Cycle":
            start = moment
        elif start is not None and text.startswith(("Pause Remark", "Pause Full")):
            yield start, moment
            start = None
    if start is not None:
        yield start, float("inf")


def figures_of(log: str, turns: Sequence[Span]) -> dict[str, float]:
    """Rates are for each second that the JVM was let run. They need two collections."""
    lines = [(int(stamp) / 1e9, text) for stamp, text in LINE.findall(log)]
    marking = sum(seconds_within(turns, *span) for span in marking_spans(lines))
    figures = {"marking_percent": 100 * marking / seconds_within(turns, 0, float("inf"))}
    counts: dict[str, list[tuple[float, int, int]]] = {"Mutator": [], "Concurrent": []}
    for moment, text in lines:
        if moment >= turns[0][0] and (match := REFINEMENT.match(text)):
            counts[match[1]].append((moment, int(match[2]), int(match[3])))
    for column, side, index in (
        ("dirtied_cards_per_s", "Mutator", 2),
        ("mutator_refined_cards_per_s", "Mutator", 1),
        ("concurrently_refined_cards_per_s", "Concurrent", 1),
    ):
        seen = counts[side]
        if seen and (seconds := seconds_within(turns, seen[0][0], seen[-1][0])):
            figures[column] = sum(each[index] for each in seen[1:]) / seconds
    return figures
