"""Runs `barrierbench jvm` on each program of scripts/subjects, and prints the predicted slowdowns
beside the measured ones, in Markdown. Other options, such as --rounds, go to `jvm`."""

import argparse
import csv
import io
import shlex
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

Row = Mapping[str, str]

SUBJECTS = Path(__file__).with_name("subjects")
SETS = ("development", "held-out")
COLLECTORS = {"g1": "G1", "parallel-cond": "Conditional mark"}


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if done.returncode != 0:
        sys.exit(done.returncode)
    return done.stdout


def rows_of(name: str, options: argparse.Namespace, passed_on: Sequence[str]) -> dict[str, Row]:
    """By collector."""
    print(f"{name}:", file=sys.stderr)
    words = ["jvm", f"--keep={options.folder / name}", "--csv=-", *passed_on]
    if not options.kept:
        words += ["--warm-up=WarmedUp", "--", *shlex.split(output_of(SUBJECTS, "command", name))]
    rows = csv.DictReader(io.StringIO(output_of(options.binary, *words)))
    return {row["gc"]: row for row in rows}


def percent_text(row: Row, side: str) -> str:
    value, low, high = (row[f"{side}_percent{end}"] for end in ("", "_low", "_high"))
    interval = f" ({float(low):z.1f} to {float(high):z.1f})" if low else ""
    return f"{float(value):+z.1f}{interval}" if value else ""


def table_lines(programs: Mapping[str, Mapping[str, Row]]) -> Iterator[str]:
    headings = (f"{title}, measured % | predicted % | verdict" for title in COLLECTORS.values())
    yield f"| Program | Rounds | {' | '.join(headings)} |"
    yield "|---" * (2 + 3 * len(COLLECTORS)) + "|"
    for name, rows in programs.items():
        cells = [name, rows["g1"]["rounds"]]
        for row in (rows[collector] for collector in COLLECTORS):
            cells += [percent_text(row, "measured"), percent_text(row, "predicted")]
            cells.append("; ".join(filter(None, (row["verdict"], row["remark"]))))
        yield f"| {' | '.join(cells)} |"
    yield ""
    for collector, title in COLLECTORS.items():
        verdicts = [rows[collector]["verdict"] for rows in programs.values()]
        if any(verdicts):
            yield f"{title}: {verdicts.count('agrees')} of {len(verdicts)} programs agree."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("binary", help="barrierbench")
    add("folder", type=Path, help="for each program's times and trace, which are made only once")
    add("--set", choices=SETS, help="(default: both, apart)")
    add("--kept", action="store_true", help="only predict again; start no JVM")
    options, passed_on = parser.parse_known_args()
    for chosen in [options.set] if options.set else SETS:
        names = output_of(SUBJECTS, "list", chosen).split()
        programs = {name: rows_of(name, options, passed_on) for name in names}
        print(f"### The {chosen} programs", "", *table_lines(programs), "", sep="\n", flush=True)


if __name__ == "__main__":
    main()
