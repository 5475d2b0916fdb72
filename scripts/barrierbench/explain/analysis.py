"""All that can be found out about one measured case. A part that cannot be had spoils no other."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, partial

from barrierbench.binary import Binary, Row, parse_rows
from barrierbench.explain.callgrind import Profile, Simulation, simulate
from barrierbench.explain.causes import CAUSES, Breakdown, break_down, rows_by_role
from barrierbench.explain.disassembly import Code, disassemble
from barrierbench.explain.marks import Mark, find_marks
from barrierbench.explain.pipeline import Model, modelled_cpu, run_model, usual_path
from barrierbench.explain.replay import Kernel, last_words, read_kernels, replay_command
from barrierbench.explain.sizes import Layout, Sizes, layout_of, sizes_per_site
from barrierbench.explain.tools import Malfunction, Tools, Unavailable

MEASURED_STATUSES = ("ok", "noisy")
# These, and any case with --work, run in the loop that replays traces.
REPLAYED_WORKLOADS = ("trace", "mix", "initialising")


@dataclass
class Side:
    """The baseline or the barrier."""

    kernel: Kernel
    code: Code
    profile: Profile | None
    layout: Layout | None = None


@dataclass
class Explanation:
    simulation: Simulation | None = None
    baseline: Side | None = None
    barrier: Side | None = None
    marks: dict[int, Mark] = field(default_factory=dict)
    sizes: Sizes | None = None  # over the baseline's
    baseline_model: Model | None = None
    model: Model | None = None
    breakdown: Breakdown | None = None
    gaps: dict[str, str] = field(default_factory=dict)  # why each missing part is missing
    malfunctions: list[str] = field(default_factory=list)

    @contextmanager
    def attempting(self, part: str) -> Iterator[None]:
        try:
            yield
        except Unavailable as reason:
            self.gaps[part] = str(reason)
            if isinstance(reason, Malfunction):
                self.malfunctions.append(str(reason))


def add_sizes(found: Explanation, sides: Sequence[Side]) -> None:
    if not sides[0].kernel.sites:
        raise Unavailable(
            "an allocating workload has many different barrier sites; see the workload 'field'"
        )
    sizes = []
    for side in sides:
        side.layout = layout_of(side.code, side.profile)
        sizes.append(sizes_per_site(side.code, side.layout, side.kernel.sites))
    found.sizes = sizes[1].over(sizes[0])


class Explainer:
    def __init__(self, tools: Tools, model_cpu: str = "", wants_marks: bool = False) -> None:
        self._tools = tools
        self._wants_marks = wants_marks
        self._model_cpu = cache(partial(modelled_cpu, tools, model_cpu))
        # Cases share kernels, the baseline's above all.
        self._disassemble = cache(partial(disassemble, tools))
        self._marks = cache(lambda kernel: find_marks(tools, kernel, self._disassemble(kernel)))
        self._models: dict[tuple[Kernel, float, tuple[int, ...]], Model] = {}

    def explain(self, binary: Binary, selection: Sequence[str], row: Row) -> Explanation:
        """`selection` is any options of `run` that select the row's case, with the seed."""
        found = Explanation()
        if row["status"] not in MEASURED_STATUSES:
            return found
        if row["workload"] in REPLAYED_WORKLOADS or float(row.get("work_ns") or 0) > 0:
            found.gaps[
                "simulation"
            ] = "the loop of traces, mixes, 'initialising' and --work sizes its work by the clock"
            found.gaps["code"] = "that loop has many barrier sites; see the workload 'field'"
            return found
        replay = replay_command(binary, selection, row)
        with found.attempting("simulation"):
            found.simulation = simulate(self._tools, replay, row)
        with found.attempting("code"):
            kernels = read_kernels(self._tools.run([*replay, "--dry-run"]), row)
            simulated = found.simulation
            profiles = (simulated.baseline, simulated.barrier) if simulated else (None, None)
            found.baseline, found.barrier = (
                Side(kernel, self._disassemble(kernel), profile)
                for kernel, profile in zip(kernels, profiles)
            )
        if found.baseline and found.barrier:
            self._study_code(found, found.baseline, found.barrier)
        return found

    def add_causes(
        self, found: Explanation, binary: Binary, selection: Sequence[str], row: Row
    ) -> None:
        """Unlike the other parts, this one measures."""
        if row["status"] not in MEASURED_STATUSES:
            return
        with found.attempting("causes"):
            if not row["overhead_cycles"]:
                raise Unavailable("the case itself has no figure")
            # The binary has its own watch for a measurement that hangs.
            command = replay_command(binary, selection, row, "rerun")
            done = self._tools.run(command, limit_seconds=math.inf)
            reruns = parse_rows(done.stdout)
            if any(f"without:{cause}" not in rows_by_role(reruns) for cause in CAUSES):
                raise Malfunction(f"the reruns failed: {last_words(done)}")
            found.breakdown = break_down(reruns)

    def _study_code(self, found: Explanation, baseline: Side, barrier: Side) -> None:
        with found.attempting("size"):
            add_sizes(found, (baseline, barrier))
        with found.attempting("model"):
            found.model, found.baseline_model = (self._model(s) for s in (barrier, baseline))
        if self._wants_marks:
            with found.attempting("marks"):
                found.marks = self._marks(barrier.kernel)

    def _model(self, side: Side) -> Model:
        path = usual_path(side.code, side.profile, side.kernel.sites)
        key = side.kernel, path.operations, tuple(path.turn)
        if key not in self._models:
            self._models[key] = run_model(self._tools, self._model_cpu(), side.code, path)
        return replace(self._models[key], path=path)
