"""This machine's data caches, in the nearest shapes that callgrind can simulate."""

from pathlib import Path
from typing import NamedTuple

from barrierbench.units import parse_size, size_text

CPU_FOLDER = Path("/sys/devices/system/cpu")


class Cache(NamedTuple):
    size_bytes: int
    ways: int
    line_bytes: int

    def __str__(self) -> str:
        return f"{size_text(self.size_bytes)} {self.ways}-way"

    def simulable(self) -> "Cache":
        """The sets must number a power of two, so the ways make up the size."""
        lines = self.size_bytes // self.line_bytes
        sets = 1 << max(lines // self.ways, 1).bit_length() - 1
        ways = round(lines / sets)
        return Cache(sets * ways * self.line_bytes, ways, self.line_bytes)


def read_cache(folder: Path) -> Cache | None:
    names = ("size", "ways_of_associativity", "coherency_line_size")
    try:
        numbers = [parse_size((folder / name).read_text().strip()) or 0 for name in names]
    except OSError:
        return None
    return Cache(*numbers) if all(numbers) else None


def data_caches(cpu: str, cpu_folder: Path = CPU_FOLDER) -> tuple[Cache, Cache] | None:
    """The first level and the last, unless the system does not describe them."""
    try:
        levels = {
            int((folder / "level").read_text()): read_cache(folder)
            for folder in (cpu_folder / f"cpu{cpu}/cache").glob("index*")
            if (folder / "type").read_text().strip() != "Instruction"
        }
    except (OSError, ValueError):
        return None
    first, last = levels.get(1), levels.get(max(levels, default=0))
    return (first.simulable(), last.simulable()) if first and last and len(levels) > 1 else None
