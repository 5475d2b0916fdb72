"""When and how results were made: what a reader needs in order to cite or repeat them."""

import re
from dataclasses import dataclass, field

ORIGIN_COLUMNS = ("started", "commit", "os_kernel", "command")
DAY = re.compile(r"\d{4}-\d\d-\d\d")


@dataclass
class Origin:
    """Of one system's rows. A set is empty if the files do not say, as those of 0.1.0 do not."""

    days: set[str] = field(default_factory=set)
    commits: set[str] = field(default_factory=set)
    kernels: set[str] = field(default_factory=set)
    commands: set[str] = field(default_factory=set)

    def note(self, started: str, commit: str, kernel: str, command: str) -> None:
        # A spreadsheet may have put the date in a form of its own.
        day = match[0] if (match := DAY.match(started)) else started
        sets = self.days, self.commits, self.kernels, self.commands
        for found, cell in zip(sets, (day, commit, kernel, command)):
            if cell:
                found.add(cell)
