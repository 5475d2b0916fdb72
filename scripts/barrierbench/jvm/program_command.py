"""Times a real Java program under Parallel, Parallel with UseCondCardMark, and G1. Then records
and replays it, and prints the predicted slowdown beside each measured one. THE PROGRAM IS RUN MANY
TIMES, with no input and its output discarded."""

import argparse
import random
import re
import socket
import statistics
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from signal import SIGTERM

from barrierbench.binary import Binary, Row, last_message
from barrierbench.children import die_with_parent
from barrierbench.errors import EXIT_INTERRUPTED, EXIT_OK, Failure, Refusal, say
from barrierbench.files import make_folder, require_writable, save_rows
from barrierbench.jvm.command import MOST_ROUNDS
from barrierbench.jvm.kept import TIMES_NAME, TRACE_NAME, Times, load_times
from barrierbench.jvm.program import BASELINE, COLLECTOR_FLAGS, Program, program_of
from barrierbench.jvm.program_output import csv_row, table_lines
from barrierbench.jvm.slowdowns import slowdowns_of
from barrierbench.jvm.turns import time_round
from barrierbench.results.summary import mean
from barrierbench.units import parse_seconds, parse_words

PARTS = ("time", "record", "replay")
LEAST_TURN_SECONDS = 0.005
MOST_TURN_SECONDS = 10

# The default time would leave a prediction's interval wider than most differences.
REPLAY_SECONDS = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [OPTIONS] -- java ARGS...\n       %(prog)s --keep FOLDER [--csv FILE]"
    add = parser.add_argument
    add("--warm-up", default="", metavar="CLASS", help="leave out the run up to its first use")
    add("--rounds", type=int, default=10, metavar="N", help="JVMs for each collector (default: 10)")
    add(
        "--turn",
        default="50ms",
        metavar="TIME",
        help="how long a JVM runs while the others are stopped; with off, only one exists at a "
        "time (default: %(default)s)",
    )
    add(
        "--keep",
        metavar="FOLDER",
        help="keep the times and the trace, and make only what it lacks; with no command, only "
        "predict again",
    )
    add("--part", default="all", help=f"of {', '.join(PARTS)} (default: all)")
    add("--csv", metavar="FILE", help="write the figures; - is standard output, with no table")


def checked_turn_seconds(text: str) -> float:
    if text.lower() == "off":
        return 0
    seconds = parse_seconds(text)
    if not seconds or not LEAST_TURN_SECONDS <= seconds <= MOST_TURN_SECONDS:
        raise Refusal(
            f"--turn: '{text:.80}' is not off, or a time from {LEAST_TURN_SECONDS * 1000:.0f}ms to "
            f"{MOST_TURN_SECONDS}s"
        )
    return seconds


def require_memory(times: Times) -> None:
    count = len(COLLECTOR_FLAGS) if times.turn_s else 1
    free = re.search(r"MemAvailable: +(\d+) kB", Path("/proc/meminfo").read_text())
    if free and count * times.program.heap_bytes > int(free[1]) << 10:
        raise Refusal(
            f"the heaps would take {count} x {times.program.heap_bytes >> 20} MiB, and "
            f"{int(free[1]) >> 10} MiB is free; lower -Xmx" + ", or say --turn off" * (count > 1)
        )


def turn_lengths(times: Times) -> dict[str, float]:
    """A slower JVM gets longer turns, so that all go through the program side by side."""
    if not times.rounds:
        return dict.fromkeys(COLLECTOR_FLAGS, times.turn_s)
    seconds = {
        collector: mean([one[collector]["running_s"] for one in times.rounds])
        for collector in COLLECTOR_FLAGS
    }
    return {each: times.turn_s * seconds[each] / seconds[BASELINE] for each in COLLECTOR_FLAGS}


def add_rounds(times: Times, count: int, folder: Path) -> None:
    while len(times.rounds) < count:
        require_memory(times)
        say(f"round {len(times.rounds) + 1} of {count}")
        chance = random.Random(len(times.rounds))
        times.rounds.append(time_round(times.program, turn_lengths(times), chance))
        times.save(folder)


