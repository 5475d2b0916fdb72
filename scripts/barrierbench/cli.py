"""Where the binary hands over. A command is a module with add_arguments() and run()."""

import argparse
import gc
import importlib
import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from barrierbench.errors import EXIT_FAILED, EXIT_INTERRUPTED, Failure, Refusal, say

# Imported only when called, so that a missing library disables no other command.
COMMANDS = {
    "sweep": "barrierbench.sweep_command",
    "report": "barrierbench.report.command",
    "compare": "barrierbench.compare",
    "rank": "barrierbench.rank",
    "explain": "barrierbench.explain.command",
    "jvm": "barrierbench.jvm.command",
    "tuning": "barrierbench.tuning.command",
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Refusal(f"{message} (see '{self.prog} --help')")


def dispatch(executable: str, name: str, arguments: list[str]) -> int:
    if sys.hexversion < 0x030B0000:
        raise Failure(f"'{name}' needs Python 3.11 or later; name one in BARRIERBENCH_PYTHON")
    from barrierbench.program import Program

    command = importlib.import_module(COMMANDS[name])
    parser = Parser(prog=f"barrierbench {name}", description=command.__doc__)
    command.add_arguments(parser)
    if getattr(command, "PASSES_OPTIONS_ON", False):
        parsed, passed_on = parser.parse_known_args(arguments)
        parsed.passed_on = passed_on
    else:
        parsed = parser.parse_intermixed_args(arguments)
    status: int = command.run(Program(Path(executable)), parsed)
    sys.stdout.flush()
    return status


def main(arguments: list[str]) -> int:
    """Takes the binary's path, the command's name, and then what the user typed."""
    executable, name, *rest = arguments
    # Idle BLAS threads spin, and nothing here needs them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Results are millions of small objects with no cycles, which the collector would only rescan.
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
