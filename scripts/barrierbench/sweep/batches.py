"""Cases in batches, and one batch in one process."""

import os
import random
import signal
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from barrierbench.binary import SOURCE_OPTIONS, Binary, Row, case_filter, last_message, parse_rows
from barrierbench.children import Deadline, die_with_parent
from barrierbench.sweep.config import Matrix, Settings
from barrierbench.sweep.interruption import Interruption
from barrierbench.sweep.plan import Case, product_size, selection_arguments

# As many as the binary interleaves. It learns what a quiet core is from all of them together.
BATCH_CASES = 24
# Roughly what a SIGKILL or a crash can cost.
BATCH_SECONDS = 20
# A batch is the product of its values, filtered by name; this bounds the part thrown away.
BATCH_PRODUCT = 2000

START_LIMIT_SECONDS = 20
GRACE_SECONDS = 3
POLL_SECONDS = 0.25
LAST_LINES = 5
LAST_BYTES = 4096


def covering_matrix(cases: Sequence[Case]) -> Matrix:
    columns: Iterator[tuple[str, ...]] = zip(*(case.values for case in cases))
    values = (list(dict.fromkeys(filter(None, column))) for column in columns)
    matrix = dict(zip(cases[0].options, values))
    matrix["workload"] = [name for name in matrix["workload"] if name not in SOURCE_OPTIONS]
    matrix["trace"] = list(dict.fromkeys(str(case.trace_file) for case in cases if case.trace_file))
    return {option: given for option, given in matrix.items() if given}


def batch_kind(case: Case) -> tuple[object, ...]:
    """One call cannot select cases both with and without these options. A replay with no
    --region-size has its program's regions."""
    optional = ("work", "store-rate", *["region-size"] * bool(case.trace_file))
    return case.build, case.trace_file, *(bool(case.value(option)) for option in optional)


def shuffled(cases: Iterable[Case], generator: random.Random) -> list[Case]:
    """Barriers on the same workload stay together, so that they meet the same disturbances."""
    groups = defaultdict(list)
    for case in cases:
        setting = map(case.value, ("workload", "working-set", "trace", "mix", "work"))
        groups[case.build, case.threads, *setting].append(case)
    order = list(groups.values())
    generator.shuffle(order)
    for group in order:
        generator.shuffle(group)
    return [case for group in order for case in group]


def make_batches(cases: Iterable[Case], settings: Settings, repeat: int) -> Iterator[list[Case]]:
    filling: dict[object, list[Case]] = defaultdict(list)
    for case in shuffled(cases, random.Random(f"{settings.seed}/{repeat}")):
        kind = batch_kind(case)
        grown = [*filling[kind], case]
        if len(grown) > 1 and (
            len(grown) > BATCH_CASES
            or sum(item.likely_seconds(settings.time) for item in grown) > BATCH_SECONDS
            or product_size(covering_matrix(grown)) > BATCH_PRODUCT
        ):
            yield filling[kind]
            grown = [case]
        filling[kind] = grown
    yield from filling.values()


def seed_of(settings: Settings, repeat: int) -> int:
    return settings.seed + repeat - 1


def batch_arguments(cases: Sequence[Case], settings: Settings, repeat: int) -> list[str]:
    return [
        "run",
        *selection_arguments(covering_matrix(cases)),
        *settings.arguments(),
        f"--seed={seed_of(settings, repeat)}",
        case_filter((case.name, case.threads) for case in cases),
        "--csv=-",
    ]


@dataclass(frozen=True)
class Outcome:
    rows: list[Row]
    trouble: str  # why rows may be missing
    last_lines: list[str]  # of standard error, which is where a dying fork or a plug-in says why


def run_batch(
    binary: Binary, cases: Sequence[Case], settings: Settings, repeat: int, stop: Interruption
) -> Outcome:
    limit_seconds = settings.timeout * len(cases) or START_LIMIT_SECONDS + sum(
        case.limit_seconds(settings.time) for case in cases
    )
    deadline = Deadline(limit_seconds)
    asked_to_stop = False
    # In a session of its own it gets one SIGINT, from here; a second would lose its rows.
    with subprocess.Popen(
        binary.command(batch_arguments(cases, settings, repeat)),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=die_with_parent,
    ) as process:
        while True:
            try:
                output, errors = process.communicate(timeout=POLL_SECONDS)
                break
            except subprocess.TimeoutExpired:
                is_late = deadline.has_passed(process.pid)
                if not asked_to_stop and (is_late or stop.requested):
                    asked_to_stop = True
                    deadline = Deadline(GRACE_SECONDS)
                    os.killpg(process.pid, signal.SIGINT)
                elif is_late:
                    os.killpg(process.pid, signal.SIGKILL)
    if asked_to_stop:
        trouble = f"hung: no result within {limit_seconds:.3g} s (the key 'timeout' sets this)"
    elif process.returncode < 0:
        trouble = f"crashed: {signal.strsignal(-process.returncode)}"
    else:
        trouble = f"ended with status {process.returncode}: {last_message(errors) or 'no message'}"
    lines = dict.fromkeys(errors[-LAST_BYTES:].decode(errors="replace").splitlines())
    return Outcome(parse_rows(output.decode(errors="replace")), trouble, list(lines)[-LAST_LINES:])
