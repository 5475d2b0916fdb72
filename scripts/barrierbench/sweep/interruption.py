"""Stopping a sweep, and what it started."""

import ctypes
import signal
from types import FrameType

PR_SET_PDEATHSIG = 1
LIBC = ctypes.CDLL(None)


def die_with_parent(number: int = signal.SIGKILL) -> None:
    """For a child to call. An orphan would go on loading the machine under the resumed sweep."""
    LIBC.prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(number))


class Interruption:
    """Ctrl-C as a request, so that it never lands in the middle of a write."""

    def __init__(self) -> None:
        self.requested = False
        signal.signal(signal.SIGINT, self._note)
        signal.signal(signal.SIGTERM, self._note)

    def _note(self, number: int, frame: FrameType | None) -> None:
        self.requested = True
