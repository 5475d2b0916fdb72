"""A and B, and running one case of either. No process loads both, so they may share a name."""

import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from barrierbench.binary import MESSAGE_PREFIX, Binary, Row, case_filter, last_message, parse_rows
from barrierbench.children import die_with_parent, noting_stops
from barrierbench.errors import EXIT_USAGE, Failure, Refusal, did_you_mean

# What the binary says before it builds its other kernels, which is no part of the measuring time.
COMPILING = "compiling the rarely used kernels"


@dataclass
class Side:
    given: str
    barrier: str
    binary: Binary
    arguments: list[str]  # of `run`

    def __post_init__(self) -> None:
        self._stamp = self._plug_in_stamp()

    def _plug_in_stamp(self) -> object:
        return self.binary.stamp()[1:]

    @property
    def title(self) -> str:
        is_named = self.barrier in (self.given.lower(), self.given.rpartition(":")[2])
        return self.given if is_named else f"{self.given} ({self.barrier})"

    def call(self, arguments: Sequence[str]) -> list[str]:
        return ["run", f"--barrier={self.barrier}", *self.arguments, *arguments]

    def measure(
        self, planned: Row, arguments: Sequence[str], warn: Callable[[str], None]
    ) -> tuple[Row, float]:
        """Returns the case's row, and the seconds that count against the time allowed. `warn` gets
        each line of standard error, which may be the binary's or a plug-in's."""
        chosen = case_filter([(planned["name"], planned["threads"])])
        command = self.binary.command(self.call([*arguments, chosen, "--csv=-"]))
        started, own_errors = time.monotonic(), ""
        with tempfile.TemporaryFile() as output, noting_stops() as stops:
            with subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.PIPE,
                preexec_fn=die_with_parent,
            ) as process:
                assert process.stderr
                for line in process.stderr:
                    message = line.decode(errors="replace").strip()
                    own_errors += f"{message}\n" * (MESSAGE_PREFIX in message)
                    warn(message)
            output.seek(0)
            rows = parse_rows(output.read().decode(errors="replace"))
        seconds = 0 if COMPILING in own_errors or stops else time.monotonic() - started
        if self._plug_in_stamp() != self._stamp:
            raise Failure(f"the plug-in of '{self.given}' changed while it was being measured")
        if process.returncode == EXIT_USAGE:
            raise Refusal(f"'{self.given}' cannot be measured with these options")
        if len(rows) == 1 and "status" in rows[0]:
            return rows[0], seconds
        message = last_message(own_errors.encode()) or "no message"
        trouble = f"ended with status {process.returncode}: {message}"
        if process.returncode < 0:
            trouble = f"crashed: {signal.strsignal(-process.returncode)}"
        return planned | {"status": "failed", "reason": trouble}, seconds


def side_of(given: str, plain: Binary, loaded: Binary, arguments: list[str]) -> Side:
    """`given` is a barrier that `loaded` has, a plug-in's file, or FILE:BARRIER."""
    known = loaded.names("barrier")
    if (name := given.lower()) in known:
        return Side(given, name, plain if name in plain.names("barrier") else loaded, arguments)
    file_name, _, name = given.rpartition(":")
    if Path(given).exists() or not file_name:
        file_name, name = given, ""
    if not Path(file_name).is_file():
        if any(word.lower() in known or word.endswith(".so") for word in arguments):
            raise Refusal(f"'{given:.80}' is not a barrier; A and B come before the options")
        if "/" in file_name or "." in file_name:
            raise Refusal(f"there is no plug-in file '{file_name}'")
        raise Refusal(
            f"'{given:.80}' is neither a barrier nor a file; {did_you_mean(given, known)}"
        )
    binary = Binary(plain.path, [Path(file_name).absolute()])
    own = [each for each in binary.names("barrier") if each not in plain.names("barrier")]
    if name not in own and (name or len(own) != 1):
        raise Refusal(
            f"'{file_name}' defines {', '.join(own) or 'no barrier'}; name one, as in "
            f"{file_name}:{own[0] if own else 'NAME'}"
        )
    return Side(given, name or own[0], binary, arguments)
