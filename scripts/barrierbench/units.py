"""Sizes, times and counts, as the binary reads and prints them."""

import re
from collections.abc import Sequence

from barrierbench.errors import Refusal, did_you_mean

NUMBER = r"(\d+\.?\d*(?:e[+-]?\d+)?|\.\d+)"
SECONDS_IN = {"": 1, "us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "min": 60, "h": 3600}
SIZE_PREFIXES = ("", "K", "M", "G", "T")


def parse_seconds(text: str) -> float | None:
    match = re.fullmatch(NUMBER + r" *([a-z]*)", text.strip().lower())
    return float(match[1]) * SECONDS_IN[match[2]] if match and match[2] in SECONDS_IN else None


def parse_size(text: str) -> int | None:
    match = re.fullmatch(r"(\d+)([KMGT]?)", text)
    return int(match[1]) << 10 * SIZE_PREFIXES.index(match[2]) if match else None


def parse_words(option: str, text: str, known: Sequence[str]) -> list[str]:
    """A list with commas, in any letter case, or `all`."""
    words = [word.strip().lower() for word in text.split(",") if word.strip()]
    for word in words or [""]:
        if word not in (*known, "all"):
            raise Refusal(f"{option}: unknown name '{word:.80}'; {did_you_mean(word, known)}")
    return list(known if "all" in words else dict.fromkeys(words))


def size_text(size_bytes: int) -> str:
    power = 0
    while size_bytes and size_bytes % 1024 == 0 and power + 1 < len(SIZE_PREFIXES):
        size_bytes //= 1024
        power += 1
    return f"{size_bytes}{SIZE_PREFIXES[power]}"


def duration_text(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def counted(count: int, noun: str) -> str:
    ending = "" if count == 1 else "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{ending}"
