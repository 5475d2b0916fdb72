"""One machine's part of a fleet's folder, which is an ordinary sweep's folder with a log."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from barrierbench.files import CONTROL_CHARACTER
from barrierbench.sweep.config import Config
from barrierbench.sweep.folder import MACHINES_NAME, Manifest, read_manifest
from barrierbench.sweep.journal import Journal

LOG_NAME = "log.txt"


class Machine:
    def __init__(self, fleet_folder: Path, label: str) -> None:
        self.label = label
        # A label is any text, and the folder's name must not lead elsewhere.
        name = quote(label, safe="@").replace(".", "%2E", label.startswith(".")) or "+any"
        self.folder = fleet_folder.absolute() / MACHINES_NAME / name
        self.log = self.folder / LOG_NAME
        self.journal = Journal(self.folder)
        self.manifest: Manifest | None = read_manifest(self.folder)
        self.rows_at_start = len(self.journal.entries)
        self.trouble = ""  # from the engine, where the log cannot tell

    def __str__(self) -> str:
        return self.label or "the job"

    def catch_up(self) -> None:
        self.manifest = self.manifest or read_manifest(self.folder)
        self.journal.catch_up()

    def is_finished(self, retries: int, retry_failed: bool = False) -> bool:
        entries = self.journal.entries.values()
        return (
            self.manifest is not None
            and len(entries) == self.manifest["rows"]
            and not any(entry.is_due(retries, retry_failed) for entry in entries)
        )

    def last_words(self) -> str:
        lines = self.log.read_text("utf-8", "replace").splitlines() if self.log.exists() else []
        said = CONTROL_CHARACTER.sub(" ", lines[-1]) if lines else ""
        return self.trouble or said.removeprefix("barrierbench: ") or "it left no message"


@dataclass(frozen=True)
class Job:
    """What every machine is to do."""

    config: Config
    binary: Path
    remote_binary: str  # one installed on the machines, to run in place of `binary`
    builds: Mapping[str, Path]  # empty if the binary measures itself
    retry_failed: bool

    def command(
        self,
        binary: str,
        paths: Sequence[str],
        builds: Sequence[str],
        plug_ins: Sequence[str],
        label: str,
    ) -> str:
        """`paths` are the config's and the folder's. All files are as the machine sees them."""
        settings = self.config.settings
        config, folder = paths
        words = [self.remote_binary or binary, "sweep", config, f"--out={folder}"]
        words += [f"--{key}={getattr(settings, key)}" for key in ("repeats", "time", "seed")]
        words += [f"--cpus={settings.cpus}"] * bool(settings.cpus)
        words += ["--explain"] * settings.explain
        words += [f"--build={name}={path}" for name, path in zip(self.builds, builds)]
        words += [f"--load={path}" for path in plug_ins]
        words += [f"--machine={label}", *["--retry-failed"] * self.retry_failed]
        return shlex.join(words)
