"""Stopping a sweep."""

import signal
from types import FrameType


class Interruption:
    """Ctrl-C as a request, so that it never lands in the middle of a write."""

    def __init__(self) -> None:
        self.requested = False
        signal.signal(signal.SIGINT, self._note)
        signal.signal(signal.SIGTERM, self._note)

    def _note(self, number: int, frame: FrameType | None) -> None:
        self.requested = True
