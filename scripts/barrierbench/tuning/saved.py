"""What `--retry` needs from the CSV of an earlier `tuning`."""

from pathlib import Path

from barrierbench.errors import Refusal, blaming
from barrierbench.results.table import (
    Format,
    in_column,
    read_table,
    require_width,
    text,
    whole_number,
)

TUNING_VERSION = 1
TUNING = Format(("part", "case", "against", "verdict"), "verdict", "'barrierbench tuning --csv'")
VERDICTS = ("met", "missed", "undecided", "noisy", "not measured")


def read_row(header: list[str], cells: list[str]) -> dict[str, str]:
    require_width(cells, header, 1 + max(map(header.index, TUNING.columns)))
    row = dict(zip(header, map(text, cells)))
    version = row.get("tuning_version")
    if version and in_column("tuning_version", whole_number, version) != TUNING_VERSION:
        raise ValueError(f"tuning_version is {version}; this one reads {TUNING_VERSION}")
    for column in "part", "case", "against":
        if not row[column]:
            raise ValueError(f"column '{column}' is empty")
    if row["verdict"].lower() not in VERDICTS:
        raise ValueError(f"the verdict {row['verdict']!r:.40} is none of {', '.join(VERDICTS)}")
    return row


def unmet_in(path: Path) -> set[tuple[str, str]]:
    """Each is a case of the part `assembly`, and what it was compared against."""
    rows = []
    with blaming(f"--retry: {path}"):
        table = read_table(path, TUNING)
        _, header = next(table)
        for column in TUNING.columns:
            if (count := header.count(column)) != 1:
                fault = f"appears {count} times" if count else "is missing"
                raise Refusal(f"the column '{column}' {fault}")
        for line, cells in table:
            try:
                rows.append(read_row(header, cells))
            except ValueError as error:
                raise Refusal(f"line {line}: {error}") from error
        assembly = [row for row in rows if row["part"].lower() == "assembly"]
        if not assembly:
            raise Refusal("it has no rows from 'tuning --part assembly'")
    return {(row["case"], row["against"]) for row in assembly if row["verdict"].lower() != "met"}
