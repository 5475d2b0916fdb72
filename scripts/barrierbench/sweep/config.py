"""A sweep's TOML file. The values of SELECT options are left for the binary to judge."""

import dataclasses
import itertools
import os
import re
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from barrierbench.binary import DATA_FOLDER, OPTION_PREFIX, SOURCE_OPTIONS
from barrierbench.errors import Refusal, blaming, did_you_mean
from barrierbench.files import CONTROL_CHARACTER
from barrierbench.units import parse_seconds

CONFIG_VERSION = 1
CONFIG_LIMIT_BYTES = 1 << 20
BUILD_KEYS = ("name", "binary", "compiler", "flags", "source")

Matrix = dict[str, list[str]]


@dataclass(frozen=True)
class Settings:
    repeats: int = 3
    time: float = 0.3
    seed: int = 1
    cpus: str = ""
    counters: str = "auto"
    events: str = ""
    retries: int = 2
    timeout: float = 0  # for each case; zero to derive it from the case
    explain: bool = False

    def machine_arguments(self) -> list[str]:
        given = {"cpus": self.cpus, "events": self.events}
        return [f"--{option}={value}" for option, value in given.items() if value]

    def arguments(self) -> list[str]:
        return [f"--time={self.time}", f"--counters={self.counters}", *self.machine_arguments()]

    def those_that_shape_results(self) -> dict[str, Any]:
        settings = dataclasses.asdict(self)
        del settings["retries"], settings["timeout"]
        # A folder from before this key existed can still be resumed.
        if not self.explain:
            del settings["explain"]
        return settings


SETTING_KEYS = tuple(field.name for field in dataclasses.fields(Settings))
TOP_KEYS = ("schema_version", "name", *SETTING_KEYS, "load", "matrix", "build")
WHOLE_NUMBER_RANGES = {"repeats": (1, 1000), "retries": (0, 10), "seed": (0, 10**14)}


@dataclass(frozen=True)
class BuildRecipe:
    """A binary that exists, or the compiler and flags to make one with."""

    name: str
    binary: Path | None = None
    compiler: str = ""
    flags: str = ""
    source: Path | None = None


@dataclass(frozen=True)
class Config:
    path: Path
    text: str
    name: str
    settings: Settings
    matrices: list[Matrix]
    builds: list[BuildRecipe]
    plug_ins: list[Path]
    traces: dict[str, Path]  # those of every matrix, by the name that results have

    @property
    def question(self) -> str:
        return opening_comment(self.text)


def opening_comment(text: str) -> str:
    lines = itertools.takewhile(lambda line: line.startswith("# "), text.splitlines())
    return " ".join(line[2:].strip() for line in lines)


def shipped_configs() -> dict[str, Path]:
    return {path.stem: path for path in sorted((DATA_FOLDER / "configs").glob("*.toml"))}


def trace_name(path: Path) -> str:
    return path.name.removesuffix(".trace") or path.name


def shipped_traces() -> dict[str, Path]:
    return {trace_name(path): path for path in sorted((DATA_FOLDER / "traces").glob("*.trace"))}


