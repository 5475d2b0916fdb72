"""The tables of costs as CSV and as LaTeX. Markdown and HTML are in the templates."""

import io
import re
from collections.abc import Iterator, Sequence

from barrierbench.files import number_cell, write_rows
from barrierbench.report.costs import Cell, Table
from barrierbench.report.escapes import latex_text
from barrierbench.results.labels import NOISY_MARK

COSTS_VERSION = 1
# About what fits an article's page. A table that is still too wide is shrunk.
LATEX_COLUMNS = 4
LATEX_ROWS = 36
LATEX_NOISY_MARK = r"$\sim$"


def cell_columns(name: str, cell: Cell) -> dict[str, str]:
    figures = map(number_cell, cell.interval) if cell.interval else [""] * 3
    status = "; ".join(filter(None, (cell.status, cell.note)))
    return dict(zip((name + end for end in ("", " low", " high", " status")), (*figures, status)))


def costs_csv(tables: Sequence[Table]) -> str:
    """Each table has rows of its own, since a label leaves its table's conditions unsaid."""
    start_columns = "costs_version", "machine", "barrier", "reference", "conditions"
    header = dict.fromkeys(start_columns)
    rows = []
    for table in tables:
        for row in table.rows:
            start = str(COSTS_VERSION), table.machine, row.label, table.reference, table.conditions
            cells = dict(zip(start_columns, start))
            for column, cell in zip(table.columns, row.cells):
                cells |= cell_columns(f"{column} ({table.unit})", cell)
            header |= dict.fromkeys(cells)
            rows.append(cells)
    stream = io.StringIO(newline="")
    write_rows(stream, list(header), ([row.get(c, "") for c in header] for row in rows))
    return stream.getvalue()


def latex_cell(cell: Cell) -> str:
    figure = re.sub(r"-(?=\d)", "$-$", latex_text(cell.text.removesuffix(NOISY_MARK)))
    mark = f" {LATEX_NOISY_MARK}" * cell.text.endswith(NOISY_MARK)
    return figure + mark + f"; {latex_text(cell.note)}" * bool(cell.note)


def latex_lines(table: Table, number: int) -> Iterator[str]:
    def stacked(label: str) -> str:
        return r"\shortstack[r]{" + r"\\".join(map(latex_text, label.split(", "))) + "}"

    yield r"\begin{table}[htbp]"
    yield r"\centering\footnotesize"
    caption = latex_text(table.caption).replace(
        latex_text(f"{NOISY_MARK}:"), f"{LATEX_NOISY_MARK}:"
    )
    yield rf"\caption{{{caption}}}\label{{tab:barrier-costs-{number}}}\smallskip"
    yield r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
    yield r"\begin{tabular}{l" + "r" * len(table.columns) + "}"
    yield r"\hline"
    yield " & ".join(["Barrier", *map(stacked, table.columns)]) + r" \\"
    for above, row in zip([None, *table.rows], table.rows):
        if above is None or above.group != row.group:
            yield r"\hline"
            if table.has_groups:
                group = r"\emph{" + latex_text(row.group) + "}"
                yield rf"\multicolumn{{{len(table.columns) + 1}}}{{l}}{{{group}}} \\"
        yield " & ".join([latex_text(row.label), *map(latex_cell, row.cells)]) + r" \\"
    yield from (r"\hline", r"\end{tabular}}", r"\end{table}", "")


def costs_latex(tables: Sequence[Table]) -> str:
    pieces = (piece for table in tables for piece in table.split(LATEX_COLUMNS, LATEX_ROWS))
    lines = (line for number, piece in enumerate(pieces, 1) for line in latex_lines(piece, number))
    return "\n".join([r"% For \input, after \usepackage{graphicx}.", *lines])
