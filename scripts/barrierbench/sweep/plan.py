"""From a config to its cases. The binary expands and judges them, so the two cannot disagree."""

import dataclasses
import fnmatch
import hashlib
import math
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from barrierbench.binary import (
    OPTION_PREFIX,
    SOURCE_OPTIONS,
    Binary,
    Row,
    barrier_options,
    given_store_rate,
)
from barrierbench.errors import Refusal, blaming, did_you_mean
from barrierbench.sweep.builds import Builds
from barrierbench.sweep.config import Config, Matrix, Settings
from barrierbench.units import NUMBER, parse_size

MEASUREMENT_LIMIT = 1_000_000
# Google Benchmark takes quadratic time to register cases, and the binary takes 256 values a list.
CASES_PER_CALL = 1000
VALUES_PER_LIST = 256
# A generous guess, for time limits only.
TRACE_STORES_PER_MEBIBYTE = 2e6

CACHE_FINDINGS = {"L1": "l1_cache", "L2": "l2_cache", "LLC": "last_level_cache"}
CACHE_MULTIPLE = re.compile(rf"(?:{NUMBER} *[x*] *)?(L\w*)", re.IGNORECASE)
LONGEST_SURVEY_SECONDS = 0.5
# Stands for the machines of a fleet while their config is checked on another.
NOMINAL_MACHINE = {"l1_cache": "32K", "l2_cache": "1M", "last_level_cache": "32M"}

# The cells of a dry run's row that are the same for every case of a build.
IDENTITY_COLUMNS = ("schema_version", "host", "cpu_model", "compiler", "version", "build_flags")


class Case(NamedTuple):
    build: str
    name: str
    threads: int
    options: tuple[str, ...]
    values: tuple[str, ...]  # empty where an option does not apply
    obstacle: str  # why it is skipped
    trace_file: Path | None = None

    def value(self, option: str) -> str:
        """An older build may lack the option."""
        return self.values[self.options.index(option)] if option in self.options else ""

    @property
    def mebibytes(self) -> float:
        """Of the trace's file, or else of the working set."""
        size = self.trace_file.stat().st_size if self.trace_file else int(self.value("working-set"))
        return size / 2**20

    def likely_seconds(self, case_seconds: float) -> float:
        """Building and warming the heaps dominates once they outgrow the caches."""
        if self.trace_file:
            return 2 + 1.2 * case_seconds + self.mebibytes / 2
        set_up = self.mebibytes * (0.06 if self.value("workload") == "random" else 0.03)
        return 0.02 + 1.2 * case_seconds + set_up

    def likely_work_seconds(self, settings: Settings) -> float:
        """For one repeat, with its share of the case's one explanation."""
        is_explained = settings.explain and not self.trace_file
        explaining = (1.5 + self.mebibytes / 10) / settings.repeats if is_explained else 0
        return self.likely_seconds(settings.time) + explaining

    def limit_seconds(self, case_seconds: float) -> float:
        """Far beyond what a working case takes, even on a busy machine."""
        work_seconds = 1e-9 * float(self.value("work") or 0)
        if self.trace_file:
            # With no --work, a replay's work fills the time between stores at the rate.
            work_seconds = work_seconds or 1e-6 / float(self.value("store-rate") or 1)
            set_up = 15 + self.mebibytes * TRACE_STORES_PER_MEBIBYTE * (2e-6 + work_seconds)
        else:
            epochs = (2e-6 + 4 * work_seconds) * int(self.value("epoch")) * self.threads
            set_up = epochs + 2 * self.mebibytes
        # Each of a case's processes sets it up again.
        return 30 * case_seconds + 8 * set_up


@dataclass(frozen=True)
class Plan:
    config: Config
    cases: list[Case]
    blank_rows: dict[str, Row]  # by build: every column, with only the identity filled in
    warnings: list[str]

    @property
    def row_count(self) -> int:
        return len(self.cases) * self.config.settings.repeats

    def digest(self) -> str:
        names = sorted(f"{case.build}\0{case.name}\0{case.threads}\n" for case in self.cases)
        return hashlib.sha256("".join(names).encode()).hexdigest()


def matching_names(kind: str, patterns: list[str], binary: Binary) -> list[str]:
    names = binary.names(kind)
    matches: dict[str, None] = {}
    for pattern in map(str.lower, patterns):
        found = fnmatch.filter(names, "*" if pattern == "all" else pattern)
        if not found:
            raise Refusal(f"unknown {kind} '{pattern:.80}'; {did_you_mean(pattern, names)}")
        matches.update(dict.fromkeys(found))
    return list(matches)


def working_set(text: str, machine: Mapping[str, str]) -> str:
    """The binary reads caches in the same way, and a test holds the two together. A sweep cannot
    leave it to the binary: it also plans for other machines, and for older builds."""
    match = CACHE_MULTIPLE.fullmatch(text)
    if not match:
        return text
    cache = match[2].upper()
    if cache not in CACHE_FINDINGS:
        hint = "did you mean 'LLC'?" if cache == "L3" else did_you_mean(cache, CACHE_FINDINGS)
        raise Refusal(f"unknown cache '{match[2]:.80}'; {hint}")
    cache_bytes = parse_size(machine[CACHE_FINDINGS[cache]])
    if cache_bytes is None:
        raise Refusal(f'this machine does not report its {cache} size; give one such as "32K"')
    return f"{float(match[1] or 1) * cache_bytes / 1024:.0f}K"


def resolved(matrix: Matrix, binary: Binary, machine: Mapping[str, str]) -> Matrix:
    result = dict(matrix)
    for key, values in matrix.items():
        with blaming(f"key '{key}'"):
            if key in ("barrier", "workload"):
                result[key] = matching_names(key, values, binary)
            elif key == "working-set":
                result[key] = [working_set(value, machine) for value in values]
    return result


