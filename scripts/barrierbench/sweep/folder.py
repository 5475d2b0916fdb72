"""A sweep's folder: who may write to it, and which results belong in it."""

import fcntl
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from barrierbench.binary import file_digest
from barrierbench.errors import Refusal
from barrierbench.files import make_folder, write_text
from barrierbench.sweep.builds import Builds
from barrierbench.sweep.config import Config
from barrierbench.sweep.journal import JOURNAL_NAME

FOLDER_VERSION = 1
MANIFEST_NAME = "sweep.json"
CONFIG_NAME = "config.toml"
RESULTS_NAME = "results.csv"
MACHINES_NAME = "machines"

Manifest = dict[str, Any]


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The kernel drops the lock with its holder, so none is ever stale."""
    make_folder(folder)
    with (folder / ".lock").open("a") as stream:
        try:
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise Refusal(
                f"another sweep is writing to '{folder}'; wait for it, or give another --out"
            ) from error
        yield


def read_manifest(folder: Path) -> Manifest | None:
    path = folder / MANIFEST_NAME
    if not path.exists():
        return None
    try:
        manifest: Manifest = json.loads(path.read_bytes())
        version = manifest["schema_version"]
    except (ValueError, LookupError, TypeError) as error:
        raise Refusal(f"{path} is damaged, or is not a sweep's") from error
    if version != FOLDER_VERSION:
        raise Refusal(f"{path} has schema_version {version}; this one reads {FOLDER_VERSION}")
    if not manifest.keys() >= {"name", "question", "identity"}:
        raise Refusal(f"{path} is damaged, or is not a sweep's")
    return manifest


def write_manifest(folder: Path, manifest: Manifest) -> None:
    write_text(folder / MANIFEST_NAME, json.dumps(manifest, indent=2) + "\n")


def make_manifest(
    config: Config, builds: Builds, plan: Mapping[str, Any], machine: Mapping[str, str]
) -> Manifest:
    """A resume must match everything under "identity". The rest is for the record."""
    traces = {f"trace {name}'s SHA-256": file_digest(path) for name, path in config.traces.items()}
    return {
        "schema_version": FOLDER_VERSION,
        "name": config.name,
        "question": config.question,
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "identity": {
            "machine": machine,
            "binary": {
                f"SHA-256 {name}".strip(): binary.digest() for name, binary in builds.items()
            },
            "plan": {**config.settings.those_that_shape_results(), **plan, **traces},
        },
    }


def require_same_identity(folder: Path, old: Manifest, new: Manifest) -> None:
    advice = "give another --out"
    if bool(old["identity"]["machine"]) != bool(new["identity"]["machine"]):
        kind = "of one machine" if old["identity"]["machine"] else "of a fleet"
        raise Refusal(f"'{folder}' holds the sweep {kind}; {advice}")
    releases = [manifest.get("doctor", {}).get("version") for manifest in (old, new)]
    if old["identity"]["binary"] != new["identity"]["binary"] and releases[0] != releases[1]:
        advice = (
            f"barrierbench {releases[0]!s:.20} began it, so finish it with that or {advice} "
            "('report', 'rank' and 'compare' read it as it is)"
        )
    for part, now in new["identity"].items():
        then = old["identity"][part]
        for key in {**then, **now}:
            if then.get(key) != now.get(key):
                raise Refusal(
                    f"'{folder}' holds results from another {part}: its {key} was "
                    f"{then.get(key)!r:.70} and is now {now.get(key)!r:.70}; {advice}"
                )


def claim(folder: Path, config: Config, manifest: Manifest) -> Manifest:
    """Starts a sweep in the folder, or checks that it is this one. Returns what it records."""
    if old := read_manifest(folder):
        require_same_identity(folder, old, manifest)
        return old
    copy = folder / CONFIG_NAME
    is_this_config = copy.exists() and copy.read_text("utf-8-sig", "replace") == config.text
    for name in (RESULTS_NAME, JOURNAL_NAME, CONFIG_NAME):
        if (folder / name).exists() and not (name == CONFIG_NAME and is_this_config):
            raise Refusal(f"'{folder / name}' exists with no {MANIFEST_NAME}; give another --out")
    write_text(copy, config.text)
    write_manifest(folder, manifest)
    return manifest
