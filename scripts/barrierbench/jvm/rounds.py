"""A round has one fresh process of each JVM and of the binary. The JVMs take short turns in a
random order, so that each meets every quiet moment."""

import itertools
import random
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from typing import NamedTuple

from barrierbench.binary import Binary, Row
from barrierbench.jvm.noise import QUIET_MARGIN, Reading, Turn, floor_of, reading_of
from barrierbench.jvm.driver import Case, Launcher, Machine, Driver

TURNS = 5
# For a case that has too few quiet slices.
MOST_TURNS = 15
# A block of objects may be split by chance, where a region ends.
LAYOUT_ATTEMPTS = 3
# The driver never collects, so the model's epochs are long enough that under 1.5% of its stores are
# the first to a card or, for zgc, to a slot.
USUAL_EPOCH_OPERATIONS = 1 << 18
RANDOM_EPOCH_OPERATIONS = 1 << 20
RANDOM_ZGC_EPOCH_OPERATIONS = 1 << 24


class Loop(NamedTuple):
    machine: Machine
    case: Case


@dataclass
class Round:
    turns: dict[Loop, list[Turn]] = field(default_factory=lambda: defaultdict(list))
    faults: dict[tuple[Machine, Case], str] = field(default_factory=dict)
    models: dict[tuple[Machine, Case], Row] = field(default_factory=dict)

    def floor_cycles(self, machine: Machine) -> float:
        own = (turns for loop, turns in self.turns.items() if loop.machine == machine)
        return floor_of(turn for turns in own for turn in turns)


def readings_of(rounds: Sequence[Round]) -> list[dict[Loop, Reading]]:
    """The probe's code lies differently in each process, so each has its own floor. One that is
    well above the lowest of all was never quiet."""
    floors = [{m: r.floor_cycles(m) for m in {loop.machine for loop in r.turns}} for r in rounds]
    highest = min(min(each.values()) for each in floors) * (1 + 2 * QUIET_MARGIN)
    return [
        {
            loop: reading_of(turns, min(own[loop.machine], highest))
            for loop, turns in one.turns.items()
        }
        for one, own in zip(rounds, floors)
    ]


def case_of(row: Row) -> Case:
    return Case(row["workload"], int(row["working_set_bytes"]), int(row["copy_length"] or 0))


def epoch_operations(machine: Machine, case: Case) -> int:
    if case.workload != "random":
        return USUAL_EPOCH_OPERATIONS
    is_zgc = machine.collector.name == "zgc"
    return RANDOM_ZGC_EPOCH_OPERATIONS if is_zgc else RANDOM_EPOCH_OPERATIONS


def loops_of(machines: Sequence[Machine], cases: Sequence[Case]) -> list[Loop]:
    sides = dict.fromkeys(side for machine in machines for side in (machine, machine.baseline()))
    return [Loop(side, case) for side in sides for case in cases]


def operand_options(loops: Sequence[Loop]) -> list[str]:
    """Java has to load each store's holder and value from an array, so the model does too."""
    has_loads = (
        loop.machine.collector.has_load_barrier for loop in loops if not loop.case.copy_length
    )
    return ["--operands=loaded"] * any(has_loads)


@dataclass(frozen=True)
class Bench:
    binary: Binary
    launcher: Launcher
    machines: Sequence[Machine]
    cases: Sequence[Case]
    seconds: float  # for each case in each process

    def run_round(self, seed: int) -> Round:
        done = Round()
        with ExitStack() as stack:
            self._run_drivers(done, stack, random.Random(seed))
        self._run_models(done, seed)
        return done

    def _start(self, machine: Machine, chance: random.Random, stack: ExitStack) -> Driver:
        for attempts_left in reversed(range(LAYOUT_ATTEMPTS)):
            driver = Driver(self.launcher, machine, self.cases, chance.getrandbits(48))
            stack.enter_context(closing(driver))
            if not driver.faults() or not attempts_left:
                break
            driver.close()
        return driver

    def _run_drivers(self, done: Round, stack: ExitStack, chance: random.Random) -> None:
        loops = loops_of(self.machines, self.cases)
        machines = dict.fromkeys(loop.machine for loop in loops)
        drivers = {machine: self._start(machine, chance, stack) for machine in machines}
        for taken in range(MOST_TURNS):
            if taken >= TURNS:
                loops = [loop for loop, seen in readings_of([done])[0].items() if not seen.is_quiet]
            for loop in chance.sample(loops, len(loops)):
                turn = drivers[loop.machine].take_turn(loop.case, self.seconds / TURNS)
                done.turns[loop].append(turn)
            if not loops:
                break
        for machine, driver in drivers.items():
            done.faults |= {(machine, case): fault for case, fault in driver.finish().items()}

    def _run_models(self, done: Round, seed: int) -> None:
        groups: dict[tuple[str, int], list[Loop]] = defaultdict(list)
        for machine, case in itertools.product(self.machines, self.cases):
            groups[machine.oops, epoch_operations(machine, case)].append(Loop(machine, case))
        for (oops, epoch), loops in groups.items():
            machines = {loop.machine.collector.model: loop.machine for loop in loops}
            workloads = dict.fromkeys(loop.case.workload for loop in loops)
            selection = [f"--barrier={','.join(machines)}", f"--oops={oops}", "--marking=off"]
            selection += [f"--workload={','.join(workloads)}", f"--epoch={epoch}"]
            selection += operand_options(loops)
            how = [f"--cpus={self.launcher.cpu}", f"--seed={seed}", f"--time={self.seconds:.6f}s"]
            for row in self.binary.table(["run", *selection, *how, "--counters=off"]):
                done.models[machines[row["barrier"]], case_of(row)] = row
