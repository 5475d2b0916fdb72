"""The record that a sweep resumes from: one line of JSON for each finished batch.

A line is only ever appended, and counts once its newline is there. results.csv is derived from it,
so a spreadsheet may do what it likes to that file.
"""

import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from barrierbench.binary import Row
from barrierbench.errors import Failure, Refusal
from barrierbench.files import write_csv

JOURNAL_NAME = "journal.jsonl"
# A later attempt replaces an earlier one, unless it is worse.
RANKS = {"failed": 0, "skipped": 1, "noisy": 2, "ok": 3}

# The build, the case's name, its threads, and the repeat.
Key = tuple[str, str, int, int]


class Entry(NamedTuple):
    status: str
    attempts: int
    line: int
    rank: tuple[int, bool]  # of two noisy rows, one with a figure is the better

    def is_due(self, retries: int, retry_failed: bool) -> bool:
        """Whether it is to be measured again."""
        if self.status == "noisy":
            return self.attempts <= retries
        return self.status == "failed" and retry_failed


def key_of(row: Row) -> Key:
    return row["build"], row["name"], int(row["threads"]), int(row["repeat"])


def encode(rows: Sequence[Row]) -> bytes:
    columns = list(rows[0])
    record = {"columns": columns, "rows": [[row[column] for column in columns] for row in rows]}
    return json.dumps(record, separators=(",", ":")).encode() + b"\n"


def decode(line: bytes) -> list[Row]:
    record = json.loads(line)
    return [dict(zip(record["columns"], cells, strict=True)) for cells in record["rows"]]


class Journal:
    def __init__(self, folder: Path) -> None:
        self.path = folder / JOURNAL_NAME
        self.entries: dict[Key, Entry] = {}
        self.columns: dict[str, None] = {}
        self._line_count = 0
        self._size_bytes = 0
        self.catch_up()

    def _lines(self, start_bytes: int) -> Iterator[bytes]:
        if self.path.exists():
            with self.path.open("rb") as stream:
                stream.seek(start_bytes)
                yield from (line for line in stream if line.endswith(b"\n"))

    def catch_up(self) -> None:
        """Takes in the lines added since the last call."""
        for line in self._lines(self._size_bytes):
            try:
                for row in decode(line):
                    self._note(row)
            except (ValueError, LookupError, TypeError) as error:
                raise Refusal(
                    f"{self.path}: line {self._line_count + 1} is damaged; delete that line to "
                    "have its cases measured again"
                ) from error
            self._line_count += 1
            self._size_bytes += len(line)

    def _note(self, row: Row) -> None:
        key = key_of(row)
        rank = RANKS[row["status"]], bool(row.get("overhead_ns"))
        entry = Entry(row["status"], 1, self._line_count, rank)
        if earlier := self.entries.get(key):
            better = entry if entry.rank >= earlier.rank else earlier
            entry = better._replace(attempts=earlier.attempts + 1)
        self.entries[key] = entry
        if not row.keys() <= self.columns.keys():
            self.columns.update(dict.fromkeys(row))

    def append(self, rows: Sequence[Row]) -> None:
        try:
            with self.path.open("ab") as stream:
                # Drops what a kill or a full disk left of a line.
                stream.truncate(self._size_bytes)
                stream.write(encode(rows))
                stream.flush()
                os.fsync(stream.fileno())
        except OSError as error:
            raise Failure(
                f"cannot write '{self.path}': {error.strerror}; the finished work is kept, and "
                "the same command resumes"
            ) from error
        self.catch_up()

    def rows(self) -> Iterator[Row]:
        """The row that stands for each case and repeat, in the order of measuring."""
        for number, line in zip(range(self._line_count), self._lines(0)):
            yield from (row for row in decode(line) if self.entries[key_of(row)].line == number)


def count_statuses(journals: Sequence[Journal]) -> Counter[str]:
    return Counter(entry.status for journal in journals for entry in journal.entries.values())


def write_results(path: Path, journals: Sequence[Journal]) -> None:
    columns = list({column: None for journal in journals for column in journal.columns})
    if columns:
        rows = (row for journal in journals for row in journal.rows())
        write_csv(path, columns, ([row.get(column, "") for column in columns] for row in rows))
