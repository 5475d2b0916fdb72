"""Result files and sweep folders, as samples grouped by machine and case."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from barrierbench.binary import (
    EXPLAIN_VERSION,
    SCHEMA_VERSION,
    SOURCE_OPTIONS,
    barrier_options,
    given_store_rate,
)
from barrierbench.errors import Refusal, blaming
from barrierbench.files import CONTROL_CHARACTER
from barrierbench.results.copies import find_copies, is_rounded_from
from barrierbench.results.origins import ORIGIN_COLUMNS, Origin
from barrierbench.results.table import (
    DECIMAL_NUMBER,
    Numbers,
    in_column,
    read_table,
    require_width,
    text,
    whole_number,
)
from barrierbench.sweep.folder import (
    CONFIG_NAME,
    MACHINES_NAME,
    RESULTS_NAME,
    Manifest,
    read_manifest,
)
from barrierbench.sweep.plan import CACHE_FINDINGS
from barrierbench.units import counted, parse_size

INPUT_LIMIT_BYTES = 1 << 30
# Far above any real operation, and below a ten-digit figure that has lost its decimal point.
SLOWEST_OPERATION_NS = 1e7
STATUSES = ("ok", "noisy", "failed", "skipped")
REQUIRED_FIGURES = ("ns_per_op", "overhead_ns", "overhead_ns_low", "overhead_ns_high")
REQUIRED_COLUMNS = ("host", "barrier", "workload", "threads", "status", *REQUIRED_FIGURES)
# Without `name`, these are all that tell one case from another.
CASE_COLUMNS = "impl working_set_bytes marking oops epoch_ops collector placement".split()
COLLECTOR_INTERVAL = ("with_collector_ns_low", "with_collector_ns_high")
# Besides these, every column that ends in _per_op is a figure.
OTHER_FIGURES = (
    *"overhead_cycles overhead_cycles_low overhead_cycles_high".split(),
    *"stores_per_us slowdown_percent slowdown_percent_low slowdown_percent_high".split(),
    *"processes barrier_only_ns layout_ns".split(),
    *COLLECTOR_INTERVAL,
    *"page_faults peak_unreclaimed_bytes longest_pause_ns".split(),
    *"inline_bytes out_of_line_bytes model_overhead_cycles sim_overhead_instructions".split(),
    *"sim_overhead_l1d_misses sim_overhead_llc_misses sim_overhead_branch_misses".split(),
)
CACHE_COLUMNS = {f"{finding}_bytes": cache for cache, finding in CACHE_FINDINGS.items()}
PROCESS_COLUMNS = ("repeat", "seed", "repetition")
REMARK_COLUMNS = ("name", "reason", "cycles_source", "counter_events", "schema_version")
# What goes with the figures of `explain`.
EXPLAIN_REMARKS = ("model_bottleneck", "model_cpu", "sim_caches", "explain_notes")

DECIMAL_OPTIONS = ("work", "store-rate")
RATE_TOLERANCE = 1e-3

Value = str | int | float
# The options that apply to a case, with their values, in the order of the options' names.
Axes = tuple[tuple[str, Value], ...]


class System(NamedTuple):
    """A machine with a build. Its fields are columns."""

    machine: str
    host: str
    cpu_model: str
    build: str
    compiler: str
    build_flags: str
    version: str


class Sample(NamedTuple):
    process: tuple[object, ...]
    status: str
    reason: str
    cycles_source: str
    name: str
    figure_columns: Sequence[str]  # the required ones come first
    figures: "array[float]"  # NaN where a cell is empty
    explain_remarks: tuple[str, ...]  # a cell for each of EXPLAIN_REMARKS

    @property
    def has_figure(self) -> bool:
        """A noisy row may have none."""
        return not math.isnan(self.figures[REQUIRED_FIGURES.index("overhead_ns")])

    @property
    def has_interval(self) -> bool:
        *_, low, high = self.figures[: len(REQUIRED_FIGURES)]
        return low < high


@dataclass
class Results:
    samples: dict[tuple[System, Axes], list[Sample]] = field(
        default_factory=lambda: defaultdict(list)
    )
    columns: dict[str, str] = field(default_factory=dict)  # of each option that a file has
    figures: set[str] = field(default_factory=set)  # the columns that some file has
    caches: dict[System, dict[str, int]] = field(default_factory=lambda: defaultdict(dict))
    counter_events: dict[System, str] = field(default_factory=dict)
    questions: dict[str, str] = field(default_factory=dict)  # by the sweep's name
    warnings: list[str] = field(default_factory=list)
    binaries: dict[tuple[str, str], str] = field(default_factory=dict)  # digest by host and build
    trace_rates: dict[str, float] = field(default_factory=dict)  # each trace's own, by its name
    origins: dict[System, Origin] = field(default_factory=lambda: defaultdict(Origin))
    configs: dict[str, str] = field(default_factory=dict)  # each sweep's, by its name
    promises: dict[str, str] = field(default_factory=dict)  # by barrier, where its rows say
    plug_ins: dict[str, str] = field(default_factory=dict)  # the file of each loaded barrier
    # Of each case, the commit and the plug-in's file of its first row; and those that met others.
    code: dict[tuple[System, Axes], tuple[str, ...]] = field(default_factory=dict)
    pooled_code: set[str] = field(default_factory=set)


def axis_value(cell: str) -> Value:
    """Every name that an option takes is in small letters, and is accepted in any."""
    cell = text(cell).lower()
    return whole_number(cell) if cell[:1].isdigit() else cell


def is_same_rate(first: float, second: float) -> bool:
    """A trace's rate is all that tells two recordings apart, and a spreadsheet may round it."""
    is_rounded = is_rounded_from(first, second) or is_rounded_from(second, first)
    return is_rounded or math.isclose(first, second, rel_tol=RATE_TOLERANCE)


