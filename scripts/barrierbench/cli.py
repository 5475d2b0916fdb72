"""Where the binary hands over. A command is a module with add_arguments() and run()."""

import argparse
import gc
import importlib
import os
import re
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import NamedTuple, NoReturn

from barrierbench.errors import EXIT_FAILED, EXIT_INTERRUPTED, Failure, Refusal, say

WIDTH_CHARACTERS = 100


class Command(NamedTuple):
    module: str  # imported only when called, so that a missing library disables no other command
    examples: list[str]
    program_module: str = ""  # takes over, with options of its own, given -- or --keep


COMMANDS = {
    "sweep": Command(
        "barrierbench.sweep_command",
        ["--list", "quick --out results", "cache-hierarchy --dry-run"]
        + ["card-marks --out cards --repeats 5"],
    ),
    "report": Command(
        "barrierbench.report.command",
        ["results --out report", "results out.csv --out report --title 'Card marks'"],
    ),
    "compare": Command(
        "barrierbench.compare",
        ["before after", "before after --with-collector --fail-above 5%"]
        + ["out.csv out.csv --pair card=satb --margin 2%"],
    ),
    "rank": Command("barrierbench.rank", ["results", "out.csv --by workload"]),
    "ab": Command(
        "barrierbench.ab.command",
        ["card card-cond --workload field,mixed", "g1 g1-jep522 --trace javac --time 5min"]
        + ["card card-word --workload field --margin 0.05cycles --fail-above 2% --csv ab.csv"],
    ),
    "explain": Command(
        "barrierbench.explain.command",
        ["--barrier card --workload field", "--barrier 'g1-post*' --workload mixed --brief"],
    ),
    "jvm": Command(
        "barrierbench.jvm.command",
        ["--gc g1 --workload field,young --csv hotspot.csv", "--gc g1 --workload field --asm"]
        + ["--warm-up app.Ready --keep app -- java -jar app.jar", "--keep app --csv app.csv"],
        "barrierbench.jvm.program_command",
    ),
    "tuning": Command(
        "barrierbench.tuning.command",
        ["--part variants", "--part assembly,placement --barrier 'card*' --csv tuning.csv"],
    ),
}
# For someone who gives a sweep the options of Google Benchmark.
SWEEP_EQUIVALENTS = {
    "--benchmark_repetitions": "--repeats",
    "--benchmark_min_time": "--time",
    "--benchmark_list_tests": "--dry-run",
    "--benchmark_dry_run": "--dry-run",
    "--benchmark_out": "--out",
    "--benchmark_filter": "a [[matrix]] in its config",
    "--benchmark_perf_counters": "the key 'events' in its config",
}


class Parser(argparse.ArgumentParser):
    def __init__(self, executable: str, name: str, command: ModuleType) -> None:
        formatter = partial(argparse.HelpFormatter, max_help_position=30, width=WIDTH_CHARACTERS)
        super().__init__(
            f"barrierbench {name}", description=command.__doc__, formatter_class=formatter
        )
        self._executable = executable
        self._name = name
        self._module = command.__name__
        self.passes_options_on = getattr(command, "PASSES_OPTIONS_ON", False)
        command.add_arguments(self)
        self._not_passed_on = [
            *getattr(command, "WITHHELD_OPTIONS", ()),
            *(option for action in self._actions for option in action.option_strings),
        ]

    def error(self, message: str) -> NoReturn:
        for theirs, ours in SWEEP_EQUIVALENTS.items():
            if self._name == "sweep" and theirs in message:
                message = f"Google Benchmark's {theirs} is not taken by a sweep; use {ours}"
        raise Refusal(f"{message} (see '{self.prog} --help')")

    def format_help(self) -> str:
        parts = [super().format_help().rstrip()]
        if (module := COMMANDS[self._name].program_module) not in ("", self._module):
            other = Parser(self._executable, self._name, importlib.import_module(module))
            parts.append(argparse.ArgumentParser.format_help(other).rstrip())
        if self.passes_options_on:
            page = subprocess.check_output([self._executable, "run", "--help"], text=True)
            for option in self._not_passed_on:
                page = re.sub(rf"^  {option} .*\n( {{4}}.*\n)*", "", page, flags=re.M)
            parts += [part for part in page.split("\n\n") if part.startswith(("SELECT", "HOW"))]
        examples = (f"  {self.prog} {example}\n" for example in COMMANDS[self._name].examples)
        return "\n\n".join([*parts, "Examples:\n" + "".join(examples)])


def parse(
    executable: str, name: str, arguments: list[str]
) -> tuple[ModuleType, argparse.Namespace]:
    words = {argument.partition("=")[0] for argument in arguments}
    if COMMANDS[name].program_module and words & {"--", "--keep"}:
        command = importlib.import_module(COMMANDS[name].program_module)
        end = [*arguments, "--"].index("--")
        parsed = Parser(executable, name, command).parse_args(arguments[:end])
        parsed.program = arguments[end + 1 :] if "--" in arguments else None
        return command, parsed
    command = importlib.import_module(COMMANDS[name].module)
    parser = Parser(executable, name, command)
    if parser.passes_options_on:
        parsed, passed_on = parser.parse_known_args(arguments)
        parsed.passed_on = passed_on
        return command, parsed
    return command, parser.parse_intermixed_args(arguments)


def dispatch(executable: str, name: str, arguments: list[str]) -> int:
    if sys.hexversion < 0x030B0000:
        raise Failure(f"'{name}' needs Python 3.11 or later; name one in BARRIERBENCH_PYTHON")
    from barrierbench.binary import Binary

    command, parsed = parse(executable, name, arguments)
    status: int = command.run(Binary(Path(executable)), parsed)
    sys.stdout.flush()
    return status


def main(arguments: list[str]) -> int:
    """Takes the binary's path, the command's name, and then what the user typed."""
    executable, name, *rest = arguments
    # Idle BLAS threads spin, and nothing here needs them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Results are millions of small objects that form no garbage cycles, so collecting is waste.
    gc.set_threshold(200_000, 100)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return dispatch(executable, name, rest)
    except ModuleNotFoundError as error:
        module = str(error.name).partition(".")[0]
        say(
            f"'{name}' needs the Python module {module}, which {sys.executable} lacks; on Debian, "
            f"install python3-{module}, or name another Python in BARRIERBENCH_PYTHON"
        )
    except Failure as error:
        say(str(error))
        return error.status
    except BrokenPipeError:
        # Python would try to flush again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        say(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    return EXIT_FAILED
