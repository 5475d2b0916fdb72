"""Summarises results from any number of machines. Leaves report.html, report.md, plots/,
summary.csv, and the tables of costs as costs.md, costs.csv and costs.tex, in DIR."""

import argparse
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from barrierbench.binary import Binary
from barrierbench.errors import EXIT_OK, Refusal, say
from barrierbench.files import is_same_path, make_folder, write_text
from barrierbench.report.choices import chosen, places
from barrierbench.report.citation import citation_of, machines_of
from barrierbench.report.cost_files import costs_csv, costs_latex
from barrierbench.report.costs import UNITS, CostSection, cost_sections, written_tables
from barrierbench.report.findings import caveats, findings
from barrierbench.report.glossary import glossary_of
from barrierbench.report.grids import Choice
from barrierbench.report.rendering import render
from barrierbench.report.tables import case_columns, column_meanings, script_json, write_summary
from barrierbench.report.views import Views
from barrierbench.results.labels import axis_text
from barrierbench.results.reader import Results, read_results
from barrierbench.results.summary import Summary, summarise

REASON_LIMIT = 12
# No finding or plot follows the overhead from one of these options' values to the next.
WITHOUT_TRENDS = ("barrier", "workload", "trace", "store-rate")
PLOT_LINK = re.compile(r"\]\(plots/([a-z-]+\d+\.svg)\)")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    parser.epilog = (
        "CASES are names or globs, each with any further OPTION=VALUE words: 'g1* marking=off'."
    )
    add("inputs", nargs="+", type=Path, metavar="INPUT", help="a sweep's folder, or a result CSV")
    add("--out", type=Path, required=True, metavar="DIR", help="the folder for the report")
    add("--title", help="the heading (default: the sweep's name)")
    add("--rows", metavar="CASES,...", help="the barriers of the tables of costs, in order")
    add("--columns", metavar="CASES,...", help="their workloads and traces, in order")
    add(
        "--unit",
        type=str.lower,
        choices=UNITS,
        help="their unit (default: percent for a program, otherwise ns)",
    )
    add("--reference", metavar="CASES", help="the barrier that costs are over (default: none)")
    add("--plot", action="append", metavar="CASES", help="also plot these; may be repeated")
    add("--all-plots", action="store_true", help="draw every plot, however long that takes")
    add("--load", type=Path, action="append", metavar="PLUGIN.so", help="describe its barriers")


def chosen_costs(views: Views, arguments: argparse.Namespace) -> list[CostSection]:
    reference, references = (arguments.reference or "").strip(), []
    if reference.lower() in ("", "none"):
        reference = ""
    else:
        references = chosen(views, "--reference", reference, ["barrier"])
        if len(names := sorted({str(case.axes["barrier"]) for case in references})) > 1:
            raise Refusal(f"--reference takes one barrier, and {', '.join(names)} all match")
    choice = Choice(
        places(views, "--rows", arguments.rows, ["barrier"]),
        places(views, "--columns", arguments.columns, ["workload", "trace"]),
        set(references),
    )
    sections = cost_sections(views, choice, arguments.unit, reference)
    if not sections and (choice.rows or choice.columns):
        raise Refusal("no case is in both the rows and the columns that were chosen")
    return sections


def plotted_cases(views: Views, words: str) -> list[Summary]:
    cases = chosen(views, "--plot", words, ["barrier", "workload", "trace", "machine"])
    if not any(case.overhead for case in cases):
        raise Refusal(f"--plot: no case that matches '{words:.80}' has a figure")
    return cases


def reason_kind(case: Summary) -> str:
    """Without a noisy case's own figures, which would give each a row and crowd out a failure."""
    if case.status != "noisy":
        return case.reason
    reason = re.sub(r"in only \d+%", "in too few", case.reason)
    return re.sub(r" \([^)]* cycles\)", "", reason).partition(":")[0]


