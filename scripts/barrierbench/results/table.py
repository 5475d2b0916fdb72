"""The cells of a result CSV, as the binary wrote it or as a spreadsheet saved it again."""

import csv
import itertools
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from barrierbench.errors import Refusal
from barrierbench.files import unguarded

SEPARATORS = ",;\t|"
LINES_ABOVE_HEADER_LIMIT = 30
HEADER_LIMIT_CHARACTERS = 1 << 16
WHOLE_NUMBER = re.compile(r"(\d{1,18})(?:[.,](?!000$)0+)?", re.ASCII)
DECIMAL_NUMBER = re.compile(r"[+-]?(?:\d+|(?=[.,]\d))([.,]?)\d*(?:[eE][+-]?\d+)?", re.ASCII)
RESAVE = "use the original file, or save it with a plain number format"


def column_name(cell: str) -> str:
    return "_".join(unguarded(cell).lower().split())


def text(cell: str) -> str:
    """On one line, and with no character that SVG or a terminal would act on."""
    cell = unguarded(cell.strip())
    return cell if cell.isprintable() else "".join(c if c.isprintable() else " " for c in cell)


def whole_number(cell: str) -> int:
    if match := WHOLE_NUMBER.fullmatch(cell):
        return int(match[1])
    raise ValueError(f"{cell!r:.40} is not a whole number in plain digits; {RESAVE}")


class Numbers:
    """A file has one decimal mark. A second kind can only be grouping digits, and is refused."""

    def __init__(self) -> None:
        self._mark = ""

    def parse(self, cell: str) -> float:
        match = DECIMAL_NUMBER.fullmatch(cell)
        number = float(cell.replace(",", ".")) if match else math.nan
        if not match or not abs(number) < 1e30:
            raise ValueError(f"{cell!r:.40} is not a number; {RESAVE}")
        if match[1] and match[1] != self._mark:
            if self._mark:
                raise ValueError(
                    f"{cell!r:.40} has '{match[1]}' where earlier numbers have '{self._mark}', so "
                    f"one of them groups digits; {RESAVE}"
                )
            self._mark = match[1]
        return number


def find_header(stream: TextIO) -> tuple[int, str, list[str]]:
    """Its line number, its separator, and its columns."""
    for number in range(1, LINES_ABOVE_HEADER_LIMIT + 2):
        line = stream.readline(HEADER_LIMIT_CHARACTERS)
        for separator in SEPARATORS:
            cells: list[str] = next(
                csv.reader([line], delimiter=separator, skipinitialspace=True), []
            )
            columns = [column_name(cell) for cell in cells]
            if {"operation", "pattern", "setting"} <= set(columns):
                raise Refusal("it is from 'barrierbench atomics', and has no barriers in it")
            if len({"barrier", "workload", "status", "overhead_ns"} & set(columns)) >= 3:
                return number, separator, columns
    raise Refusal(
        "it has no header with the columns barrier, workload, status and overhead_ns, so it is "
        "not from 'barrierbench run --csv' or 'barrierbench sweep'"
    )


def read_table(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The header, then every row with something in it, each with its line number."""
    header_line = last_line = 0
    try:
        with path.open(encoding="utf-8-sig", newline="") as stream:
            header_line, separator, columns = find_header(stream)
            yield header_line, columns
            reader = csv.reader(stream, delimiter=separator, skipinitialspace=True, strict=True)
            status = columns.index("status") if "status" in columns else 0
            for cells in reader:
                last_line = reader.line_num
                # Files joined with cat repeat their header.
                if any(column_name(cell) == "status" for cell in cells[status : status + 1]):
                    names = (column_name(cell.lstrip("\ufeff")) for cell in cells)
                    if any(a != b for a, b in itertools.zip_longest(names, columns, fillvalue="")):
                        raise csv.Error("a second header has other columns; give the files apart")
                elif any(map(str.strip, cells)):
                    yield header_line + last_line, cells
    except UnicodeDecodeError as error:
        raise Refusal("it is not UTF-8 text; save it as 'CSV UTF-8'") from error
    except csv.Error as error:
        raise Refusal(f"near line {header_line + last_line + 1}: {error}") from error
    except OSError as error:
        raise Refusal(f"cannot read it: {error.strerror}") from error
