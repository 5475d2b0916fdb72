"""What each barrier, workload and option of a report is, for a reader who never ran the tool."""

import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from barrierbench.binary import DATA_FOLDER, OPTION_PREFIX, Binary
from barrierbench.report.promises import PROMISES
from barrierbench.report.views import Views
from barrierbench.results.labels import option_text
from barrierbench.results.reader import Results

# The steps are quoted from the manual's tables, so that they are written down only once. These are
# the headings there, and here.
STEP_HEADINGS = {
    "Steps": "Steps",
    "A store": "Steps",
    "Scheme": "Steps",
    "Change": "Steps",
    "After the load": "After a load",
}
DETAIL_HEADINGS = {"Collector half": "Collector", "Against": "Variant of", "Source": "Source"}
SOURCE_WORKLOADS = {
    "trace": "one reference store of a recorded program, with its share of the loads and copies",
    "mix": "one store of a mixture of the single stores, each with the weight that is given",
}
QUOTED = re.compile("`([^`]+)`")


class Barrier(NamedTuple):
    name: str
    summary: str
    facts: list[tuple[str, list[str]]]  # a heading, and its text with a name in every odd place


class Glossary(NamedTuple):
    barriers: list[Barrier]
    terms: dict[str, dict[str, str]]  # by heading, each name with its meaning

    @property
    def anchors(self) -> dict[str, str]:
        """By number, since a name may be any text."""
        return {barrier.name: f"barrier-{index}" for index, barrier in enumerate(self.barriers)}


@cache
def manual_rows(page: str, first_heading: str) -> list[tuple[list[str], dict[str, str]]]:
    """The rows of a page's tables: the names in the first cell, and the others by heading."""
    path = DATA_FOLDER / "manual" / page
    text = path.read_text("utf-8") if path.exists() else ""
    text = re.sub(r"\[([^]]*)\]\([^)]*\)|\*\*", lambda match: match[1] or "", text)
    found: list[tuple[list[str], dict[str, str]]] = []
    for table in re.findall(rf"^\| {first_heading} \|.*\n(?:\|.*\n)+", text, re.M):
        header, _, *rows = (
            [x.strip() for x in line.split("|")[1:-1]] for line in table.splitlines()
        )
        for above, (names, *cells) in zip([None, *rows], rows):
            # A row is read here without the one above it.
            if above and (earlier := QUOTED.search(above[0])):
                cells = [re.sub(r"\b[Tt]he same\b", f"as {earlier[0]}", cell) for cell in cells]
            found.append((QUOTED.findall(names), dict(zip(header[1:], cells))))
    return found


def quoted_steps(name: str) -> Iterator[tuple[str, str]]:
    for patterns, cells in manual_rows("barriers.md", "Barrier"):
        if cells.keys() & STEP_HEADINGS and any(fnmatchcase(name, each) for each in patterns):
            for theirs, ours in (STEP_HEADINGS | DETAIL_HEADINGS).items():
                if theirs in cells:
                    yield ours, cells[theirs]


def barrier_entry(name: str, views: Views, binary: Binary, results: Results) -> Barrier:
    listed = binary.described("barrier").get(name, {})
    facts = [(heading, QUOTED.split(text)) for heading, text in quoted_steps(name)]
    words = views.promises.get(name, "").split()
    plain = {
        "Promise": "; ".join(PROMISES.get(word, (word,))[-1] for word in words),
        "Caveat": f"No runtime ships it. It {listed['caveat']}." if listed.get("caveat") else "",
        "Plug-in": results.plug_ins.get(name, ""),
    }
    facts += [(heading, [text]) for heading, text in plain.items() if text]
    unknown = "not one of barrierbench's own; 'report --load' adds a plug-in's description"
    return Barrier(name, listed.get("summary", unknown), facts)


def barrier_entries(views: Views, binary: Binary, results: Results) -> list[Barrier]:
    """With the barriers in whose terms those of the results are described."""
    known = binary.names("barrier")
    wanted = list(dict.fromkeys(str(case.axes["barrier"]) for case in views.cases))
    entries = {}
    while wanted:
        name = wanted.pop()
        entry = entries[name] = barrier_entry(name, views, binary, results)
        named = [piece for _, pieces in entry.facts for piece in pieces[1::2]]
        wanted += [other for other in named if other in known and other not in entries]
    order = dict.fromkeys([*known, *sorted(entries)])
    return [entries[name] for name in order if name in entries]


def program_text(trace: str, rates: Mapping[str, float]) -> str:
    rows = manual_rows("subjects.md", "Name")
    about = next((cells.get("What a round does") for names, cells in rows if trace in names), None)
    parts = [
        "a recording of a Java program",
        f"which made {rates[trace]:.3g} reference stores a microsecond" if trace in rates else "",
    ]
    text = ", ".join(filter(None, parts))
    return text + f". Our own program of this name: {str(about).replace('`', '')}" * bool(about)


def glossary_of(views: Views, binary: Binary, results: Results) -> Glossary:
    def present(option: str) -> list[str]:
        return sorted({str(case.axes[option]) for case in views.cases if option in case.axes})

    def summaries(kind: str, prefix: str = "") -> dict[str, str]:
        return {prefix + name: row["summary"] for name, row in binary.described(kind).items()}

    workloads = summaries("workload") | SOURCE_WORKLOADS
    options = summaries("option") | summaries("barrier_option", OPTION_PREFIX)
    promised = {
        word for name in present("barrier") for word in views.promises.get(name, "").split()
    }
    terms = {
        "Workloads, and what one operation is": {
            name: workloads.get(name, "not known to this version") for name in present("workload")
        },
        "Recorded programs": {
            name: program_text(name, results.trace_rates) for name in present("trace")
        },
        "Promises": dict(texts for word, texts in PROMISES.items() if word in promised),
        "Options": {option_text(o): options[o] for o in views.options if o in options},
    }
    return Glossary(barrier_entries(views, binary, results), {h: t for h, t in terms.items() if t})
