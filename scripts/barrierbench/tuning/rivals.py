"""Another build's C, as a plug-in that can be timed in one process with our assembly."""

import os
import re
import subprocess
from pathlib import Path

from barrierbench.errors import Failure, say

TARGET = "barrierbench_rivals"


def build_folder(binary: Path) -> Path | None:
    """None for a copy, an installed binary, or a release that lacks the target."""
    path = binary.resolve()
    folder = path.parent.parent if path.parent.name == "complete" else path.parent
    has_target = (folder / "CMakeFiles" / f"{TARGET}.dir").is_dir()
    is_usable = path.name == "barrierbench" and has_target and os.access(folder, os.W_OK)
    return folder if is_usable else None


def compiled(folder: Path) -> Path:
    cache = (folder / "CMakeCache.txt").read_text(errors="replace")
    cmake = re.search(r"^CMAKE_COMMAND:INTERNAL=(.*)$", cache, re.MULTILINE)
    jobs = str(len(os.sched_getaffinity(0)))
    call = [cmake[1] if cmake else "cmake", "--build", str(folder), "--target", TARGET, "-j", jobs]
    say(f"compiling the barriers' C in '{folder}', unless that is done")
    try:
        done = subprocess.run(call, capture_output=True, text=True, errors="replace")
    except OSError as error:
        raise Failure(f"cannot run '{call[0]}': {error.strerror}") from error
    if done.returncode != 0:
        raise Failure(f"cannot compile the barriers' C in '{folder}':\n{done.stderr.strip()}")
    return folder / "rivals.so"