def selection_arguments(matrix: Matrix) -> list[str]:
    return [
        f"--{key.replace(OPTION_PREFIX, 'option=')}={text}"
        for key, values in matrix.items()
        for text in (values if key in SOURCE_OPTIONS else [",".join(values)])
    ]


def product_size(matrix: Matrix) -> int:
    return math.prod(map(len, matrix.values()))


def pieces(matrix: Matrix) -> Iterator[Matrix]:
    longest = max(matrix, key=lambda option: len(matrix[option]))
    values = matrix[longest]
    # A pair such as c and asm means more than its halves: a barrier that lacks one omits it.
    if len(values) <= 2 or (
        product_size(matrix) <= CASES_PER_CALL and len(values) <= VALUES_PER_LIST
    ):
        yield matrix
        return
    for half in (values[: len(values) // 2], values[len(values) // 2 :]):
        yield from pieces({**matrix, longest: half})


@contextmanager
def options_as_keys() -> Iterator[None]:
    """Rewords the binary's "--threads: ..." for a file."""
    try:
        yield
    except Refusal as error:
        message = re.sub("^--option ", f"--{OPTION_PREFIX}", str(error))
        raise Refusal(re.sub(r"^--([\w.-]+):?", r"key '\1':", message)) from error


def dry_run(binary: Binary, matrix: Matrix, elsewhere: bool) -> Iterator[Row]:
    """Each row has a cell for each of binary.axes."""
    blank = dict.fromkeys(binary.axes.values(), "")
    for piece in pieces(matrix):
        try:
            with options_as_keys():
                arguments = ["run", *selection_arguments(piece), "--counters=off", "--dry-run"]
                for row in binary.table(arguments):
                    rate = {"stores_per_us": given_store_rate(row["name"])}
                    yield blank | row | rate | barrier_options(row.get("options", ""))
        except Refusal as error:
            if not (elsewhere and "of memory" in str(error)):
                raise


def case_count(binary: Binary, matrix: Matrix, elsewhere: bool) -> int:
    """Counts without expanding: one value of an option shows which cases it multiplies."""
    kept = ("barrier", "workload", "marking")
    sample = {option: values if option in kept else values[:1] for option, values in matrix.items()}
    return sum(
        math.prod(
            len(values)
            for option, values in matrix.items()
            if option not in kept and row[binary.axes[option]]
        )
        for row in dry_run(binary, sample, elsewhere)
    )


def require_within_limit(count: int, settings: Settings) -> None:
    if count * settings.repeats > MEASUREMENT_LIMIT:
        raise Refusal(
            f"the plan has {count * settings.repeats:,} cases or more, counting repeats and "
            f"builds, and the limit is {MEASUREMENT_LIMIT:,}; shorten a list or split the sweep"
        )


def blank_row(binary: Binary, settings: Settings) -> Row:
    with options_as_keys():
        row = binary.table(
            ["run", "--barrier=none", "--workload=field", "--dry-run", *settings.arguments()]
        )[0]
    return {column: cell if column in IDENTITY_COLUMNS else "" for column, cell in row.items()}


def describe_machine(config: Config, binary: Binary, *, is_kept: bool) -> dict[str, str]:
    """How quiet the core is matters only in a description that is kept."""
    seconds = min(config.settings.time, LONGEST_SURVEY_SECONDS) if is_kept else 0.001
    with blaming(config.path), options_as_keys():
        machine = binary.doctor([f"--time={seconds}", *config.settings.machine_arguments()])
        counters = machine["hardware_counters"]
        if config.settings.counters == "require" and counters.startswith("none: "):
            raise Refusal(f"key 'counters': they are required, but {counters[6:]}")
    return machine


def make_plan(config: Config, builds: Builds, machine: Mapping[str, str] | None) -> Plan:
    """With no machine, checks only what is the same on all of them."""
    elsewhere = machine is None
    settings = config.settings
    if elsewhere:
        settings = dataclasses.replace(settings, cpus="", events="")
    cpus = {"cpus": [settings.cpus]} if settings.cpus else {}
    cases: dict[tuple[str, str, int], Case] = {}
    warnings = []
    with blaming(config.path):
        blank_rows = {build: blank_row(binary, settings) for build, binary in builds.items()}
        parts = []
        for build, binary in builds.items():
            for number, matrix in enumerate(config.matrices, 1):
                place = f"matrix {number}" + (f", with the build '{build}'" if build else "")
                with blaming(place):
                    parts.append(
                        (build, place, resolved(matrix, binary, machine or NOMINAL_MACHINE))
                    )
        count = 0
        for build, place, matrix in parts:
            with blaming(place):
                count += case_count(builds[build], matrix, elsewhere)
            require_within_limit(count, settings)
        for build, place, matrix in parts:
            axes = builds[build].axes
            options = tuple(axes)
            applied: set[str] = set()
            with blaming(place):
                for row in dry_run(builds[build], {**matrix, **cpus}, elsewhere):
                    applied.update(option for option in matrix if row[axes[option]])
                    values = tuple(sys.intern(row[column]) for column in axes.values())
                    obstacle = sys.intern(row["reason"])
                    trace_file = config.traces[row["trace"]] if row.get("trace") else None
                    key = build, row["name"], int(row["threads"])
                    cases[key] = Case(*key, options, values, obstacle, trace_file)
            warnings += [
                f"{config.path}: {place}: key '{option}' applies to none of its cases, and has no "
                "effect"
                for option in matrix
                if applied and option not in applied
            ]
    return Plan(config, list(cases.values()), blank_rows, warnings)