def process_number(cell: str) -> str:
    """A number format may have made a seed of 1 into 1.00, or 1.00E+00."""
    cell = text(cell)
    if cell.isdecimal() or not DECIMAL_NUMBER.fullmatch(cell):
        return cell
    return f"{float(cell.replace(',', '.')):.15g}"


def explain_remarks(cells: tuple[str, ...]) -> tuple[str, ...]:
    version, *remarks = map(text, cells)
    if version and in_column("explain_version", whole_number, version) != EXPLAIN_VERSION:
        raise ValueError(f"explain_version is {version}; this one reads {EXPLAIN_VERSION}")
    return tuple(remarks)


class FileReader:
    def __init__(self, header: list[str], axes: Mapping[str, str], results: Results) -> None:
        self._results = results
        self._header = header
        self._index = {column: index for index, column in enumerate(header)}
        self._axes = {option: column for option, column in axes.items() if column in self._index}
        others = [c for c in header if c.endswith("_per_op") or c in OTHER_FIGURES]
        self._figure_columns = list(dict.fromkeys([*REQUIRED_FIGURES, *others]))
        self._width = self._check_header()
        self._numbers = Numbers()
        self._occurrences: Counter[object] = Counter()
        # Few distinct cells fill these columns, so each is read, and stored, once.
        self._text = cache(text)
        self._pair = cache(self._read_pair)
        self._options = cache(self._read_options)
        self._system = cache(lambda cells: System(*map(text, cells)))
        self._figure_cells = self._getter(self._figure_columns)
        self._system_cells = self._getter(System._fields)
        self._process_cells = self._getter(PROCESS_COLUMNS)
        self._remark_cells = self._getter(REMARK_COLUMNS)
        self._explain_cells = self._getter(("explain_version", *EXPLAIN_REMARKS))
        self._explain_remarks = cache(explain_remarks)
        self._origin_cells = self._getter(ORIGIN_COLUMNS)
        self._barrier_cells = self._getter(("barrier", "promises", "plug_in"))
        self._code_cells = self._getter(("commit", "plug_in"))
        self._code = cache(lambda cells: tuple(map(text, cells)))
        self._process_number = cache(process_number)
        results.columns.update(self._axes)
        if "store-rate" in self._axes:
            # A summary has the option apart from the figure stores_per_us.
            results.columns["store-rate"] = "store_rate"
        results.figures.update(self._figure_columns)

    def _getter(self, columns: Sequence[str]) -> Callable[[list[str]], tuple[str, ...]]:
        """An absent column reads the empty cell that read() puts at the end."""
        return itemgetter(*(self._index.get(column, -1) for column in columns))

    def _check_header(self) -> int:
        """Returns how many cells a row needs."""
        if "jvm_version" in self._index:
            raise Refusal("it is from 'barrierbench jvm', not from 'run --csv' or 'sweep'")
        for column in (*REQUIRED_COLUMNS, *(() if "name" in self._index else CASE_COLUMNS)):
            if column not in self._index:
                raise Refusal(f"the column '{column}' is missing")
        if "interval_across" in self._index:
            raise Refusal("it is a report's summary; give the results that it was made from")
        used = {"options", *REQUIRED_COLUMNS, *System._fields, *PROCESS_COLUMNS, *REMARK_COLUMNS}
        used.update(EXPLAIN_REMARKS, CACHE_COLUMNS, self._axes.values(), self._figure_columns)
        for column, count in Counter(self._header).items():
            if count > 1 and column in used:
                raise Refusal(f"the column '{column}' appears {count} times")
        return 1 + max(index for column, index in self._index.items() if column in used)

    def _read_options(self, cell: str) -> Axes:
        options = barrier_options(text(cell))
        if not all(value.isdecimal() for value in options.values()):
            raise ValueError(f"column 'options': {cell!r:.80} is not like 'depth=4 width=2'")
        self._results.columns.update({option: option for option in options})
        return tuple((option, int(value)) for option, value in options.items())

    def _read_pair(self, option: str, cell: str) -> tuple[str, Value]:
        column = self._axes[option]
        if option in DECIMAL_OPTIONS and cell.strip():
            (number,) = self._numbers.parse_row([cell], [column])
            return option, int(number) if number.is_integer() else number
        return option, in_column(column, text if option in SOURCE_OPTIONS else axis_value, cell)

    def _note_trace(self, trace: str, rate: float) -> None:
        earlier = self._results.trace_rates.setdefault(trace, rate)
        if not is_same_rate(rate, earlier):
            raise ValueError(
                f"the trace {trace!r:.90} has {rate:g} stores a microsecond here and {earlier:g} "
                "in an earlier row, so two recordings have that name; give their results apart, "
                "or to 'compare'"
            )

    def _case(self, cells: list[str], name: str) -> Axes:
        own = dict(self._options(cells[self._index.get("options", -1)]))
        pairs = list(own.items())
        for option, column in self._axes.items():
            pair = self._pair(option, cells[self._index[column]])
            if pair[1] != "":
                pairs.append(pair)
            elif column in REQUIRED_COLUMNS:
                hint = "; some tools drop the word null" if column == "workload" else ""
                raise ValueError(f"column '{column}' is empty{hint}")
        # The name tells of options that this version does not know, or whose column is gone.
        parts = name.split("/")
        for part in (*(f"impl:{impl}" for impl in parts[1:2]), *parts[3:]):
            option, _, value = part.partition(":")
            if option not in self._axes and option not in own and value:
                size = parse_size(value)
                pairs.append((option, value if size is None else size))
        axes = dict(pairs)
        if "trace" in axes and "store-rate" in axes and name and not given_store_rate(name):
            self._note_trace(str(axes["trace"]), float(axes.pop("store-rate")))
        if axes.get("workload") == "array":
            # Release 0.1.0 had no other.
            axes.setdefault("values", "old")
        # Where it can, each pair is the one object that all rows share.
        kept = [pair for pair in pairs if pair[0] in axes]
        return tuple(sorted(kept if len(kept) == len(axes) else axes.items(), key=itemgetter(0)))

    def _figures(self, cells: list[str], status: str) -> "array[float]":
        figures = self._numbers.parse_row(self._figure_cells(cells), self._figure_columns)
        for column, figure in zip(REQUIRED_FIGURES, figures):
            if status == "ok" and math.isnan(figure):
                raise ValueError(f"column '{column}' is empty, though the status is ok")
        _, overhead, low, high = figures[: len(REQUIRED_FIGURES)]
        if low > overhead or overhead > high or figures[0] > SLOWEST_OPERATION_NS:
            raise ValueError(
                "its times are impossible; a spreadsheet may have taken the decimal points for "
                "digit grouping, so import the file with '.' as the decimal mark"
            )
        return array("d", figures)

    def _note_system(self, system: System, cells: list[str], counter_events: str) -> None:
        if system not in self._results.counter_events or not self._results.caches[system]:
            self._results.counter_events[system] = self._text(counter_events)
            for column, name in CACHE_COLUMNS.items():
                if cell := cells[self._index.get(column, -1)].strip():
                    self._results.caches[system][name] = in_column(column, whole_number, cell)

    def _note_origin(self, system: System, cells: list[str]) -> None:
        self._results.origins[system].note(*map(self._text, self._origin_cells(cells)))
        barrier, promises, plug_in = map(self._text, self._barrier_cells(cells))
        if promises:
            self._results.promises[barrier] = promises
        if plug_in:
            self._results.plug_ins[barrier] = plug_in

    def _note_code(self, case: tuple[System, Axes], cells: list[str]) -> None:
        """A barrier keeps its name through a change, so only these tell before from after."""
        code = self._code(self._code_cells(cells))
        for first, this in zip(self._results.code.setdefault(case, code), code):
            if first and this and first != this:
                self._results.pooled_code |= {first, this}

    def read(self, cells: list[str]) -> tuple[tuple[System, Axes], Sample]:
        require_width(cells, self._header, self._width)
        cells.append("")
        name, reason, cycles_source, events, version = map(self._text, self._remark_cells(cells))
        if version and in_column("schema_version", whole_number, version) != SCHEMA_VERSION:
            raise ValueError(f"schema_version is {version}; this one reads {SCHEMA_VERSION}")
        status = self._text(cells[self._index["status"]].lower())
        if status not in STATUSES:
            hint = (
                "is a dry run's; measure without --dry-run"
                if status == "pending"
                else f"is none of {', '.join(STATUSES)}"
            )
            raise ValueError(f"the status {status!r:.40} {hint}")
        system = self._system(self._system_cells(cells))
        case = system, self._case(cells, name)
        figures = self._figures(cells, status)
        if status in ("ok", "noisy"):
            self._note_system(system, cells, events)
            self._note_code(case, cells)
        self._note_origin(system, cells)
        # Rows are one process's only if they differ in nothing but `repetition`.
        repeat, seed, repetition = map(self._process_number, self._process_cells(cells))
        self._occurrences[case, repeat, seed, repetition] += 1
        process = (repeat, seed, self._occurrences[case, repeat, seed, repetition])
        remarks = self._explain_remarks(self._explain_cells(cells))
        sample = Sample(
            process, status, reason, cycles_source, name, self._figure_columns, figures, remarks
        )
        return case, sample


