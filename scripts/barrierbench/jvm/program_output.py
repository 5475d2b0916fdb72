"""A program's slowdowns as a table to read, and as rows of a CSV."""

import math
import shlex
from collections.abc import Iterator, Sequence

from barrierbench.binary import Row
from barrierbench.files import number_cell
from barrierbench.jvm.kept import Times
from barrierbench.jvm.slowdowns import TOLERATED_FACTOR, TOLERATED_POINTS, Percent, Slowdown
from barrierbench.results.labels import NO_FIGURE
from barrierbench.units import counted

JVM_PROGRAM_VERSION = 1
FIGURE_COLUMNS = (
    *"fastest_round_percent fastest_round_cpu_s".split(),
    *"mutator_cpu_s mutator_elapsed_s pause_s compiler_cpu_s refinement_cpu_s".split(),
    *"marking_percent dirtied_cards_per_s mutator_refined_cards_per_s".split(),
    "concurrently_refined_cards_per_s",
)
LINE = "  {:14} {:10} {:>24} {:>24}  {}"
# Of the mutator's time. Past it, the JIT is still changing the code that is being timed.
MUCH_COMPILING = 0.1


def csv_row(times: Times, each: Slowdown) -> Row:
    program = times.program
    percents = {"measured": each.measured, "elapsed": each.elapsed, "predicted": each.predicted}
    return {
        "jvm_program_version": str(JVM_PROGRAM_VERSION),
        "host": times.host,
        "jdk": program.jdk_release,
        "arguments": shlex.join(program.arguments),
        "added_flags": shlex.join(program.added_flags),
        "warm_up": program.warm_up_class,
        "rounds": str(len(times.rounds)),
        "turn_s": number_cell(times.turn_s),
        "gc": each.collector,
        "barrier": each.barrier,
        **{
            f"{name}_percent{end}": number_cell(number)
            for name, percent in percents.items()
            for end, number in zip(("", "_low", "_high"), percent)
        },
        "verdict": each.verdict,
        "remark": each.remark,
        **{column: number_cell(each.figures.get(column, math.nan)) for column in FIGURE_COLUMNS},
        **{
            column: each.replay.get(column, "")
            for column in ("stores_per_us", "overhead_ns", "slowdown_percent")
        },
    }


def percent_text(percent: Percent) -> str:
    if math.isnan(percent.value):
        return NO_FIGURE
    interval = "" if math.isnan(percent.low) else f" ({percent.low:z.1f} to {percent.high:z.1f})"
    return f"{percent.value:+z.1f}{interval}"


def background_lines(parallel: Slowdown, g1: Slowdown) -> Iterator[str]:
    if not math.isnan(g1.measured.low):
        yield (
            f"In the fastest round, Parallel took {parallel.figures['fastest_round_cpu_s']:.3g} s, "
            f"and G1's figure was {g1.figures['fastest_round_percent']:+z.1f}."
        )
    yield f"By the clock, less pauses, G1's figure is {percent_text(g1.elapsed)}."
    if "marking_percent" in g1.figures:
        yield f"G1 was marking for {g1.figures['marking_percent']:.0f}% of the time."
    if "concurrently_refined_cards_per_s" in g1.figures:
        dirtied, by_mutator, concurrently = (
            g1.figures.get(c, math.nan) for c in FIGURE_COLUMNS[-3:]
        )
        yield (
            f"Each second, the program dirtied {dirtied:,.0f} cards and refined {by_mutator:,.0f}; "
            f"G1's threads refined {concurrently:,.0f}."
        )
    compiling = parallel.figures.get("compiler_cpu_s", 0) / parallel.figures["mutator_cpu_s"]
    if compiling > MUCH_COMPILING:
        yield (
            f"The JIT compilers used {compiling:.0%} as much CPU time as the program, so some of "
            "its code was not yet in its final form."
        )


def table_lines(times: Times, slowdowns: Sequence[Slowdown]) -> Iterator[str]:
    program = times.program
    parallel, *others = slowdowns
    yield f"JDK {program.jdk_release}, {counted(len(times.rounds), 'round')}."
    if program.added_flags:
        yield f"Added flags: {' '.join(program.added_flags)}"
    if times.rounds:
        stretch = "after warm-up" if program.warm_up_class else "from start-up on (see --warm-up)"
        seconds = parallel.figures["mutator_cpu_s"]
        yield f"Under Parallel, the program's threads took {seconds:.3g} s of CPU time {stretch}."
    yield ""
    yield "Percent more mutator time than under Parallel, with 95% intervals:"
    yield LINE.format("collector", "model", "measured", "predicted", "").rstrip()
    for each in others:
        figures = percent_text(each.measured), percent_text(each.predicted)
        words = "; ".join(filter(None, (each.verdict, each.remark)))
        yield LINE.format(each.collector, each.barrier, *figures, words).rstrip()
    yield ""
    if any(each.verdict for each in others):
        yield f"Agrees: within a factor of {TOLERATED_FACTOR}, or {TOLERATED_POINTS} points."
    if times.rounds:
        yield from background_lines(parallel, others[-1])