def record(binary: Binary, program: Program, trace: Path) -> None:
    """`record` saves what it has of a run that is cut off, which must not pass for the trace."""
    say("recording")
    with tempfile.TemporaryDirectory(prefix=".recording-", dir=trace.parent) as folder:
        fresh = Path(folder) / trace.name
        warm_up = [f"--warm-up={program.warm_up_class}"] * bool(program.warm_up_class)
        with subprocess.Popen(
            binary.command(["record", f"--out={fresh}", *warm_up, "--", *program.command("g1")]),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            preexec_fn=partial(die_with_parent, SIGTERM),
        ) as recorder:
            try:
                errors = recorder.communicate()[1]
            finally:
                recorder.terminate()
        if recorder.returncode != 0:
            raise Failure(
                f"recording ended with status {recorder.returncode}: {last_message(errors)}"
            )
        fresh.replace(trace)


def rate_options(binary: Binary, times: Times, trace: Path) -> list[str]:
    """The trace's own rate is of one run. Parallel's rounds give a better one."""
    if not times.rounds:
        return []
    profile = binary.profile(trace)
    cpu_s = statistics.median(each["parallel"]["mutator_cpu_s"] for each in times.rounds)
    threads = float(profile["mutator_cpu_ns"] or 1) / float(profile["mutator_ns"] or 1)
    rate = float(profile["stores_after_warm_up"]) * max(threads, 1) / cpu_s / 1e6
    return [f"--store-rate={max(rate, 0.001):.3f}"]


def replay(binary: Binary, times: Times, trace: Path) -> dict[str, Row]:
    say("replaying")
    program = times.program
    barriers = ",".join(program.models().values())
    selection = [f"--trace={trace}", f"--barrier={barriers}", "--marking=off"]
    rows = binary.table(
        ["run", *selection, f"--time={REPLAY_SECONDS}s", *rate_options(binary, times, trace)]
    )
    by_barrier = {row["barrier"]: row for row in rows}
    for barrier in program.models().values():
        if not (row := by_barrier[barrier])["slowdown_percent"]:
            say(f"no prediction for {barrier}: {row['reason'] or 'the trace has no store rate'}")
        elif row["status"] != "ok":
            say(f"the replay of {barrier} is {row['status']}: {row['reason']}")
    return by_barrier


def times_for(options: argparse.Namespace, folder: Path, turn_s: float) -> Times:
    kept = load_times(folder)
    if options.program is None:
        if not kept:
            raise Refusal(f"--keep: '{folder}' has no {TIMES_NAME}; add -- and a java command")
        return kept
    wanted = Times(program_of(options.program, options.warm_up), socket.gethostname(), turn_s)
    if kept:
        kept.require_same(wanted, folder)
        return kept
    if (folder / TRACE_NAME).exists():
        raise Refusal(f"--keep: '{folder}' has a trace of an unknown program; name a new folder")
    make_folder(folder)
    return wanted


def run(binary: Binary, options: argparse.Namespace) -> int:
    turn_s = checked_turn_seconds(options.turn)
    parts = parse_words("--part", options.part, PARTS)
    if not 1 <= options.rounds <= MOST_ROUNDS:
        raise Refusal(f"--rounds must be from 1 to {MOST_ROUNDS}")
    if not options.keep and ("record" in parts) != ("replay" in parts):
        raise Refusal("--part: without --keep, record and replay are of no use apart")
    require_writable(options.csv)
    status = EXIT_OK
    replays: dict[str, Row] = {}
    with tempfile.TemporaryDirectory(prefix="barrierbench-") as temporary:
        folder = Path(options.keep or temporary)
        trace = folder / TRACE_NAME
        times = times_for(options, folder, turn_s)
        try:
            if options.program and "time" in parts:
                add_rounds(times, options.rounds, folder)
            if options.program and "record" in parts and not trace.exists():
                times.save(folder)
                record(binary, times.program, trace)
            if "replay" in parts and not trace.exists():
                raise Refusal(f"--keep: '{folder}' has no {TRACE_NAME} to replay")
            if "replay" in parts:
                replays = replay(binary, times, trace)
        except (KeyboardInterrupt, Failure) as reason:
            # The rounds that were finished took long, and are still worth showing.
            if not times.rounds:
                raise
            status = reason.status if isinstance(reason, Failure) else EXIT_INTERRUPTED
            say(str(reason) or "interrupted")
    slowdowns = slowdowns_of(times, replays)
    if options.csv != "-":
        print(*table_lines(times, slowdowns), sep="\n")
    save_rows(options.csv, [csv_row(times, each) for each in slowdowns])
    return status