def note_binaries(folder: Path, manifest: Manifest, results: Results) -> None:
    """Rows name their compiler and flags, but only the folder knows that the code differed."""
    host = manifest.get("doctor", {}).get("host", "")
    for build, digest in manifest["identity"]["binary"].items():
        if host and results.binaries.setdefault((host, build), digest) != digest:
            raise Refusal(
                f"'{folder}' was measured with another binary than an earlier input from the same "
                "machine, and would be averaged with it; use 'barrierbench compare', or report "
                "the folders' results.csv files to pool them anyway"
            )


def note_origin(manifest: Manifest, results: Results) -> None:
    """The rows of release 0.1.0 have no date or kernel, but its folders do."""
    machine = manifest.get("doctor", {})
    for system, origin in results.origins.items():
        if system.host == machine.get("host") and not origin.kernels:
            kernel = text(f"Linux {machine['kernel']}") if "kernel" in machine else ""
            origin.note(text(str(manifest.get("started", ""))), "", kernel, "")


def note_sweep(folder: Path, row_count: int, results: Results) -> None:
    if manifest := read_manifest(folder):
        results.questions[text(manifest["name"])] = text(manifest["question"])
        machines = [read_manifest(path) for path in (folder / MACHINES_NAME).glob("*/")]
        for part in filter(None, (manifest, *machines)):
            note_binaries(folder, part, results)
            note_origin(part, results)
        if (config := folder / CONFIG_NAME).is_file():
            lines = config.read_text("utf-8-sig", "replace").splitlines()
            shown = (CONTROL_CHARACTER.sub(" ", line) for line in lines)
            results.configs[text(manifest["name"])] = "\n".join(shown)
        planned = sum(part.get("rows", 0) for part in (manifest, *machines) if part)
        if row_count < planned or None in machines:
            results.warnings.append(
                f"The sweep {text(manifest['name'])} is unfinished: it has {row_count:,} rows"
                + (f" of {planned:,}" if row_count < planned else "")
                + (", and none from some of its machines." if None in machines else ".")
            )


