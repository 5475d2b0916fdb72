"""Gives every machine the whole plan, and gathers the results in one folder."""

import argparse
import hashlib
import json
import shutil
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from barrierbench.binary import Binary
from barrierbench.errors import EXIT_FAILED, EXIT_INTERRUPTED, EXIT_OK, Refusal, say
from barrierbench.files import make_folder, write_text
from barrierbench.fleet import slurm, ssh
from barrierbench.fleet.machine import Job, Machine
from barrierbench.sweep.builds import make_builds, stand_ins
from barrierbench.sweep.config import Config, shipped_traces
from barrierbench.sweep.folder import (
    CONFIG_NAME,
    MACHINES_NAME,
    RESULTS_NAME,
    claim,
    locked,
    make_manifest,
)
from barrierbench.sweep.interruption import Interruption
from barrierbench.sweep.journal import Journal, count_statuses, write_results
from barrierbench.sweep.local import print_outcome, print_plan, say_warnings
from barrierbench.sweep.plan import make_plan
from barrierbench.sweep.progress import Progress
from barrierbench.sweep.runner import Throttle
from barrierbench.units import counted

# Runs the job on the machines, calling back now and then with a note for the progress bar.
Engine = Callable[[Job, Sequence[Machine], Interruption, Callable[[str], None]], None]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("many machines, each of which runs the whole plan").add_argument
    add("--ssh", metavar="HOST,...", help="through GNU parallel; each host is sent this build")
    add("--slurm", action="store_true", help="as exclusive jobs; the nodes must see DIR")
    add("--nodelist", metavar="NODES", help="a job on each, as in node[1-4],gpu7")
    many = partial(add, action="append", default=[])
    many("--constraint", metavar="FEATURES", help="a job on one such node; may be repeated")
    many("--sbatch", metavar="OPTION", help="as in --sbatch=--partition=perf; may be repeated")
    add(
        "--remote-program",
        dest="remote_binary",
        metavar="PATH",
        help="the machines' own barrierbench, to run instead",
    )


def is_wanted(arguments: argparse.Namespace) -> bool:
    if arguments.ssh is not None and arguments.slurm:
        raise Refusal("give --ssh or --slurm, not both; they may share a folder in turn")
    if not arguments.slurm and (arguments.nodelist or arguments.constraint or arguments.sbatch):
        raise Refusal("--nodelist, --constraint and --sbatch need --slurm")
    wanted: bool = arguments.ssh is not None or arguments.slurm
    if arguments.remote_binary and not wanted:
        raise Refusal("--remote-program needs --ssh or --slurm")
    if arguments.machine and wanted:
        raise Refusal("--machine names this machine; a fleet's take their hosts' names")
    return wanted


def require_tools(option: str, packages: Mapping[str, str]) -> None:
    for tool, package in packages.items():
        if not shutil.which(tool):
            raise Refusal(f"{option} needs '{tool}' on PATH; on Debian, install {package}")


def chosen_engine(arguments: argparse.Namespace) -> tuple[Engine, list[str]]:
    """With the labels of its machines."""
    if arguments.ssh is not None:
        hosts = ssh.logins(arguments.ssh)
        require_tools("--ssh", ssh.TOOLS)
        return ssh.run_over_ssh, hosts
    require_tools("--slurm", slurm.TOOLS)
    chosen = slurm.choices(arguments.nodelist, arguments.constraint)
    options = {label: [*arguments.sbatch, *own] for label, own in chosen.items()}
    return partial(slurm.run_on_slurm, options), list(options)


def slowness(pace: tuple[int, int]) -> float:
    done, left = pace
    return left / done


