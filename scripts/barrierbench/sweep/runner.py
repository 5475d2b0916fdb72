"""Works through a plan, recording each batch as it finishes."""

import time
from collections.abc import Callable, Mapping, Sequence

from barrierbench.binary import OPTION_PREFIX, Row, file_digest
from barrierbench.errors import Failure
from barrierbench.explain.columns import COLUMNS
from barrierbench.sweep.batches import BATCH_CASES, make_batches, run_batch, seed_of
from barrierbench.sweep.builds import Builds
from barrierbench.sweep.explanations import Explanations
from barrierbench.sweep.interruption import Interruption
from barrierbench.sweep.journal import Journal
from barrierbench.sweep.plan import Case, Plan
from barrierbench.sweep.progress import Progress

SKIPPED_ROWS_PER_LINE = 40 * BATCH_CASES


class Throttle:
    """Calls an action as often as it can while spending a twentieth of the time on it."""

    def __init__(self, action: Callable[[], None]) -> None:
        self._action = action
        self._next_time = 0.0

    def __call__(self) -> None:
        started = time.monotonic()
        if started >= self._next_time:
            self._action()
            self._next_time = started + 20 * (time.monotonic() - started)


class Runner:
    def __init__(
        self,
        plan: Plan,
        builds: Builds,
        journal: Journal,
        machine_cells: Mapping[str, str],
        on_record: Callable[[Sequence[Row]], None],
    ) -> None:
        self._plan = plan
        self._settings = plan.config.settings
        self._builds = builds
        self._versions = {name: (build.stamp(), build.digest()) for name, build in builds.items()}
        self._trace_digests = {path: file_digest(path) for path in plan.config.traces.values()}
        self._journal = journal
        self._machine_cells = machine_cells
        self._on_record = on_record
        self._stop = Interruption()
        self._progress = Progress(plan.config.name)
        self._explanations = (
            Explanations(self._settings, self._stop, self._progress.say)
            if self._settings.explain
            else None
        )
        self._work_done = self._work_left = 0.0
        self._note = ""

    def run(self, retry_failed: bool) -> bool:
        """False if it was interrupted."""
        try:
            for attempt in range(self._settings.retries + 1):
                self._note = f"trying noisy cases again ({attempt})" if attempt else ""
                self._run_round(attempt, retry_failed and attempt == 0)
        finally:
            self._progress.close()
        return not self._stop.requested

    def _is_due(self, case: Case, repeat: int, attempt: int, retry_failed: bool) -> bool:
        entry = self._journal.entries.get((case.build, case.name, case.threads, repeat))
        return entry is None or entry.is_due(attempt, retry_failed)

    def _work(self, cases: Sequence[Case]) -> float:
        return sum(case.likely_work_seconds(self._settings) for case in cases if not case.obstacle)

    def _run_round(self, attempt: int, retry_failed: bool) -> None:
        due = {
            repeat: [
                case
                for case in self._plan.cases
                if self._is_due(case, repeat, attempt, retry_failed)
            ]
            for repeat in range(1, self._settings.repeats + 1)
        }
        self._work_left = sum(map(self._work, due.values()))
        self._show()
        for repeat, cases in due.items():
            self._skip([case for case in cases if case.obstacle], repeat)
            runnable = [case for case in cases if not case.obstacle]
            for batch in make_batches(runnable, self._settings, repeat):
                if self._stop.requested:
                    return
                self._measure(batch, repeat)
                self._work_done += self._work(batch)
                self._work_left -= self._work(batch)
                self._show()

    def _show(self) -> None:
        done, total = len(self._journal.entries), self._plan.row_count
        self._progress.show(done, total, self._work_done, round(self._work_left, 3), self._note)

    def _skip(self, cases: Sequence[Case], repeat: int) -> None:
        for build in self._builds:
            own = [case for case in cases if case.build == build]
            for start in range(0, len(own), SKIPPED_ROWS_PER_LINE):
                part = own[start : start + SKIPPED_ROWS_PER_LINE]
                rows = [self._blank_row(case, repeat, "skipped", case.obstacle) for case in part]
                self._record(rows, build, repeat)

    def _blank_row(self, case: Case, repeat: int, status: str, reason: str) -> Row:
        cells = dict(zip(self._builds[case.build].axes.values(), case.values))
        own = {key: cells.pop(key) for key in case.options if key.startswith(OPTION_PREFIX)}
        words = [
            f"{key.removeprefix(OPTION_PREFIX)}={value}" for key, value in own.items() if value
        ]
        return {
            **self._plan.blank_rows[case.build],
            **cells,
            **({"options": " ".join(words)} if words else {}),
            "name": case.name,
            "seed": str(seed_of(self._settings, repeat)),
            "repetition": "0",
            "status": status,
            "reason": reason,
        }

    def _measure(self, batch: Sequence[Case], repeat: int) -> None:
        """Cases that a process left unfinished are halved until the guilty one is alone."""
        build = batch[0].build
        self._require_unchanged(build)
        outcome = run_batch(self._builds[build], batch, self._settings, repeat, self._stop)
        self._require_unchanged(build)
        if (trace := batch[0].trace_file) and file_digest(trace) != self._trace_digests[trace]:
            raise Failure(f"'{trace}' was replaced while the sweep ran; restore it to resume")
        rows = {(row["name"], int(row["threads"])): row for row in outcome.rows}
        finished = [rows[key] for case in batch if (key := (case.name, case.threads)) in rows]
        missing = [case for case in batch if (case.name, case.threads) not in rows]
        if missing and len(batch) == 1 and not self._stop.requested:
            finished = [self._blank_row(missing.pop(), repeat, "failed", outcome.trouble)]
        if self._explanations:
            finished = self._explanations.add_to(finished, self._builds[build], batch)
            self._require_unchanged(build)
        if finished:
            self._record(finished, build, repeat)
        if outcome.last_lines and any(row["status"] == "failed" for row in finished):
            self._progress.say("\n    ".join(["that run last printed:", *outcome.last_lines]))
        for half in (missing[: len(missing) // 2], missing[len(missing) // 2 :]):
            if half and not self._stop.requested:
                self._measure(half, repeat)

    def _require_unchanged(self, build: str) -> None:
        binary = self._builds[build]
        stamp, digest = self._versions[build]
        if binary.stamp() != stamp and binary.digest() != digest:
            files = f"'{binary.path}'" + " or a plug-in" * bool(binary.plug_ins)
            raise Failure(f"{files} was replaced while the sweep ran; restore it to resume")

    def _record(self, rows: Sequence[Row], build: str, repeat: int) -> None:
        added = {**self._machine_cells, "build": build, "repeat": str(repeat)}
        if self._explanations:
            rows = [row | {column: row.get(column, "") for column in COLUMNS} for row in rows]
        rows = [{**row, **added} for row in rows]
        self._journal.append(rows)
        self._on_record(rows)
        for row in rows:
            if row["status"] == "failed":
                self._progress.say(f"{row['name']}/threads:{row['threads']}: {row['reason']}")
