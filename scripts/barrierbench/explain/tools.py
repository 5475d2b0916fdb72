"""The tools that `explain` leans on. Each is optional."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

from barrierbench.children import Deadline, die_with_parent

DEBIAN_PACKAGES = {
    "objdump": "binutils",
    "addr2line": "binutils",
    "valgrind": "valgrind",
    "llvm-mca": "llvm",
}
POLL_SECONDS = 0.25
USUAL_LIMIT_SECONDS = 300


class Unavailable(Exception):
    """Why one part of an explanation is left empty."""


class Malfunction(Unavailable):
    """That part should have worked."""


def variable_of(name: str) -> str:
    """The environment variable that names another copy of the tool."""
    return name.upper().replace("-", "_")


def find_tool(name: str) -> str | None:
    if chosen := os.environ.get(variable_of(name)):
        return shutil.which(chosen)
    # Debian's llvm-N packages install only llvm-mca-N.
    numbered = [
        (int(match[1]), str(path))
        for folder in os.get_exec_path()
        for path in Path(folder).glob(f"{name}-[0-9]*")
        if (match := re.fullmatch(rf"{name}-(\d+)", path.name))
    ]
    return shutil.which(name) or (shutil.which(max(numbered)[1]) if numbered else None)


def absence(name: str) -> str:
    chosen = os.environ.get(variable_of(name))
    missing = f"{name} ('{chosen}', from {variable_of(name)})" if chosen else name
    return f"{missing} was not found; on Debian, install {DEBIAN_PACKAGES[name]}"


class Tools:
    def __init__(self, must_stop: Callable[[], bool] = lambda: False) -> None:
        """Once `must_stop` is true, a call ends in KeyboardInterrupt."""
        self._paths = {name: find_tool(name) for name in DEBIAN_PACKAGES}
        self._must_stop = must_stop

    def absences(self, ignored: str = "") -> list[str]:
        return [absence(name) for name, path in self._paths.items() if not path and name != ignored]

    def path(self, name: str) -> str:
        if path := self._paths[name]:
            return path
        raise Unavailable(absence(name))

    def run(
        self, command: Sequence[str], text: str = "", limit_seconds: float = USUAL_LIMIT_SECONDS
    ) -> "subprocess.CompletedProcess[str]":
        deadline = Deadline(limit_seconds)
        try:
            # In a session of its own, so that Ctrl-C is never mistaken for its crash.
            process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env={**os.environ, "LC_ALL": "C", "DEBUGINFOD_URLS": ""},
                start_new_session=True,
                preexec_fn=die_with_parent,
            )
        except OSError as error:
            raise Malfunction(f"cannot run '{command[0]}': {error.strerror}") from error
        unsent: bytes | None = text.encode()
        with process:
            try:
                while not self._must_stop():
                    try:
                        streams = process.communicate(unsent, POLL_SECONDS)
                    except subprocess.TimeoutExpired:
                        unsent = None
                        if deadline.has_passed(process.pid):
                            late = f"'{command[0]}' did not finish in {limit_seconds:.0f} s"
                            raise Malfunction(late) from None
                    else:
                        output, errors = (each.decode(errors="replace") for each in streams)
                        return subprocess.CompletedProcess(command, process.wait(), output, errors)
                raise KeyboardInterrupt
            finally:
                process.kill()

    def output(self, name: str, *arguments: str) -> str:
        done = self.run([self.path(name), *arguments])
        if done.returncode != 0:
            raise Malfunction(f"{name} failed: {complaint(done)}")
        return done.stdout


def complaint(done: "subprocess.CompletedProcess[str]") -> str:
    lines = done.stderr.strip().splitlines()
    return lines[0].strip()[:200] if lines else f"it ended with status {done.returncode}"
