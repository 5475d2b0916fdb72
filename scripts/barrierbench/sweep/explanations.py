"""The columns of `explain`, for a sweep that asks for them."""

from collections.abc import Callable, Sequence

from barrierbench.binary import Binary, Row
from barrierbench.explain.analysis import MEASURED_STATUSES, Explainer
from barrierbench.explain.columns import explanation_cells
from barrierbench.explain.tools import Tools
from barrierbench.sweep.batches import covering_matrix
from barrierbench.sweep.config import Settings
from barrierbench.sweep.interruption import Interruption
from barrierbench.sweep.plan import Case, selection_arguments


class Explanations:
    """A replay is deterministic, so each case has one, with the first repeat's seed. It runs
    between measurements and never beside one."""

    def __init__(self, settings: Settings, stop: Interruption, say: Callable[[str], None]) -> None:
        self._settings = settings
        self._say = say
        self._cells: dict[Case, Row] = {}
        tools = Tools(lambda: stop.requested)
        self._explainer = Explainer(tools)
        for absence in tools.absences(ignored="addr2line"):
            say(absence)

    def add_to(self, rows: Sequence[Row], binary: Binary, batch: Sequence[Case]) -> list[Row]:
        """An interruption drops the rows that are still unexplained, for a resume to do whole."""
        cases = {(case.name, str(case.threads)): case for case in batch}
        explained = []
        for row in rows:
            try:
                case = cases[row["name"], row["threads"]]
                is_measured = row["status"] in MEASURED_STATUSES
                explained.append(row | self._cells_of(case, binary, row) if is_measured else row)
            except KeyboardInterrupt:
                continue
        return explained

    def _cells_of(self, case: Case, binary: Binary, row: Row) -> Row:
        if case not in self._cells:
            seed = str(self._settings.seed)
            selection = [*selection_arguments(covering_matrix([case])), *self._settings.arguments()]
            found = self._explainer.explain(binary, [*selection, f"--seed={seed}"], row)
            self._cells[case] = explanation_cells(found, seed)
            for malfunction in dict.fromkeys(found.malfunctions):
                self._say(f"{case.name}/threads:{case.threads}: {malfunction}")
        return self._cells[case]
