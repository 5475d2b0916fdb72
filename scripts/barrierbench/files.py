"""Writing files so that a reader sees the old one or the new one, whole."""

import csv
import math
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from barrierbench.errors import Failure, Refusal

FORMULA_STARTS = frozenset("=+-@\t\r")
NEGATIVE_NUMBER = re.compile(r"-\d+\.?\d*(e[+-]?\d+)?")
# What SVG forbids, or a terminal would act on.
CONTROL_CHARACTER = re.compile("[\x00-\x1f\x7f-\x9f\ufffe\uffff]")
TEMPORARY_SUFFIX = ".partial"


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Refusal(f"cannot make the folder '{path}': {error.strerror}") from error


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    temporary = path.with_name(f".{path.name}{TEMPORARY_SUFFIX}")
    try:
        with temporary.open("w", encoding="utf-8", errors="replace", newline="") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        temporary.replace(path)
    except OSError as error:
        raise Failure(f"cannot write '{path}': {error.strerror}") from error
    finally:
        temporary.unlink(missing_ok=True)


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


def require_writable(csv_name: str | None) -> None:
    """Of a --csv option: now, and not after minutes of work."""
    if csv_name is None or csv_name == "-":
        return
    path = Path(csv_name)
    if path.exists() and not path.is_file():
        raise Refusal(f"--csv: '{csv_name}' is not a regular file; - is standard output")
    if not os.access(path.resolve().parent, os.W_OK | os.X_OK):
        raise Refusal(f"--csv: cannot write '{csv_name}': its folder is missing or read-only")


def save_rows(csv_name: str | None, rows: Sequence[Mapping[str, str]]) -> None:
    """Does what a --csv option asks. The rows all have the same columns."""
    if csv_name is None or not rows:
        return
    table = list(rows[0]), (row.values() for row in rows)
    if csv_name == "-":
        write_rows(sys.stdout, *table)
    else:
        write_csv(Path(csv_name).resolve(), *table)
