"""Summarises results from any number of machines. Leaves summary.csv, report.html, report.md and
plots/ in DIR."""

import argparse
import base64
import re
from collections import Counter
from pathlib import Path

import jinja2

from barrierbench.binary import Binary
from barrierbench.errors import EXIT_OK, Refusal, say
from barrierbench.files import make_folder, write_text
from barrierbench.report.findings import caveats, findings
from barrierbench.report.programs import program_section
from barrierbench.report.sections import make_sections
from barrierbench.report.tables import table_json, write_summary
from barrierbench.report.views import Views
from barrierbench.results.labels import axis_text
from barrierbench.results.reader import read_results
from barrierbench.results.summary import summarise
from barrierbench.units import size_text

REASON_LIMIT = 12
# No finding or plot follows the overhead from one of these options' values to the next.
WITHOUT_TRENDS = ("barrier", "workload", "trace", "store-rate")
PLOT_LINK = re.compile(r"\]\(plots/([a-z-]+\d+\.svg)\)")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", type=Path, metavar="INPUT", help="a sweep's folder, or a result CSV")
    add("--out", type=Path, required=True, metavar="DIR", help="the folder for the report")
    add("--title", help="the heading (default: the sweep's name)")


def markdown_text(value: object) -> str:
    """Escapes what Markdown, or the HTML that it allows, would act on."""
    text = re.sub(r"[\\`*_\[\]<>|~&$#!@]", r"\\\g<0>", " ".join(str(value).split()))
    return re.sub(r"^(\d*)([-+=]|(?<=\d)[.)])(?= |$)", r"\1\\\2", text)


def data_address(svg: str) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()


def render(name: str, context: dict[str, object]) -> str:
    is_html = name.endswith(".html")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=is_html,
        finalize=None if is_html else markdown_text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["data_address"] = data_address
    return environment.get_template(name).render(context)


def earlier_plots(folder: Path) -> set[str]:
    """Only those that an earlier report.md links to are ours to remove."""
    page = folder / "report.md"
    return set(PLOT_LINK.findall(page.read_text("utf-8", "replace"))) if page.exists() else set()


def run(binary: Binary, arguments: argparse.Namespace) -> int:
    folder: Path = arguments.out
    if (folder / "summary.csv").resolve() in [path.resolve() for path in arguments.inputs]:
        raise Refusal(f"the report would overwrite its input '{folder / 'summary.csv'}'")
    results = read_results(arguments.inputs, binary.axes)
    make_folder(folder / "plots")
    for warning in results.warnings:
        say(warning)
    views = Views(summarise(results), binary)
    rankings = views.rankings()
    trends = {o: views.trends(o) for o in views.options if o not in WITHOUT_TRENDS}
    sections = make_sections(views, results, rankings, trends)
    # After its colon, a noisy case's reason has figures of its own.
    reasons = Counter(
        (case.status, case.reason.partition(":")[0] if case.status == "noisy" else case.reason)
        for case in views.cases
        if case.status != "ok"
    )
    context: dict[str, object] = {
        "title": arguments.title or ", ".join(results.questions) or "Write barrier costs",
        "questions": [question for question in results.questions.values() if question],
        "programs": program_section(views),
        "findings": findings(views, rankings, trends),
        "caveats": [*results.warnings, *caveats(views)],
        "sections": sections,
        "systems": views.systems,
        "caches": {
            system: ", ".join(f"{cache} {size_text(size)}" for cache, size in sizes.items())
            for system, sizes in results.caches.items()
        },
        "fixed": [
            axis_text(option, views.usual[option], in_full=True)
            for option in views.options
            if option not in views.told_apart
        ],
        "reasons": reasons.most_common(REASON_LIMIT),
        "other_reasons": max(0, len(reasons) - REASON_LIMIT),
        "table": table_json(views),
    }

    stale = earlier_plots(folder)
    write_summary(folder / "summary.csv", views, results)
    for plot in (plot for section in sections for plot in section.plots):
        write_text(folder / "plots" / plot.file_name, plot.svg)
        stale.discard(plot.file_name)
    for name in ("report.md", "report.html"):
        write_text(folder / name, render(name, context))
    for name in stale:
        (folder / "plots" / name).unlink(missing_ok=True)
    print(folder / "report.html")
    return EXIT_OK
