"""Machines reached through GNU parallel.

Each is sent a bundle: this build, the plug-ins, the config, and its own journal so far. It prints
what it records, which is kept here, so a host holds nothing that its death could lose.
"""

import io
import json
import os
import re
import selectors
import signal
import subprocess
import tarfile
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from barrierbench.binary import DATA_FOLDER
from barrierbench.children import die_with_parent
from barrierbench.errors import Refusal
from barrierbench.files import write_text
from barrierbench.fleet.machine import Job, Machine
from barrierbench.sweep.folder import CONFIG_NAME, MANIFEST_NAME, write_manifest
from barrierbench.sweep.interruption import Interruption
from barrierbench.sweep.journal import JOURNAL_NAME

TOOLS = {"parallel": "parallel", "ssh": "openssh-client", "rsync": "rsync"}
# parallel hands a login to the shell as it stands, so only these characters may be in one.
LOGIN = re.compile(r"(\w[\w.-]*@)?\w[\w.-]*", re.ASCII)
# Never ask for a password, and give up on a host that has been silent for a minute.
SSH_OPTIONS = "-oBatchMode=yes -oConnectTimeout=30 -oServerAliveInterval=20"
POLL_SECONDS = 0.5

REMOTE_SCRIPT = """cd bundle || exit
trap 'rm -rf ../bundle' EXIT
trap 'exit 1' HUP INT PIPE TERM
{command} --relay
"""


def logins(text: str) -> list[str]:
    hosts = list(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))
    for host in hosts or [text]:
        if not LOGIN.fullmatch(host):
            raise Refusal(
                f"--ssh: {host!r:.80} is not HOST or USER@HOST; give a port or a key in "
                "~/.ssh/config, or as PARALLEL_SSH='ssh -p 2222'"
            )
    return hosts


def write_bundle(path: Path, job: Job, machine: Machine) -> None:
    builds = [f"builds/{index}" for index in range(len(job.builds))]
    plug_ins = {
        f"plug-ins/{index}/{path.name}": path for index, path in enumerate(job.config.plug_ins)
    }
    files = dict(zip(builds, job.builds.values())) | plug_ins
    if not job.remote_binary:
        files["barrierbench"] = job.binary
        for module in (DATA_FOLDER / "barrierbench").glob("**/*.py"):
            files[f"share/barrierbench/{module.relative_to(DATA_FOLDER)}"] = module
        for trace in job.config.traces.values():
            files[f"share/barrierbench/traces/{trace.name}"] = trace
    for name in (MANIFEST_NAME, JOURNAL_NAME):
        if (machine.folder / name).exists():
            files[f"sweep/{name}"] = machine.folder / name
    command = job.command(
        "./barrierbench", [CONFIG_NAME, "sweep"], builds, list(plug_ins), machine.label
    )
    texts = {CONFIG_NAME: job.config.text, "run": REMOTE_SCRIPT.format(command=command)}
    with tarfile.open(path, "w", dereference=True) as bundle:
        for name, source in files.items():
            bundle.add(source, f"bundle/{name}")
        for name, text in texts.items():
            entry = tarfile.TarInfo(f"bundle/{name}")
            entry.size = len(text.encode())
            bundle.addfile(entry, io.BytesIO(text.encode()))


def parallel_command(machines: Sequence[Machine]) -> list[str]:
    """Each host is a group of its own with one slot, and each bundle names its group."""
    return [
        *("parallel", "--plain", "--hostgroups", "--line-buffer", "--tagstring", "{.}"),
        *("--workdir", "...", "--transferfile", "{}", "--cleanup"),
        *(f"--sshlogin=@group{index}/1/{host.label}" for index, host in enumerate(machines)),
        "tar -xomf {} && rm {} && sh bundle/run",
        ":::",
        *(f"{index}.tar@group{index}" for index in range(len(machines))),
    ]


def output_lines(process: "subprocess.Popen[bytes]") -> Iterator[bytes]:
    """From both of its streams, until they close; empty now and then while they are silent."""
    with selectors.DefaultSelector() as selector:
        for stream in filter(None, (process.stdout, process.stderr)):
            selector.register(stream, selectors.EVENT_READ, bytearray())
        while selector.get_map():
            yield b""
            for key, _ in selector.select(POLL_SECONDS):
                if chunk := os.read(key.fd, 1 << 16):
                    *lines, key.data[:] = bytes(key.data + chunk).split(b"\n")
                    yield from lines
                else:
                    selector.unregister(key.fileobj)


def take_line(machine: Machine, job: Job, text: bytes) -> None:
    if not text.startswith((b'{"manifest":', b'{"rows":')):
        with machine.log.open("ab") as log:
            log.write(text + b"\n")
        return
    try:
        message = json.loads(text)
    except ValueError:
        return  # The connection broke inside the line, and a resume measures its cases again.
    if "manifest" in message:
        write_text(machine.folder / CONFIG_NAME, job.config.text)
        write_manifest(machine.folder, message["manifest"])
    else:
        machine.journal.append(message["rows"])


def run_over_ssh(
    job: Job, machines: Sequence[Machine], stop: Interruption, tick: Callable[[str], None]
) -> None:
    ssh = f"{os.environ.get('PARALLEL_SSH', 'ssh')} {SSH_OPTIONS}"
    by_tag = {str(index).encode(): machine for index, machine in enumerate(machines)}
    with tempfile.TemporaryDirectory(prefix="barrierbench-") as bundles:
        for index, machine in enumerate(machines):
            write_bundle(Path(bundles, f"{index}.tar"), job, machine)
        with subprocess.Popen(
            parallel_command(machines),
            cwd=bundles,
            env={**os.environ, "PARALLEL_SSH": ssh},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
            preexec_fn=partial(die_with_parent, signal.SIGTERM),
        ) as process:
            try:
                for line in output_lines(process):
                    tag, _, text = line.partition(b"\t")
                    if tag in by_tag:
                        take_line(by_tag[tag], job, text)
                    elif line:
                        for machine in machines:
                            take_line(machine, job, line)
                    elif stop.requested:
                        break
                    else:
                        tick("")
            finally:
                process.terminate()
