"""A sweep on this machine, from its config to its exit status."""

import json
import os
import shlex
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from barrierbench.binary import Binary, Row
from barrierbench.errors import EXIT_FAILED, EXIT_INTERRUPTED, EXIT_OK, Refusal, say
from barrierbench.sweep.builds import make_builds, stand_ins
from barrierbench.sweep.config import Config
from barrierbench.sweep.folder import RESULTS_NAME, Manifest, claim, locked, make_manifest
from barrierbench.sweep.journal import Journal, count_statuses, write_results
from barrierbench.sweep.plan import CACHE_FINDINGS, Plan, describe_machine, make_plan
from barrierbench.sweep.runner import Runner, Throttle
from barrierbench.units import counted, duration_text, parse_size

# The findings of `doctor` that make two machines different. The kernel is left out, because a
# host that died may come back with a newer one.
MACHINE_FINDINGS = (
    "host",
    "cpu_model",
    "architecture",
    "cpu_order",
    *CACHE_FINDINGS.values(),
    "numa_nodes",
)
BUILD_COLUMNS = ("version", "compiler", "build_flags")


def plan_summary(plan: Plan, journal: Journal | None = None) -> str:
    settings = plan.config.settings
    done = journal.entries if journal else {}
    seconds = sum(
        case.likely_work_seconds(settings)
        for case in plan.cases
        for repeat in range(1, settings.repeats + 1)
        if not case.obstacle and (case.build, case.name, case.threads, repeat) not in done
    )
    skipped = sum(bool(case.obstacle) for case in plan.cases)
    return (
        f"{plan.config.name}: {counted(len(plan.cases), 'case')}"
        + (f" ({skipped:,} skipped here)" if skipped else "")
        + f" x {counted(settings.repeats, 'repeat')} = {counted(plan.row_count, 'row')}"
        + (f", {len(done):,} of them done" if done else "")
        + (f"; about {duration_text(seconds)}, longer on a noisy machine" if seconds else "")
    )


def say_warnings(plan: Plan) -> None:
    for warning in plan.warnings:
        say(warning)


def print_plan(plan: Plan) -> None:
    for case in plan.cases:
        build = f"{case.build}: " if case.build else ""
        obstacle = f"  skipped: {case.obstacle}" if case.obstacle else ""
        print(f"{build}{case.name}/threads:{case.threads}{obstacle}")
    print(plan_summary(plan), flush=True)
    say_warnings(plan)


def print_outcome(folder: Path, statuses: Counter[str], is_finished: bool) -> None:
    counts = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
    if statuses:
        print(f"{folder / RESULTS_NAME}: {counted(statuses.total(), 'row')} ({counts})")
    if not is_finished:
        say("the sweep is unfinished; the same command resumes it")
    elif statuses["failed"]:
        say("the column 'reason' says why cases failed; --retry-failed measures them again")


def folders_label(folder: Path, manifest: Manifest, journal: Journal, given: str) -> str:
    """One machine's rows have one name. Release 0.1.0 kept it only in them."""
    kept: str = next((row["machine"] for row in journal.rows()), manifest.get("label", given))
    if given not in ("", kept):
        began = f"with --machine '{kept}'" if kept else "with no --machine"
        raise Refusal(
            f"--machine: the sweep in '{folder}' began {began}; leave the option out to resume "
            "it, or give another --out"
        )
    return kept


def relay(message: object) -> None:
    print(json.dumps(message), flush=True)


def sweep_here(
    binary: Binary,
    config: Config,
    folder: Path,
    *,
    label: str,
    retry_failed: bool,
    is_relayed: bool,
) -> int:
    """A relayed sweep also prints whatever it records, for a fleet's coordinator to keep."""
    machine = describe_machine(config, binary, is_kept=True)
    plan = make_plan(config, stand_ins(config.builds, binary), machine)
    with locked(folder):
        builds = make_builds(config.builds, binary, folder)
        if not all(recipe.binary for recipe in config.builds):
            plan = make_plan(config, builds, machine)
        identity = {finding: machine[finding] for finding in MACHINE_FINDINGS}
        cases = {"number of cases": len(plan.cases), "cases' SHA-256": plan.digest()}
        manifest = make_manifest(config, builds, cases, identity)
        manifest["rows"] = plan.row_count
        manifest["label"] = label
        manifest["doctor"] = machine
        manifest["slurm_node"] = os.environ.get("SLURMD_NODENAME", "")
        manifest["builds"] = {
            name: {"path": str(build.path)}
            | {column: plan.blank_rows[name][column] for column in BUILD_COLUMNS}
            for name, build in builds.items()
        }
        manifest = claim(folder, config, manifest)
        if manifest["doctor"]["kernel"] != machine["kernel"]:
            say(f"the sweep began under the kernel {manifest['doctor']['kernel']}")
        if is_relayed:
            relay({"manifest": manifest})

        journal = Journal(folder)
        label = folders_label(folder, manifest, journal, label)
        say(plan_summary(plan, journal))
        say_warnings(plan)
        cells = {
            f"{finding}_bytes": str(parse_size(machine[finding]) or "")
            for finding in CACHE_FINDINGS.values()
        }
        # In place of each batch's own call, which would mean nothing to a reader.
        cells["command"] = shlex.join(["barrierbench", *sys.argv[2:]])
        refresh_results = Throttle(lambda: write_results(folder / RESULTS_NAME, [journal]))

        def on_record(rows: Sequence[Row]) -> None:
            if is_relayed:
                relay({"rows": rows})
            else:
                refresh_results()

        runner = Runner(plan, builds, journal, {**cells, "machine": label}, on_record)
        is_finished = runner.run(retry_failed)
        statuses = count_statuses([journal])
        if not is_relayed:
            write_results(folder / RESULTS_NAME, [journal])
            print_outcome(folder, statuses, is_finished)
    if not is_finished:
        return EXIT_INTERRUPTED
    return EXIT_FAILED if statuses["failed"] else EXIT_OK
