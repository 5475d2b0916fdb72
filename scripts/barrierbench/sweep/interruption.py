"""Ctrl-C as a request, so that it never lands in the middle of a write."""

import signal
from types import FrameType


class Interruption:
    def __init__(self) -> None:
        self.requested = False
        signal.signal(signal.SIGINT, self._note)
        signal.signal(signal.SIGTERM, self._note)
        # nohup has the hang-up ignored, and it must stay so.
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            signal.signal(signal.SIGHUP, self._note)

    def _note(self, number: int, frame: FrameType | None) -> None:
        self.requested = True
