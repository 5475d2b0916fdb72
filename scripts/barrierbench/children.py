"""Child processes: what they set for themselves between fork and exec, and how long they get."""

import ctypes
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PR_SET_PDEATHSIG = 1
PR_SET_THP_DISABLE = 41
# A longer gap between two looks at a deadline means that this process was stopped.
LONGEST_GAP_SECONDS = 0.5
LIBC = ctypes.CDLL(None)


def die_with_parent(number: int = signal.SIGKILL) -> None:
    """An orphan would go on loading the machine under the next measurement."""
    LIBC.prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(number))


def refuse_huge_pages() -> None:
    LIBC.prctl(PR_SET_THP_DISABLE, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def is_stopped(process_id: int) -> bool:
    with suppress(OSError):
        return b"\nState:\tT" in Path(f"/proc/{process_id}/status").read_bytes()
    return False


@contextmanager
def noting_stops() -> Iterator[list[int]]:
    """The list gains an item whenever this process continues after a stop, such as Ctrl-Z."""
    stops: list[int] = []
    usual = signal.signal(signal.SIGCONT, lambda number, _: stops.append(number))
    try:
        yield stops
    finally:
        signal.signal(signal.SIGCONT, usual)


class Deadline:
    """Counts only the time in which neither this process nor its child was stopped."""

    def __init__(self, seconds: float) -> None:
        self._left_seconds = seconds
        self._last_look = time.monotonic()

    def has_passed(self, child_id: int) -> bool:
        """To be asked several times a second."""
        now = time.monotonic()
        if not is_stopped(child_id):
            self._left_seconds -= min(now - self._last_look, LONGEST_GAP_SECONDS)
        self._last_look = now
        return self._left_seconds < 0
