"""Writing files so that a reader sees the old one or the new one, whole."""

import csv
import errno
import math
import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TextIO

from barrierbench.errors import Failure, Refusal

FORMULA_STARTS = frozenset("=+-@\t\r")
NEGATIVE_NUMBER = re.compile(r"-\d+\.?\d*(e[+-]?\d+)?")
# What SVG forbids, or a terminal would act on.
CONTROL_CHARACTER = re.compile("[\x00-\x1f\x7f-\x9f\ufffe\uffff]")
TEMPORARY_SUFFIX = ".partial"
MOST_LINKS = 40  # as in Linux


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Refusal(f"cannot make the folder '{path}': {error.strerror}") from error


def descriptor_behind(path: Path) -> int | None:
    """Of a path such as /dev/stdout. A new file in its place would be lost to whoever opened it."""
    own_descriptors = os.path.realpath("/proc/self/fd")
    for _ in range(MOST_LINKS):
        if path.name.isdecimal() and os.path.realpath(path.parent) == own_descriptors:
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def is_same_path(first: Path, second: Path) -> bool:
    """Unlike Path.resolve, this does not raise for links that form a loop."""
    return os.path.realpath(first) == os.path.realpath(second)


def mode_of(path: Path) -> int | None:
    """None if there is no such file yet. Raises what writing to it would, without opening it:
    opening and closing a pipe would end its reader's input."""
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        return None
    if stat.S_ISDIR(mode):
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
    if not os.access(path, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    return mode


def open_text(file: Path | int) -> TextIO:
    return open(file, "w", encoding="utf-8", errors="replace", newline="")


def temporary_for(target: Path) -> Path:
    return target.with_name(f".{target.name}{TEMPORARY_SUFFIX}")


@contextmanager
def replacing_whole(target: Path, mode: int | None) -> Iterator[TextIO]:
    temporary = temporary_for(target)
    stream = open_text(temporary)
    try:
        with stream:
            if mode is not None:
                os.fchmod(stream.fileno(), stat.S_IMODE(mode))
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def open_output(path: Path) -> AbstractContextManager[TextIO]:
    if (descriptor := descriptor_behind(path)) is not None:
        sys.stdout.flush()
        return open_text(os.dup(descriptor))
    mode = mode_of(path)
    if mode is None or stat.S_ISREG(mode):
        return replacing_whole(path.resolve(), mode)
    return open_text(path)


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """A link is followed, and a pipe, a device or a descriptor is written through."""
    try:
        with open_output(path) as stream:
            yield stream
    except OSError as error:
        raise Failure(f"cannot write '{path}': {error.strerror}") from error


def write_text(path: Path, text: str) -> None:
    with replacing(path) as stream:
        stream.write(text)


def number_cell(number: float) -> str:
    return "" if math.isnan(number) else f"{number:.10g}"


def guarded(cell: str) -> str:
    """A spreadsheet takes a cell that starts with an apostrophe as text, not as a formula."""
    is_formula = cell[:1] in FORMULA_STARTS and not NEGATIVE_NUMBER.fullmatch(cell)
    return "'" + cell if is_formula else cell


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:2] in FORMULA_STARTS else cell


def write_rows(stream: TextIO, header: Sequence[str], rows: Iterable[Iterable[str]]) -> None:
    writer = csv.writer(stream)
    writer.writerow(map(guarded, header))
    writer.writerows([guarded(x) if x[:1] in FORMULA_STARTS else x for x in row] for row in rows)


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[str]]) -> None:
    with replacing(path) as stream:
        write_rows(stream, header, rows)


def require_writable(name: str | Path | None, option: str = "--csv") -> None:
    """Of an option that names an output: now, and not after minutes of work."""
    if name is None or name == "-":
        return
    path = Path(name)
    try:
        # A Path forgets the slash, and would name a file.
        if str(name).endswith("/"):
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        if (descriptor := descriptor_behind(path)) is not None:
            os.write(descriptor, b"")
        elif (mode := mode_of(path)) is None or stat.S_ISREG(mode):
            temporary = temporary_for(path.resolve())
            temporary.touch()
            temporary.unlink()
    except OSError as error:
        raise Refusal(f"{option}: cannot write '{name}': {error.strerror}") from error


def save_rows(csv_name: str | None, rows: Sequence[Mapping[str, str]]) -> None:
    """Does what a --csv option asks. The rows all have the same columns."""
    if csv_name is None or not rows:
        return
    table = list(rows[0]), (row.values() for row in rows)
    if csv_name == "-":
        write_rows(sys.stdout, *table)
    else:
        write_csv(Path(csv_name), *table)
