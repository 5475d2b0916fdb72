"""Shows why a barrier costs what it does: the cycles that go when one cause is taken away at a
time, its machine code, callgrind's simulated counts and llvm-mca's model. Takes the SELECT and HOW
options of 'barrierbench --help'. With no selection, it explains every barrier on the workload
'field'."""

import argparse
import signal
import subprocess
from collections.abc import Sequence

from barrierbench.binary import Binary, Row, parse_rows
from barrierbench.children import die_with_parent
from barrierbench.errors import EXIT_FAILED, EXIT_INTERRUPTED, EXIT_OK, Failure, Refusal, say
from barrierbench.explain.analysis import Explainer
from barrierbench.explain.columns import cause_cells, explanation_cells
from barrierbench.explain.text import case_lines, case_name, overview_lines
from barrierbench.explain.tools import Tools
from barrierbench.files import require_writable, save_rows

# The options that are not ours are the binary's to judge.
PASSES_OPTIONS_ON = True


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [SELECT] [HOW] [--csv FILE] [--brief] [--no-causes] [--model-cpu NAME]"
    parser.allow_abbrev = False
    add = parser.add_argument
    add("--csv", metavar="FILE", help="write the figures; - is standard output, with no text")
    add("--brief", action="store_true", help="leave out the disassembly")
    add("--no-causes", action="store_true", help="do not rerun the cases to find the causes")
    add("--model-cpu", default="", metavar="NAME", help="for llvm-mca (default: this processor)")
    add("--dry-run", action="store_true", help="list the cases, and explain nothing")


def with_default_selection(binary: Binary, options: list[str]) -> list[str]:
    # The binary takes any unambiguous start of an option's name.
    typed = [word[2:].partition("=")[0] for word in options if word.startswith("--")]
    selecting = [*binary.axes, "option", "benchmark_filter"]
    if any(option.startswith(name) for name in typed for option in selecting):
        return options
    has_plug_in = any("load".startswith(name) for name in typed)
    return [*["--barrier=all"] * (not has_plug_in), "--workload=field", *options]


def measure(binary: Binary, options: Sequence[str]) -> tuple[list[Row], int]:
    """The rows and the exit status of `run`, which shows its own progress and complaints."""
    done = subprocess.run(
        [binary.path, "run", "--csv=-", *options],
        stdout=subprocess.PIPE,
        preexec_fn=die_with_parent,
    )
    if done.returncode < 0:
        raise Failure(f"the measurement crashed: {signal.strsignal(-done.returncode)}")
    rows = parse_rows(done.stdout.decode(errors="replace"))
    if done.returncode == EXIT_OK and not (rows and "schema_version" in rows[0]):
        raise Refusal("these options measure nothing, so there is nothing to explain")
    return rows, done.returncode


def run(binary: Binary, arguments: argparse.Namespace) -> int:
    options = with_default_selection(binary, arguments.passed_on)
    if arguments.dry_run:
        output = [] if arguments.csv is None else [f"--csv={arguments.csv}"]
        return subprocess.run([binary.path, "run", "--dry-run", *output, *options]).returncode
    require_writable(arguments.csv)
    measured, status = measure(binary, options)
    if not measured or status == EXIT_INTERRUPTED:
        return status
    tools = Tools()
    for absence in tools.absences():
        say(absence)
    is_printed = arguments.csv != "-"
    explainer = Explainer(tools, arguments.model_cpu, is_printed and not arguments.brief)
    rows: list[Row] = []
    try:
        for row in measured:
            found = explainer.explain(binary, options, row)
            if not arguments.no_causes:
                explainer.add_causes(found, binary, options, row)
            rows.append(row | explanation_cells(found, row["seed"]) | cause_cells(found, row))
            if is_printed:
                print(*case_lines(rows[-1], found, not arguments.brief), sep="\n", flush=True)
            for malfunction in dict.fromkeys(found.malfunctions):
                say(f"{case_name(row)}: {malfunction}")
                status = EXIT_FAILED
    except KeyboardInterrupt:
        say(f"interrupted with {len(measured) - len(rows)} of {len(measured)} cases unexplained")
        return EXIT_INTERRUPTED
    finally:
        save_rows(arguments.csv, rows)
    if is_printed and len(rows) > 1:
        print(*overview_lines(rows), sep="\n")
    return status
