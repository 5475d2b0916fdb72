"""Machines reached through Slurm, as exclusive batch jobs that write to a shared folder.

The jobs outlive a coordinator that is killed, and the same command collects their work.
"""

import hashlib
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from barrierbench.binary import last_message
from barrierbench.errors import Failure, Refusal
from barrierbench.fleet.machine import Job, Machine
from barrierbench.sweep.folder import CONFIG_NAME
from barrierbench.sweep.interruption import Interruption

TOOLS = dict.fromkeys(("sbatch", "squeue", "scancel", "scontrol", "sinfo"), "slurm-client")
# Sites ask that the controller is not polled often.
FIRST_POLL_SECONDS = 1.0
LAST_POLL_SECONDS = 30.0
FAILED_POLL_LIMIT = 10
# How sinfo's states begin for a node that will take no job until someone sees to it.
OUT_OF_SERVICE = ("down", "drain", "fail")


class Queued(NamedTuple):
    state: str
    node: str  # the one that it asked for, if any
    reason: str


def slurm(*command: str, script: str = "") -> str:
    done = subprocess.run(
        command, input=script.encode(), capture_output=True, start_new_session=True
    )
    if done.returncode != 0:
        raise Failure(last_message(done.stderr) or f"{command[0]} failed")
    return done.stdout.decode(errors="replace")


def choices(nodelist: str | None, constraints: Sequence[str]) -> dict[str, list[str]]:
    """Each machine's label, with the options that choose it. With none chosen, any node will do."""
    nodes = slurm("scontrol", "show", "hostnames", "--", nodelist).split() if nodelist else []
    if (nodelist is not None and not nodes) or not all(constraints):
        raise Refusal("--nodelist and --constraint each need a value")
    chosen = {constraint: [f"--constraint={constraint}"] for constraint in constraints}
    return chosen | {node: [f"--nodelist={node}"] for node in nodes} or {"": []}


def literal(path: str) -> str:
    """sbatch expands % in a file's name, unless the name has a backslash, which it then drops."""
    return path.replace("\\", "\\\\") if "\\" in path else path.replace("%", "%%")


def submit(job: Job, machine: Machine, options: Sequence[str]) -> str:
    """Returns the job's id."""
    paths = [str(machine.folder.parent.parent / CONFIG_NAME), str(machine.folder)]
    builds, plug_ins = (list(map(str, each)) for each in (job.builds.values(), job.config.plug_ins))
    command = job.command(str(job.binary), paths, builds, plug_ins, machine.label)
    # A resume must land where the first part was measured.
    node = machine.manifest["slurm_node"] if machine.manifest else ""
    name = hashlib.sha256(bytes(machine.folder)).hexdigest()[:8]
    output = slurm(
        *("sbatch", "--parsable", f"--job-name=barrierbench-{name}", *options),
        *("--exclusive", "--nodes=1", "--no-requeue"),
        # Waits for a job that an earlier command left running on this folder.
        "--dependency=singleton",
        *(
            f"--chdir={machine.folder}",
            f"--output={literal(str(machine.log))}",
            "--open-mode=append",
        ),
        *([f"--nodelist={node}"] if node else []),
        script=f"#!/bin/sh\nexec {command}\n",
    )
    return output.strip().partition(";")[0]


def live_jobs(jobs: Mapping[str, Machine]) -> dict[str, Queued]:
    """Asking by id would fail for a job that Slurm has forgotten."""
    lines = slurm("squeue", "--me", "--all", "--noheader", "--format=%i|%T|%n|%r").splitlines()
    fields = (line.split("|", 3) for line in lines)
    return {number: Queued(*rest) for number, *rest in fields if number in jobs}


def awaited_jobs(jobs: Mapping[str, Machine]) -> list[Queued]:
    """Leaves out those stuck on a node that is out of service. squeue's reasons cannot tell which
    they are: it also speaks of unavailable nodes when the wanted ones are merely busy."""
    awaited = []
    live = live_jobs(jobs)
    lines = slurm("sinfo", "--all", "--Node", "--noheader", "--format=%N %T") if live else ""
    states = dict(line.split() for line in lines.splitlines())
    for number, queued in live.items():
        state = states.get(queued.node, "")
        is_stuck = queued.state == "PENDING" and state.startswith(OUT_OF_SERVICE)
        jobs[number].trouble = f"the node {queued.node} is {state}" if is_stuck else ""
        if not is_stuck:
            awaited.append(queued)
    return awaited


def queue_note(awaited: Sequence[Queued]) -> str:
    states = Counter(
        f"pending ({job.reason:.40})" if job.state == "PENDING" else job.state.lower()
        for job in awaited
    )
    return "jobs: " + ", ".join(f"{count} {state}" for state, count in states.items())


def wait_for(jobs: Mapping[str, Machine], stop: Interruption, tick: Callable[[str], None]) -> None:
    interval_seconds, next_poll, failed_polls = FIRST_POLL_SECONDS, 0.0, 0
    note = ""
    while not stop.requested:
        if time.monotonic() >= next_poll:
            try:
                if not (awaited := awaited_jobs(jobs)):
                    return
                note, failed_polls = queue_note(awaited), 0
            except Failure as error:
                if (failed_polls := failed_polls + 1) == FAILED_POLL_LIMIT:
                    raise Failure(f"{error}; the jobs go on, and this command collects them")
            next_poll = time.monotonic() + interval_seconds
            interval_seconds = min(1.1 * interval_seconds, LAST_POLL_SECONDS)
        tick(note)
        time.sleep(0.25)


def run_on_slurm(
    options: Mapping[str, Sequence[str]],
    job: Job,
    machines: Sequence[Machine],
    stop: Interruption,
    tick: Callable[[str], None],
) -> None:
    """`options` are sbatch's, by the machine's label."""
    jobs = {}
    for machine in machines:
        try:
            jobs[submit(job, machine, options[machine.label])] = machine
        except Failure as error:
            machine.trouble = str(error)
    if not jobs:
        return
    wait_for(jobs, stop, tick)
    if left := live_jobs(jobs):
        slurm("scancel", *left)
    for machine in jobs.values():
        if not machine.trouble and not machine.log.exists():
            machine.trouble = "the job left no log; the nodes must see --out at the same path"
