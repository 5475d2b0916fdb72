"""The cells of one of our CSVs, as a command wrote it or as a spreadsheet saved it again."""

import contextlib
import csv
import itertools
import math
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TextIO, TypeVar

from barrierbench.errors import Refusal
from barrierbench.files import CONTROL_CHARACTER, unguarded
from barrierbench.units import counted

SEPARATORS = ",;\t|"
LINES_ABOVE_HEADER_LIMIT = 30
HEADER_LIMIT_CHARACTERS = 1 << 16
WHOLE_NUMBER = re.compile(r"(\d{1,18})(?:[.,](?!000$)0+)?", re.ASCII)
DECIMAL_NUMBER = re.compile(r"[+-]?(?:\d+|(?=[.,]\d))([.,]?)\d*(?:[eE][+-]?\d+)?", re.ASCII)
PLAIN_NUMBERS = {mark: re.compile(f"[-+eE0-9{mark};]*") for mark in ".,"}
LARGEST_NUMBER = 1e30
# What R writes for an empty cell, and what some locales' spreadsheets write for a hyphen.
R_EMPTY = "NA"
MINUS_SIGN = "\u2212"
RESAVE = "use the original file, or save it with a plain number format"
GOOGLE_BENCHMARK_FORMS = {
    "JSON": re.compile(r'\A\s*\{\s*"(context"\s*:\s*\{|benchmarks"\s*:\s*\[)'),
    "CSV": re.compile("^name,iterations,real_time,cpu_time", re.MULTILINE),
    "table": re.compile("^Benchmark +Time +CPU +Iterations", re.MULTILINE),
}

Parsed = TypeVar("Parsed")


class Format(NamedTuple):
    """A header may lack one of the columns, so that its reader can name the one that is missing."""

    columns: tuple[str, ...]
    word_column: str  # no row has this column's own name in it, so that tells a repeated header
    writers: str


RESULTS = Format(
    ("barrier", "workload", "status", "overhead_ns"),
    "status",
    "'barrierbench run --csv' or 'barrierbench sweep'",
)


def column_name(cell: str) -> str:
    return "_".join(unguarded(cell).lower().split())


def text(cell: str) -> str:
    return CONTROL_CHARACTER.sub(" ", unguarded(unicodedata.normalize("NFC", cell).strip()))


def whole_number(cell: str) -> int:
    if match := WHOLE_NUMBER.fullmatch(cell):
        return int(match[1])
    raise ValueError(f"{cell!r:.40} is not a whole number in plain digits; {RESAVE}")


def in_column(column: str, parse: Callable[[str], Parsed], cell: str) -> Parsed:
    try:
        return parse(cell)
    except ValueError as error:
        raise ValueError(f"column '{column}': {error}") from error


class Numbers:
    """A file has one decimal mark. A second kind can only be grouping digits, and is refused."""

    def __init__(self) -> None:
        self._mark = ""

    def parse_row(self, cells: Sequence[str], columns: Sequence[str]) -> list[float]:
        """NaN for an empty cell. Checking a plain row in one piece saves a match for each cell."""
        joined = ";".join(cells)
        if self._mark and PLAIN_NUMBERS[self._mark].fullmatch(joined):
            with contextlib.suppress(ValueError):
                numbers = [float(x) if x else math.nan for x in joined.replace(",", ".").split(";")]
                is_sane = not any(abs(number) > LARGEST_NUMBER for number in numbers)
                if is_sane and len(numbers) == len(cells):
                    return numbers
        return [in_column(c, self._parse, cell.strip()) for c, cell in zip(columns, cells)]

    def _parse(self, cell: str) -> float:
        if not cell:
            return math.nan
        cell = cell.replace(MINUS_SIGN, "-")
        match = DECIMAL_NUMBER.fullmatch(cell)
        number = float(cell.replace(",", ".")) if match else math.nan
        if not match or not abs(number) <= LARGEST_NUMBER:
            raise ValueError(f"{cell!r:.40} is not a number; {RESAVE}")
        if match[1] and match[1] != self._mark:
            if self._mark:
                raise ValueError(
                    f"{cell!r:.40} has '{match[1]}' where earlier numbers have '{self._mark}', so "
                    f"one of them groups digits; {RESAVE}"
                )
            self._mark = match[1]
        return number


def find_header(stream: TextIO, wanted: Format) -> tuple[int, str, list[str]]:
    """Its line number, its separator, and its columns."""
    above = ""
    for number in range(1, LINES_ABOVE_HEADER_LIMIT + 2):
        line = stream.readline(HEADER_LIMIT_CHARACTERS)
        above += line
        for separator in SEPARATORS:
            cells: list[str] = next(
                csv.reader([line], delimiter=separator, skipinitialspace=True), []
            )
            columns = [column_name(cell) for cell in cells]
            if {"operation", "pattern", "setting"} <= set(columns):
                raise Refusal("it is from 'barrierbench atomics', and has no barriers in it")
            if {"routine", "reference", "setting"} <= set(columns):
                raise Refusal("it is from 'barrierbench bulk', and has no barriers in it")
            if len(set(wanted.columns) - set(columns)) <= 1:
                return number, separator, columns
    for form, pattern in GOOGLE_BENCHMARK_FORMS.items():
        if pattern.search(above):
            raise Refusal(
                f"it is Google Benchmark's {form}, not a result CSV; measure with "
                "'barrierbench --csv FILE' and give that file, or give two JSON files to Google "
                "Benchmark's own compare.py"
            )
    raise Refusal(
        f"it has no header with the columns {', '.join(wanted.columns[:-1])} and "
        f"{wanted.columns[-1]}, so it is not from {wanted.writers}"
    )


def require_width(cells: Sequence[str], header: Sequence[str], least: int) -> None:
    """A spreadsheet may drop or add empty cells at the end of a row."""
    if len(cells) < least or any(map(str.strip, cells[len(header) :])):
        raise ValueError(
            f"it has {counted(len(cells), 'cell')} and the header has {len(header)}; "
            "the file is cut short, or a cell holds the separator without quotes"
        )


def read_table(path: Path, wanted: Format = RESULTS) -> Iterator[tuple[int, list[str]]]:
    """The header, then every row with something in it, each with its line number."""
    header_line = last_line = 0
    try:
        with path.open(encoding="utf-8-sig", newline="") as stream:
            header_line, separator, columns = find_header(stream, wanted)
            yield header_line, columns
            reader = csv.reader(stream, delimiter=separator, skipinitialspace=True, strict=True)
            word = columns.index(wanted.word_column) if wanted.word_column in columns else 0
            for cells in reader:
                last_line = reader.line_num
                # Files joined with cat repeat their header.
                if any(column_name(cell) == wanted.word_column for cell in cells[word : word + 1]):
                    names = (column_name(cell.lstrip("\ufeff")) for cell in cells)
                    if any(a != b for a, b in itertools.zip_longest(names, columns, fillvalue="")):
                        raise csv.Error("a second header has other columns; give the files apart")
                elif any(map(str.strip, cells)):
                    if R_EMPTY in cells:
                        cells = ["" if cell == R_EMPTY else cell for cell in cells]
                    yield header_line + last_line, cells
    except UnicodeDecodeError as error:
        raise Refusal("it is not UTF-8 text; save it as 'CSV UTF-8'") from error
    except csv.Error as error:
        raise Refusal(f"near line {header_line + last_line + 1}: {error}") from error
    except OSError as error:
        raise Refusal(f"cannot read it: {error.strerror}") from error