def scalar_text(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if not isinstance(value, str | int | float) or CONTROL_CHARACTER.search(str(value)):
        raise Refusal(f"{value!r:.80} is not a name or a number")
    return str(value).strip()


def value_list(value: object) -> list[str]:
    """A TOML list, one value, or a comma-separated list as on the command line."""
    items = value if isinstance(value, list) else [value]
    parts = [part.strip() for item in items for part in scalar_text(item).split(",")]
    if not any(parts):
        raise Refusal("needs at least one value")
    return [part for part in parts if part]


def whole_values(value: object) -> list[str]:
    """For values that may have commas of their own."""
    texts = list(filter(None, map(scalar_text, value if isinstance(value, list) else [value])))
    if not texts:
        raise Refusal("needs at least one value")
    return texts


def trace_files(value: object, folder: Path) -> list[str]:
    """As on the command line, a shipped trace's name comes before a file's."""
    shipped = shipped_traces()
    files: list[Path] = []

    def beside_config(name: str) -> Path:
        return (folder / os.path.expanduser(name)).absolute()

    for text in whole_values(value):
        for name in [text] if os.path.isfile(beside_config(text)) else value_list(text):
            if found := [path for key, path in shipped.items() if name.lower() in (key, "all")]:
                files += found
            elif os.path.isfile(beside_config(name)):
                files.append(beside_config(name))
            else:
                raise Refusal(
                    f"'{name:.200}' is neither a shipped trace ({', '.join(shipped)}) nor a file; "
                    "a path starts from the config's folder"
                )
    return list(map(str, files))


def traces_by_name(matrices: list[Matrix]) -> dict[str, Path]:
    traces: dict[str, Path] = {}
    for path in (Path(file) for matrix in matrices for file in matrix.get("trace", [])):
        if not (other := traces.setdefault(trace_name(path), path)).samefile(path):
            raise Refusal(
                f"key 'trace': '{other}' and '{path}' would both be called '{trace_name(path)}' in "
                "the results; rename one"
            )
    return traces


def setting_value(key: str, value: object) -> object:
    if key in ("cpus", "events"):
        return ",".join(value_list(value))
    text = scalar_text(value)
    if key == "explain":
        if text.lower() not in ("on", "off", "true", "false"):
            raise Refusal(f"'{text:.80}' is neither true nor false")
        return text.lower() in ("on", "true")
    if key in WHOLE_NUMBER_RANGES:
        least, most = WHOLE_NUMBER_RANGES[key]
        if not (text.isdecimal() and len(text) < 20 and least <= int(text) <= most):
            raise Refusal(f"'{text:.80}' is not a whole number from {least} to {most:,}")
        return int(text)
    if key in ("time", "timeout"):
        seconds = parse_seconds(text)
        if seconds is None or not 0.001 <= seconds <= 24 * 3600:
            raise Refusal(f"'{text:.80}' is not a time from 1ms to 24h, such as \"0.3s\"")
        return round(seconds, 9)
    return text.lower()


def checked_keys(
    table: Mapping[str, object], valid: Collection[str], misplaced: Collection[str], home: str
) -> dict[str, object]:
    checked: dict[str, object] = {}
    spellings = {key.replace("_", "-"): key for key in (*misplaced, *valid)}
    for typed, value in table.items():
        key = spellings.get(typed.lower().replace("_", "-"), typed)
        if key not in valid:
            if key in misplaced:
                raise Refusal(f"key '{typed}' belongs {home}")
            raise Refusal(f"unknown key {typed!r:.80}; {did_you_mean(typed.lower(), valid)}")
        if key in checked:
            raise Refusal(f"key '{key}' is given twice")
        checked[key] = value
    return checked


def tables(document: Mapping[str, object], key: str) -> list[dict[str, object]]:
    value = document.get(key, [])
    items = value if isinstance(value, list) else [value]
    if not all(isinstance(item, dict) for item in items):
        raise Refusal(f"key '{key}' must be a table, headed [[{key}]]")
    return items


ABOVE_THE_TABLES = "at the top of the file, above the first table"


def read_matrix(table: Mapping[str, object], options: Collection[str], folder: Path) -> Matrix:
    matrix = {"barrier": ["all"], "workload": ["all"]}
    given = checked_keys(table, [*options, "option"], TOP_KEYS, ABOVE_THE_TABLES)
    # TOML reads `option.depth = [1, 2]` as a table under the key `option`.
    own = given.pop("option", {})
    if not isinstance(own, dict) or not all(re.fullmatch(r"[\w-]+", name) for name in own):
        raise Refusal("key 'option' needs the option's name after a dot: option.depth = [1, 2]")
    given |= {OPTION_PREFIX + name.lower(): value for name, value in own.items()}
    if given.keys() & set(SOURCE_OPTIONS):
        del matrix["workload"]
    for key, value in given.items():
        with blaming(f"key '{key}'"):
            if key == "trace":
                values = trace_files(value, folder)
            else:
                values = whole_values(value) if key == "mix" else value_list(value)
            matrix[key] = list(dict.fromkeys(values))
    return matrix


def read_build(table: Mapping[str, object], folder: Path) -> BuildRecipe:
    texts = {}
    for key, value in checked_keys(table, BUILD_KEYS, TOP_KEYS, ABOVE_THE_TABLES).items():
        with blaming(f"key '{key}'"):
            texts[key] = " ".join(map(scalar_text, value if isinstance(value, list) else [value]))
    if not texts.get("name"):
        raise Refusal("key 'name' is missing")
    if "binary" in texts and len(texts) > 2:
        raise Refusal("key 'binary' names a finished build, so it takes no compiler or flags")
    binary, source = (
        (folder / Path(texts[key]).expanduser()).absolute() if key in texts else None
        for key in ("binary", "source")
    )
    compiler, flags = texts.get("compiler", ""), texts.get("flags", "")
    return BuildRecipe(texts["name"], binary, compiler, flags, source)


def locate(argument: str) -> Path:
    path = Path(argument)
    shipped = shipped_configs()
    name = argument.lower().removesuffix(".toml")
    # A folder of that name is likely the sweep's own output.
    if path.exists() and not path.is_dir():
        return path
    if name in shipped:
        return shipped[name]
    raise Refusal(
        f"'{argument}' is neither a file nor a shipped config; {did_you_mean(name, shipped)} "
        "('barrierbench sweep --list' shows them)"
    )


def syntax_hint(text: str, error: str) -> str:
    """Quotes the line, with any invisible character in it spelt out."""
    match = re.search(r"\(at line (\d+),", error)
    line = text.split("\n")[int(match[1]) - 1] if match else text.rstrip().rpartition("\n")[2]
    value = line.partition("=")[2].strip()
    hint = '; text needs plain double quotes, as in time = "0.3s"'
    is_unquoted = bool(value) and not re.fullmatch(r'[\d.]+|"[^"]*"', value)
    return f" in {line!r:.120}" + hint * is_unquoted


def read_document(path: Path) -> tuple[str, dict[str, Any]]:
    try:
        with path.open(encoding="utf-8-sig") as stream:
            text = stream.read(CONFIG_LIMIT_BYTES + 1)
        if len(text) > CONFIG_LIMIT_BYTES:
            raise Refusal("a config may be at most 1 MiB")
        return text, tomllib.loads(text)
    except OSError as error:
        raise Refusal(f"cannot read it: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise Refusal("it is not UTF-8 text; save it as UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise Refusal(f"not valid TOML: {error}{syntax_hint(text, str(error))}") from error


def load_config(argument: str, options: Collection[str], overrides: Mapping[str, str]) -> Config:
    """`options` are the SELECT options. `overrides` are settings from the command line."""
    path = locate(argument)
    settings: dict[str, Any] = {}
    matrices, builds = [], []
    with blaming(path):
        text, parsed = read_document(path)
        document = checked_keys(
            parsed, TOP_KEYS, [*options, "option"], "under a [[matrix]] heading"
        )
        if document.get("schema_version", CONFIG_VERSION) != CONFIG_VERSION:
            raise Refusal(f"key 'schema_version': this barrierbench reads {CONFIG_VERSION} only")
        with blaming("key 'name'"):
            name = scalar_text(document.get("name", "")) or path.stem
        for key in SETTING_KEYS:
            if key in document:
                with blaming(f"key '{key}'"):
                    settings[key] = setting_value(key, document[key])
        with blaming("key 'load'"):
            given = document.get("load", [])
            names = map(scalar_text, given if isinstance(given, list) else [given])
            plug_ins = [(path.parent / Path(name).expanduser()).absolute() for name in names]
        for number, table in enumerate(tables(document, "matrix"), 1):
            with blaming(f"matrix {number}"):
                matrices.append(read_matrix(table, options, path.parent))
        if not matrices:
            raise Refusal("there is no [[matrix]], so there is nothing to measure")
        traces = traces_by_name(matrices)
        for number, table in enumerate(tables(document, "build"), 1):
            with blaming(f"build {number}"):
                builds.append(read_build(table, path.parent))
    for key, value in overrides.items():
        with blaming(f"--{key}"):
            settings[key] = setting_value(key, value)
    return Config(path, text, name, Settings(**settings), matrices, builds, plug_ins, traces)
