"""Where the results came from, and how to cite them."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from barrierbench.report.escapes import latex_text
from barrierbench.report.views import Views, grouped, runs_text
from barrierbench.results.labels import listed
from barrierbench.results.origins import DAY
from barrierbench.results.reader import Results, System
from barrierbench.results.summary import Summary
from barrierbench.units import size_text

UNKNOWN = "not recorded"
COMMAND_LIMIT = 8


class Machine(NamedTuple):
    label: str
    facts: dict[str, str]
    commands: list[str]


class Citation(NamedTuple):
    text: str
    bibtex: str


def days_text(days: Collection[str]) -> str:
    return " to ".join(dict.fromkeys([min(days), max(days)])) if days else ""


def processes_text(cases: Sequence[Summary]) -> str:
    # Release 0.1.0 measured a row within one process, and has no such column.
    count = sum(case.processes * case.means.get("processes", 1) for case in cases)
    has_forks = any("processes" in case.means for case in cases)
    in_all = f"; {count:,.0f} measuring processes in all" * has_forks
    return f"{runs_text(cases)} of each case{in_all}" if count else ""


def machine_of(label: str, system: System, cases: Sequence[Summary], results: Results) -> Machine:
    origin = results.origins[system]
    caches = results.caches[system]
    facts = {
        "Date": days_text(origin.days),
        "Processor": system.cpu_model,
        "Caches": ", ".join(f"{cache} {size_text(size)}" for cache, size in caches.items()),
        "Kernel": ", ".join(sorted(origin.kernels)),
        "barrierbench": system.version,
        "Commit": ", ".join(sorted(origin.commits)),
        "Compiler": f"{system.compiler} {system.build_flags}".strip(),
        "Processes": processes_text(cases),
    }
    commands = sorted(origin.commands)
    if len(commands) > COMMAND_LIMIT:
        commands[COMMAND_LIMIT:] = [f"# and {len(commands) - COMMAND_LIMIT:,} more"]
    return Machine(label, {name: text or UNKNOWN for name, text in facts.items()}, commands)


def machines_of(views: Views, results: Results) -> list[Machine]:
    by_system = grouped(views.cases, lambda case: case.system)
    return [machine_of(label, s, by_system[s], results) for s, label in views.systems.items()]


def citation_of(title: str, views: Views, results: Results) -> Citation:
    """It has no author, whom only the user knows."""

    def named(names: Collection[str], before: str = "", after: str = "") -> str:
        known = sorted(set(filter(None, names)))
        return before + listed(known) + after if known else ""

    origins = [results.origins[system] for system in views.systems]
    days = {day for origin in origins for day in origin.days}
    how = (
        "Measured with barrierbench"
        + named([system.version for system in views.systems], " ")
        + named([commit for origin in origins for commit in origin.commits], " (commit ", ")")
        + named([system.cpu_model for system in views.systems], " on ")
        + named([kernel for origin in origins for kernel in origin.kernels], ", under ")
        + named([system.compiler for system in views.systems], ", built by ")
        + named([days_text(days)], ", ")
    )
    year = max((day[:4] for day in days if DAY.fullmatch(day)), default="")
    key = "-".join(["barrierbench", *re.findall("[a-z0-9]+", f"{title} {year}".lower())])

    def balanced(text: str) -> str:
        """BibTeX counts even escaped braces."""
        sides = {"{": r"\textbraceleft{}", "}": r"\textbraceright{}"}
        return re.sub(r"\\([{}])", lambda match: sides[match[1]], latex_text(text))

    fields = {"title": "{" + balanced(title) + "}", "howpublished": balanced(how), "year": year}
    lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
    return Citation(f"{title.rstrip('.')}. {how}.", f"@misc{{{key},\n{lines}}}")
