"""The folder that holds a program's times and its trace, so that neither need be made again."""

import json
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path

from barrierbench.errors import Refusal
from barrierbench.files import write_text
from barrierbench.jvm.program import COLLECTOR_FLAGS, Program
from barrierbench.jvm.turns import Figures

TIMES_VERSION = 1
TIMES_NAME = "times.json"
TRACE_NAME = "program.trace"


@dataclass
class Times:
    program: Program
    host: str
    turn_s: float
    rounds: list[dict[str, Figures]] = field(default_factory=list)  # each by collector

    def save(self, folder: Path) -> None:
        content = {"times_version": TIMES_VERSION, **asdict(self)}
        write_text(folder / TIMES_NAME, json.dumps(content, indent=1) + "\n")

    def require_same(self, wanted: "Times", folder: Path) -> None:
        for what, is_same in (
            ("JDK", self.program.jdk_release == wanted.program.jdk_release),
            ("command or --warm-up", self.program == wanted.program),
            ("machine", self.host == wanted.host),
            ("--turn", self.turn_s == wanted.turn_s),
        ):
            if not is_same:
                raise Refusal(f"--keep: '{folder}' was made with another {what}; name a new folder")


def is_well_typed(times: Times) -> bool:
    program = times.program
    texts = [times.host, program.jdk_release, program.warm_up_class]
    texts += program.arguments + program.added_flags
    numbers = times.turn_s, program.jdk_version
    return all(isinstance(text, str) for text in texts) and all(map(math.isfinite, numbers))


def is_whole(one_round: dict[str, Figures]) -> bool:
    return all(
        min(one_round[collector]["mutator_cpu_s"], one_round[collector]["running_s"]) > 0
        and all(map(math.isfinite, one_round[collector].values()))
        for collector in COLLECTOR_FLAGS
    )


def load_times(folder: Path) -> Times | None:
    path = folder / TIMES_NAME
    if not path.exists():
        return None
    try:
        content = json.loads(path.read_bytes())
        if (version := content.pop("times_version")) != TIMES_VERSION:
            raise Refusal(
                f"'{path}' has version {version!r:.20}; this release reads {TIMES_VERSION}"
            )
        times = Times(Program(**content.pop("program")), **content)
        if is_well_typed(times) and all(map(is_whole, times.rounds)):
            return times
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    raise Refusal(f"'{path}' is damaged, or was not written by 'jvm --keep'")