def show_progress(progress: Progress, machines: Sequence[Machine], rows: int, note: str) -> None:
    """The time left is that of the slowest machine that has begun. `rows` is a guess for those that
    have not."""
    totals = [machine.manifest["rows"] if machine.manifest else rows for machine in machines]
    counts = [len(machine.journal.entries) for machine in machines]
    paces = [
        (count - machine.rows_at_start, total - count)
        for machine, total, count in zip(machines, totals, counts)
        if count > machine.rows_at_start
    ]
    done, left = max(paces, key=slowness, default=(0, 0))
    progress.show(sum(counts), sum(totals), done, left, note or counted(len(machines), "machine"))


def all_journals(folder: Path, machines: Sequence[Machine]) -> list[Journal]:
    """With those of machines that an earlier command named and this one does not."""
    own = {machine.folder: machine.journal for machine in machines}
    paths = sorted((folder.absolute() / MACHINES_NAME).glob("*/"))
    return [own[path] if path in own else Journal(path) for path in paths]


def run_machines(
    engine: Engine, job: Job, machines: Sequence[Machine], rows: int, save: Callable[[], None]
) -> bool:
    """False if it was interrupted."""
    stop = Interruption()
    progress = Progress(job.config.name)
    refresh_results = Throttle(save)
    rows_seen = 0

    def tick(note: str) -> None:
        nonlocal rows_seen
        for machine in machines:
            machine.catch_up()
        if (count := sum(len(machine.journal.entries) for machine in machines)) > rows_seen:
            rows_seen = count
            refresh_results()
        show_progress(progress, machines, rows, note)

    try:
        engine(job, machines, stop, tick)
    finally:
        progress.close()
    for machine in machines:
        machine.catch_up()
    return not stop.requested


def sweep_fleet(binary: Binary, config: Config, arguments: argparse.Namespace) -> int:
    for path in config.traces.values():
        if path not in shipped_traces().values():
            raise Refusal(
                f"{config.path}: key 'trace': a fleet replays only the shipped traces; copy "
                f"'{path}' to each machine, sweep there, and give all the folders to 'report'"
            )
    engine, labels = chosen_engine(arguments)
    plan = make_plan(config, stand_ins(config.builds, binary), None)
    if arguments.dry_run:
        print_plan(plan)
        print(
            f"That is on each of {', '.join(labels) or 'any node'}, at the same time. Their own "
            "CPUs and caches decide 'all', the working sets, and what is skipped."
        )
        return EXIT_OK

    say_warnings(plan)
    folder: Path = arguments.out
    retries = config.settings.retries
    with locked(folder):
        builds = make_builds(config.builds, binary, folder)
        paths = {name: build.path for name, build in builds.items() if name}
        own = binary.completed().path
        job = Job(config, own, arguments.remote_binary, paths, arguments.retry_failed)
        matrices = json.dumps(config.matrices, sort_keys=True).encode()
        identity = {"matrices' SHA-256": hashlib.sha256(matrices).hexdigest()}
        # Each machine's own folder guards against a change in the binary installed there.
        sent = {} if job.remote_binary and not paths and not config.plug_ins else builds
        claim(folder, config, make_manifest(config, sent, identity, {}))
        write_text(folder / CONFIG_NAME, config.text)

        machines = [Machine(folder, label) for label in labels]
        for machine in machines:
            make_folder(machine.folder)
        journals = all_journals(folder, machines)
        save = partial(write_results, folder / RESULTS_NAME, journals)
        due = [m for m in machines if not m.is_finished(retries, job.retry_failed)]
        say(f"{config.name}: {len(due)} of {counted(len(machines), 'machine')} to run")
        ran_to_the_end = not due or run_machines(engine, job, due, plan.row_count, save)
        save()

    unfinished = [machine for machine in machines if not machine.is_finished(retries)]
    for machine in unfinished if ran_to_the_end else []:
        log = f" (see {machine.log})" if machine.log.exists() else ""
        say(f"{machine} did not finish: {machine.last_words()}{log}")
    statuses = count_statuses(journals)
    print_outcome(folder, statuses, not unfinished)
    if not ran_to_the_end:
        return EXIT_INTERRUPTED
    return EXIT_FAILED if unfinished or statuses["failed"] else EXIT_OK
