"""How far a sweep is: a bar on a terminal, and an occasional line in a log."""

import sys
import time
from collections.abc import Callable

from barrierbench.errors import say
from barrierbench.units import duration_text

LINE_INTERVAL_SECONDS = 30


class Progress:
    """Time left comes from this run's own pace, so finished work never flatters it."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._started = self._last_line = time.monotonic()
        self._bar = None
        self.say: Callable[[str], None] = say
        if sys.stderr.isatty():
            # Imported here so that the machines of a fleet need only the standard library.
            from tqdm import tqdm

            tqdm.monitor_interval = 0
            self._bar = tqdm(
                total=1, bar_format="{percentage:3.0f}% |{bar}| {desc}", dynamic_ncols=True
            )

            def say_above_bar(message: str) -> None:
                tqdm.write(f"barrierbench: {message}", sys.stderr)

            self.say = say_above_bar

    def show(self, done: int, total: int, work_done: float, work_left: float, note: str) -> None:
        """Work is in likely seconds, and counts from the start of this run."""
        now = time.monotonic()
        pace = (now - self._started) / work_done if work_done else 1
        parts = [f"{done:,}/{total:,} rows", note]
        if work_left > 0:
            parts.append(f"about {duration_text(work_left * pace)} left")
        text = f"{self._label}: {', '.join(filter(None, parts))}"
        if self._bar is not None:
            self._bar.n = done / max(total, 1)
            self._bar.set_description_str(text)
        elif now - self._last_line >= LINE_INTERVAL_SECONDS:
            self._last_line = now
            say(text)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
