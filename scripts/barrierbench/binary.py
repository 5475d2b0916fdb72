"""One build of the binary, and what it says of itself and of the machine."""

import csv
import hashlib
import io
import os
import re
import subprocess
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from barrierbench.errors import Failure, Refusal
from barrierbench.files import unguarded

SCHEMA_VERSION = 1
# Of the columns that `explain` adds to a result row.
EXPLAIN_VERSION = 1
# Holds this package and the configs. In a build tree they are links, which must not be followed.
DATA_FOLDER = Path(__file__).parent.parent

# An option that a barrier declares goes by this and its name: in a matrix, a case's name and a
# report's summary. A result file has all of a row's options in its one column `options`.
OPTION_PREFIX = "option."

# Each of these options brings a workload of its own name, which --workload does not take.
SOURCE_OPTIONS = ("trace", "mix")
# A case may be with or without these. To be without is a setting too, and no default value.
OPTIONAL_OPTIONS = (*SOURCE_OPTIONS, "work", "store-rate")

BASELINE = "none"
MESSAGE_PREFIX = "barrierbench: "

Row = dict[str, str]


class Variant(NamedTuple):
    """An experimental barrier, which rankings keep apart from production and published ones."""

    production: str  # the barrier that it tries to beat
    caveat: str  # a sentence, less its subject


def parse_rows(text: str) -> list[Row]:
    """The whole rows of a CSV that the binary wrote. A process that died may have cut the last."""
    whole, ending, _ = text.rpartition("\r\n")
    return [
        {column: unguarded(cell) for column, cell in row.items()}
        for row in csv.DictReader(io.StringIO(whole + ending, newline=""))
    ]


def barrier_options(cell: str) -> Row:
    """From the cell "depth=4 width=2" to {"option.depth": "4", "option.width": "2"}."""
    pairs = (word.partition("=") for word in cell.split())
    return {OPTION_PREFIX + name: value for name, _, value in pairs}


def given_store_rate(case_name: str) -> str:
    """Empty with no --store-rate. The column cannot tell, since it then has a trace's own rate."""
    return case_name.partition("/store-rate:")[2].partition("/")[0]


def case_filter(cases: Iterable[tuple[str, object]]) -> str:
    """The option that selects just the cases with these names and threads."""
    # Google Benchmark's expressions are POSIX ones, which forbid needless backslashes.
    names = (
        re.sub(r"[.[\\()*+?{|^$]", r"\\\g<0>", f"{name}/iterations:1/threads:{threads}")
        for name, threads in cases
    )
    return f"--benchmark_filter=^({'|'.join(names)})$"


def last_message(errors: bytes) -> str:
    """The binary's own, if there is one. A plug-in may print after it, or before on its line."""
    lines = errors.decode(errors="replace").strip().splitlines()
    own = [line.partition(MESSAGE_PREFIX)[2] for line in lines if MESSAGE_PREFIX in line]
    return (own or lines or [""])[-1]


def file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


class Binary:
    def __init__(self, path: Path, plug_ins: Sequence[Path] = ()) -> None:
        self.path = path
        self.plug_ins = plug_ins

    def command(self, arguments: Sequence[str]) -> list[str]:
        return [str(self.path), *arguments, *(f"--load={path}" for path in self.plug_ins)]

    def _rows(self, arguments: Sequence[str]) -> list[Row]:
        try:
            done = subprocess.run(self.command([*arguments, "--csv=-"]), capture_output=True)
        except OSError as error:
            raise Refusal(f"cannot run '{self.path}': {error.strerror}") from error
        if done.returncode != 0:
            message = last_message(done.stderr)
            raise Refusal(message or f"'{self.path}' ended with status {done.returncode}")
        return parse_rows(done.stdout.decode(errors="replace"))

    def profile(self, trace: Path) -> dict[str, str]:
        return {row["key"]: row["value"] for row in self._rows(["profile", str(trace)])}

    def table(self, arguments: Sequence[str]) -> list[Row]:
        """The rows of a call that has to succeed."""
        rows = self._rows(arguments)
        if not rows or rows[0].get("schema_version") != str(SCHEMA_VERSION):
            raise Refusal(f"'{self.path}' is not a barrierbench that writes this version's CSV")
        return rows

    def completed(self) -> "Binary":
        """The same build with every kernel, which a plain build compiles when first asked."""
        # Release 0.1.0 has every kernel, and not the command.
        if subprocess.run([self.path, "complete", "--help"], capture_output=True).returncode != 0:
            return self
        done = subprocess.run([self.path, "complete"], stdout=subprocess.PIPE)
        if done.returncode != 0:
            raise Failure(f"'{self.path}' lacks the rarely used kernels")
        path = Path(os.fsdecode(done.stdout.removesuffix(b"\n")))
        # Anything else, such as a user's wrapper, stays in place. It will not have to compile.
        is_beside = path == self.path.resolve().parent / "complete/barrierbench"
        return Binary(path, self.plug_ins) if is_beside else self

    @cached_property
    def _listing(self) -> list[Row]:
        return self.table(["list"])

    def described(self, kind: str) -> dict[str, Row]:
        """What `list` says of each name of that kind."""
        return {row["name"]: row for row in self._listing if row["kind"] == kind}

    def names(self, kind: str) -> list[str]:
        """`kind` is barrier, workload or barrier_option."""
        return [row["name"] for row in self._listing if row["kind"] == kind]

    @cached_property
    def axes(self) -> dict[str, str]:
        """Each SELECT option, with its column in the results or its key in barrier_options()."""
        listed = {row["name"]: row["column"] for row in self._listing if row["kind"] == "option"}
        own = {OPTION_PREFIX + name: OPTION_PREFIX + name for name in self.names("barrier_option")}
        return {"barrier": "barrier", "workload": "workload", **listed, **own}

    @cached_property
    def variants(self) -> dict[str, Variant]:
        """By name, which is all that a result file of any release has."""
        rows = (row for row in self._listing if row.get("variant_of"))
        return {row["name"]: Variant(row["variant_of"], row["caveat"]) for row in rows}

    def doctor(self, arguments: Sequence[str]) -> dict[str, str]:
        return {row["key"]: row["value"] for row in self.table(["doctor", *arguments])}

    def digest(self) -> str:
        """The binary's SHA-256, followed by each plug-in's."""
        return " ".join(map(file_digest, (self.path, *self.plug_ins)))

    def stamp(self) -> list[tuple[int, ...]]:
        """Changes whenever one of the files might have."""
        statuses = (path.stat() for path in (self.path, *self.plug_ins))
        return [(status.st_ino, status.st_size, status.st_ctime_ns) for status in statuses]