def background(views: Views, binary: Binary, results: Results, title: str) -> dict[str, object]:
    """What lets the report stand alone."""
    reasons = Counter((c.status, reason_kind(c)) for c in views.cases if c.status != "ok")
    glossary = glossary_of(views, binary, results)
    columns = case_columns(views)
    machines = {label: views.machine_text(system) for system, label in views.systems.items()}
    return {
        "title": title,
        "questions": [question for question in results.questions.values() if question],
        "caveats": [*results.warnings, *caveats(views)],
        "machines": machines_of(views, results),
        "configs": results.configs,
        "citation": citation_of(title, views, results),
        "has_forks": any("processes" in case.means for case in views.cases),
        "has_programs": any("slowdown_percent" in case.means for case in views.cases),
        "has_replays": any("trace" in case.axes for case in views.cases),
        "glossary": glossary,
        "anchors": glossary.anchors,
        "column_meanings": column_meanings(columns),
        "fixed": [
            axis_text(option, views.usual[option], in_full=True)
            for option in views.options
            if option not in views.told_apart
        ],
        "reasons": reasons.most_common(REASON_LIMIT),
        "other_reasons": max(0, len(reasons) - REASON_LIMIT),
        "script_data": script_json(
            {
                "columns": columns,
                "anchors": list(glossary.anchors.items()),
                "machines": list(machines.items()),
                # The table has no column for these, and a plot that is taken away needs them.
                "fixed": [
                    axis_text(option, views.usual[option])
                    for option in ("threads", "working-set")
                    if option not in views.told_apart
                    and all(option in case.axes for case in views.cases)
                ],
            }
        ),
    }


def cost_files(costs: list[CostSection]) -> Mapping[str, str]:
    tables = written_tables(costs)
    return {
        "costs.md": render("costs.md", {"costs": costs}),
        "costs.csv": costs_csv(tables),
        "costs.tex": costs_latex(tables),
    }


def earlier_plots(folder: Path) -> set[str]:
    """Only those that an earlier report.md links to are ours to remove."""
    page = folder / "report.md"
    return set(PLOT_LINK.findall(page.read_text("utf-8", "replace"))) if page.is_file() else set()


def run(binary: Binary, arguments: argparse.Namespace) -> int:
    folder: Path = arguments.out
    for name in ("summary.csv", "costs.csv"):
        if any(is_same_path(folder / name, path) for path in arguments.inputs):
            raise Refusal(f"the report would overwrite its input '{folder / name}'")
    binary = Binary(binary.path, [path.absolute() for path in arguments.load or []])
    results = read_results(arguments.inputs, binary.axes)
    views = Views(summarise(results), binary, results.promises)
    costs = chosen_costs(views, arguments)
    plotted = [plotted_cases(views, words) for words in arguments.plot or []]
    make_folder(folder / "plots")
    for warning in results.warnings:
        say(warning)
    # Matplotlib takes longer to import than any refusal above takes.
    from barrierbench.report.sections import make_sections

    trends = {o: views.trends(o) for o in views.options if o not in WITHOUT_TRENDS}
    sections = make_sections(views, results, trends, plotted, arguments.all_plots)
    files = cost_files(costs)
    title = arguments.title or ", ".join(results.questions) or "Write barrier costs"
    context = background(views, binary, results, title)
    context |= {"costs": costs, "cost_files": files, "sections": sections}
    context["findings"] = findings(views, trends)

    stale = earlier_plots(folder)
    write_summary(folder / "summary.csv", views, results)
    for plot in (plot for section in sections for plot in section.plots):
        write_text(folder / "plots" / plot.file_name, plot.svg)
        stale.discard(plot.file_name)
    for name, text in files.items():
        write_text(folder / name, text)
    for name in ("report.md", "report.html"):
        write_text(folder / name, render(name, context))
    for name in stale:
        (folder / "plots" / name).unlink(missing_ok=True)
    print(folder / "report.html")
    return EXIT_OK
