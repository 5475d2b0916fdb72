"""Runs the workloads, written in Java, on a real HotSpot. Prints what each collector's barrier adds
to Epsilon's loop, beside what our model of that barrier adds to ours."""

import argparse
import tempfile
from collections.abc import Sequence
from pathlib import Path

from barrierbench.binary import Binary
from barrierbench.errors import EXIT_FAILED, EXIT_INTERRUPTED, EXIT_OK, Refusal, say
from barrierbench.explain.tools import Tools, Unavailable
from barrierbench.files import require_writable, save_rows
from barrierbench.jvm.comparison import Comparison, compare
from barrierbench.jvm.jdk import COLLECTOR_NAMES, EPSILON, Jdk, collectors_of
from barrierbench.jvm.listing import side_by_side
from barrierbench.jvm.output import csv_row, table_lines
from barrierbench.jvm.rounds import Bench, Loop, Round, case_of
from barrierbench.jvm.driver import REGION_BYTES, Case, Launcher, Machine
from barrierbench.units import parse_seconds, parse_words

JVM_VERSION = 1
WORKLOADS = ("field", "null", "same-region", "young", "old-to-young", "random", "arraycopy")
WIDTHS = {"narrow": "-XX:+UseCompressedOops", "wide": "-XX:-UseCompressedOops"}
MOST_ROUNDS = 100
MOST_SECONDS = 2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--java", metavar="PATH", help="java, or a JDK's folder (default: JAVA_HOME, then PATH)")
    add("--csv", metavar="FILE", help="write the figures; - is standard output, with no table")
    add("--asm", action="store_true", help="show C2's loop beside our kernel, and measure nothing")
    add("--gc", default="all", help=f"of {', '.join(COLLECTOR_NAMES)} (default: all)")
    add("--workload", default="all", help=f"of {', '.join(WORKLOADS)} (default: all)")
    add("--oops", help="narrow, wide or narrow,wide (default: what the JVM chooses)")
    add("--rounds", type=int, default=5, metavar="N", help="fresh processes (default: 5)")
    add("--time", default="0.1s", help="for each case in each round (default: %(default)s)")
    add("--cpu", type=int, metavar="N", help="for both sides (default: as 'run' chooses)")
    add("--seed", type=int, default=1, metavar="N", help="of the first round (default: 1)")


def choose_machines(
    jdk: Jdk, options: argparse.Namespace
) -> tuple[list[Machine], dict[Machine, str]]:
    """All that were asked for, and why some cannot run."""
    names = parse_words("--gc", options.gc, COLLECTOR_NAMES)
    widths = parse_words("--oops", options.oops, list(WIDTHS)) if options.oops else [""]
    jdk.pointer_width(EPSILON.flags)
    machines: dict[Machine, None] = {}
    absences = {}
    for collector in collectors_of(jdk.version, REGION_BYTES):
        for width in widths if collector.name in names else ():
            try:
                if collector.absence:
                    raise Refusal(collector.absence)
                got = jdk.pointer_width([*collector.flags, *filter(None, [WIDTHS.get(width)])])
                machines[Machine(collector, got)] = None
            except Refusal as reason:
                absences[Machine(collector, "wide" if collector.absence else width)] = str(reason)
    if not machines:
        raise Refusal(next(iter(absences.values())))
    return list(machines), absences


def print_listings(bench: Bench) -> int:
    # Every workload of single stores has the same loop.
    cases = {bool(case.copy_length): case for case in reversed(bench.cases)}
    machines = [each for machine in bench.machines for each in (machine.baseline(), machine)]
    for is_copy in sorted(cases):
        for machine in dict.fromkeys(machines):
            lines = side_by_side(bench.binary, bench.launcher, machine, cases[is_copy])
            print(*lines, "", sep="\n", flush=True)
    return EXIT_OK


def run_rounds(bench: Bench, options: argparse.Namespace) -> list[Round]:
    """Ctrl-C keeps the finished ones."""
    rounds: list[Round] = []
    try:
        while len(rounds) < options.rounds:
            say(f"round {len(rounds) + 1} of {options.rounds}")
            rounds.append(bench.run_round(options.seed + len(rounds)))
    except KeyboardInterrupt:
        if not rounds:
            raise
    return rounds


def comparisons_of(
    bench: Bench, rounds: Sequence[Round], absences: dict[Machine, str]
) -> list[Comparison]:
    loops = [Loop(machine, case) for case in bench.cases for machine in bench.machines]
    skipped = [
        Comparison(machine, case, "skipped", reason)
        for case in bench.cases
        for machine, reason in absences.items()
    ]
    return sorted(compare(rounds, loops) + skipped, key=lambda each: bench.cases.index(each.case))


def checked_seconds(options: argparse.Namespace) -> float:
    seconds = parse_seconds(options.time)
    if not seconds or not 0.001 <= seconds <= MOST_SECONDS:
        raise Refusal(f"--time: '{options.time:.80}' is not a time from 1ms to {MOST_SECONDS}s")
    if not 1 <= options.rounds <= MOST_ROUNDS:
        raise Refusal(f"--rounds must be from 1 to {MOST_ROUNDS}")
    if options.asm and options.csv:
        raise Refusal("--asm measures nothing, so there is nothing for --csv")
    return seconds


def run(binary: Binary, options: argparse.Namespace) -> int:
    seconds = checked_seconds(options)
    require_writable(options.csv)
    selection = ["--workload=" + ",".join(parse_words("--workload", options.workload, WORKLOADS))]
    selection += [f"--seed={options.seed}", *[f"--cpus={options.cpu}"] * (options.cpu is not None)]
    planned = binary.table(["run", "--barrier=none", *selection, "--dry-run"])
    cases: list[Case] = [case_of(row) for row in planned]
    jdk = Jdk(options.java)
    machines, absences = choose_machines(jdk, options)
    for reason in dict.fromkeys(absences.values()):
        say(f"skipped: {reason}")
    with tempfile.TemporaryDirectory(prefix="barrierbench-") as folder:
        jdk.compile_driver(Path(folder))
        first = binary.table(
            ["run", "--barrier=none", *selection[1:], "--workload=field", "--time=1ms"]
        )[0]
        launcher = Launcher(jdk, Path(folder), int(first["cpus"]))
        bench = Bench(binary.completed(), launcher, machines, cases, seconds)
        if options.asm:
            try:
                Tools().path("objdump")
                return print_listings(bench)
            except Unavailable as reason:
                say(f"--asm: {reason}")
                return EXIT_FAILED
        rounds = run_rounds(bench, options)
    comparisons = comparisons_of(bench, rounds, absences)
    identity = {"jvm_version": str(JVM_VERSION)}
    identity |= {key: first[key] for key in ("host", "cpu_model", "compiler", "version", "seed")}
    identity |= {"jdk": jdk.release, "rounds": str(len(rounds))}
    identity["loops_aligned"] = "yes" if jdk.aligns_loops else "no"
    if options.csv != "-":
        print(
            f"JDK {jdk.release} on {first['cpu_model']}; the model is built by {first['compiler']}."
        )
        print(
            *table_lines([each for each in comparisons if each.machine not in absences]), sep="\n"
        )
        if not jdk.aligns_loops:
            print(
                "This JDK cannot align its loops as ours are, which may shift all of its figures."
            )
    save_rows(options.csv, [identity | csv_row(each) for each in comparisons])
    if len(rounds) < options.rounds:
        return EXIT_INTERRUPTED
    return EXIT_FAILED if any(each.status == "failed" for each in comparisons) else EXIT_OK