def drop_copies(samples: list[Sample]) -> int:
    """Returns how many of them had a figure."""
    copies = find_copies(
        [((s.status, s.process[1:3]), s.figures[: len(REQUIRED_FIGURES)]) for s in samples]
    )
    count = sum(samples[index].has_figure for index in copies)
    samples[:] = [sample for index, sample in enumerate(samples) if index not in copies]
    return count


def read_results(inputs: Sequence[Path], axes: Mapping[str, str]) -> Results:
    """`axes` gives the column of each SELECT option."""
    files = [path / RESULTS_NAME if path.is_dir() else path for path in inputs]
    if sum(path.stat().st_size for path in files if path.exists()) > INPUT_LIMIT_BYTES:
        raise Refusal("the results come to more than 1 GiB, which is the limit; give fewer at once")
    results = Results()
    for number, (given, path) in enumerate(zip(inputs, files)):
        row_count = 0
        with blaming(path):
            table = read_table(path)
            reader = FileReader(next(table)[1], axes, results)
            for line, cells in table:
                row_count += 1
                try:
                    case, sample = reader.read(cells)
                except ValueError as error:
                    raise Refusal(f"line {line}: {error}") from error
                results.samples[case].append(sample._replace(process=(number, *sample.process)))
            if row_count == 0:
                raise Refusal("it has a header but no rows")
        if given != path:
            note_sweep(given, row_count, results)
    copies = sum(drop_copies(samples) for samples in results.samples.values() if len(samples) > 1)
    kept = (sample for samples in results.samples.values() for sample in samples)
    if rounded := sum(sample.status == "ok" and not sample.has_interval for sample in kept):
        results.warnings.append(
            f"The figures of {counted(rounded, 'row')} were rounded until their "
            "intervals vanished, which can change the findings. Use the file as it was written."
        )
    if results.pooled_code:
        results.warnings.append(
            f"Rows of different code ({', '.join(sorted(results.pooled_code))}) were averaged as "
            "runs of one case. To see what a change did, give them to 'compare' as OLD and NEW."
        )
    if copies:
        results.warnings.append(
            f"Left out {counted(copies, 'row')} that the input had twice, exactly or rounded."
        )
    return results
