"""Times a program in one fresh JVM for each collector. After warm-up the JVMs take short turns,
the others being stopped, so that whatever slows the machine slows them all alike."""

import os
import random
import select
import signal
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from barrierbench.children import die_with_parent
from barrierbench.errors import Failure
from barrierbench.jvm import g1_log
from barrierbench.jvm.agent import Spool
from barrierbench.jvm.jdk import complaint
from barrierbench.jvm.program import Program

Figures = dict[str, float]

POLL_SECONDS = 0.002
# Of a JVM that takes no turns, between looks at its threads.
WATCH_SECONDS = 0.1
# By the start of the names that HotSpot gives them.
BACKGROUND_THREADS = {
    "refinement_cpu_s": ("G1 Refine",),
    "compiler_cpu_s": ("C1 Compiler", "C2 Compiler"),
}


class TimedJvm:
    def __init__(self, program: Program, collector: str, stack: ExitStack) -> None:
        self._program = program
        self._collector = collector
        self._spool = stack.enter_context(closing(Spool(program.warm_up_class)))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="barrierbench-")))
        self._log = folder / "g1.log"
        self._errors = folder / "errors"
        flags = [self._spool.jvm_option(), *[g1_log.log_option(self._log)] * (collector == "g1")]
        with self._errors.open("wb") as errors:
            self._process = subprocess.Popen(
                program.command(collector, *flags),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=errors,
                start_new_session=True,
                preexec_fn=die_with_parent,
            )
        stack.callback(self._process.wait)
        stack.callback(self._process.kill)
        self._exit = os.pidfd_open(self._process.pid)
        stack.callback(os.close, self._exit)
        self._turns: list[g1_log.Span] = []
        self._thread_cpu_ns: Counter[int] = Counter()
        self._warm_cpu_ns: Counter[int] = Counter()
        self._thread_names: dict[int, str] = {}
        self._busiest_thread = self._process.pid
        self.has_ended = False

    def _run_for(self, seconds: float) -> None:
        self.has_ended = bool(select.select([self._exit], [], [], seconds)[0])

    def _look_at_threads(self) -> None:
        before = self._thread_cpu_ns.copy()
        for task in Path(f"/proc/{self._process.pid}/task").iterdir():
            with suppress(FileNotFoundError, ProcessLookupError):
                thread = int(task.name)
                if thread not in self._thread_names:
                    self._thread_names[thread] = (task / "comm").read_text(errors="replace")
                self._thread_cpu_ns[thread] = int((task / "schedstat").read_text().split()[0])
        for thread, _ in (self._thread_cpu_ns - before).most_common(1):
            self._busiest_thread = thread

    def _stop(self) -> None:
        """Never within a pause, by whose length the collector steers."""
        while not self.has_ended:
            progress = self._spool.progress()
            if not progress.is_pausing and not progress.has_ended:
                os.kill(self._process.pid, signal.SIGSTOP)
                os.waitid(os.P_PID, self._process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
                progress = self._spool.progress()
                if not progress.is_pausing and not progress.has_ended:
                    return
                os.kill(self._process.pid, signal.SIGCONT)
            self._run_for(POLL_SECONDS)

    def _resume(self, cpu: int) -> None:
        """Each JVM would otherwise keep to a CPU of its own, and CPUs differ in their noise. The
        busiest thread is only woken on this one, and is then as free as before."""
        elsewhere = os.sched_getaffinity(0) - {cpu} or {cpu}
        with confined(0, elsewhere), confined(self._busiest_thread, {cpu}):
            os.kill(self._process.pid, signal.SIGCONT)

    def warm_up(self, then_stops: bool) -> None:
        while not self.has_ended and not self._spool.progress().is_warm:
            self._run_for(POLL_SECONDS)
        start = time.monotonic()
        self._look_at_threads()
        self._warm_cpu_ns = self._thread_cpu_ns.copy()
        if then_stops:
            self._stop()
        while not then_stops and not self.has_ended:
            self._run_for(WATCH_SECONDS)
            self._look_at_threads()
        self._end_turn(start)

    def take_turn(self, seconds: float, cpu: int) -> None:
        start = time.monotonic()
        self._resume(cpu)
        self._run_for(seconds)
        self._stop()
        self._end_turn(start)

    def _end_turn(self, start: float) -> None:
        self._turns.append((start, time.monotonic()))
        self._look_at_threads()
        if not self.has_ended:
            return
        progress = self._spool.progress()
        if status := self._process.wait():
            said = complaint(self._errors.read_text(errors="replace"))
            ending = f"status {status}" if status > 0 else f"signal {-status}"
            raise Failure(
                f"under {self._collector} the program ended with {ending}{': ' * bool(said)}{said}"
            )
        if not progress.is_warm and self._program.warm_up_class:
            raise Failure(
                f"--warm-up {self._program.warm_up_class}: the program ended before it used that "
                "class"
            )
        if progress.mutator_cpu_ns <= 0:
            raise Failure(f"under {self._collector} the JVM ended without giving its times")

    def figures(self) -> Figures:
        progress = self._spool.progress()
        stopped = sum(after[0] - before[1] for before, after in zip(self._turns, self._turns[1:]))
        figures = {
            "mutator_cpu_s": progress.mutator_cpu_ns / 1e9,
            "mutator_elapsed_s": progress.mutator_ns / 1e9 - stopped,
            "pause_s": progress.pause_ns / 1e9,
            "running_s": sum(end - start for start, end in self._turns),
        }
        used_ns = self._thread_cpu_ns - self._warm_cpu_ns
        for column, names in BACKGROUND_THREADS.items():
            own = (ns for each, ns in used_ns.items() if self._thread_names[each].startswith(names))
            figures[column] = sum(own) / 1e9
        # The user's own -Xlog:disable would leave it empty.
        if self._log.exists() and (log := self._log.read_text(errors="replace")):
            figures |= g1_log.figures_of(log, self._turns)
        return figures


@contextmanager
def confined(thread: int, cpus: set[int]) -> Iterator[None]:
    """The thread may have ended."""
    with suppress(ProcessLookupError), ExitStack() as stack:
        with suppress(ProcessLookupError):
            stack.callback(os.sched_setaffinity, thread, os.sched_getaffinity(thread))
            os.sched_setaffinity(thread, cpus)
        yield


def time_round(
    program: Program, turn_seconds: Mapping[str, float], chance: random.Random
) -> dict[str, Figures]:
    """With turns of no length, each JVM runs to its end before the next starts."""
    jvms = {}
    with ExitStack() as stack:
        for collector in chance.sample(list(turn_seconds), len(turn_seconds)):
            jvms[collector] = TimedJvm(program, collector, stack)
            jvms[collector].warm_up(then_stops=turn_seconds[collector] > 0)
        cpu = chance.choice(sorted(os.sched_getaffinity(0)))
        # The order holds for the round: a JVM with two turns in a row would keep its caches.
        while running := [collector for collector, jvm in jvms.items() if not jvm.has_ended]:
            for collector in running:
                jvms[collector].take_turn(turn_seconds[collector], cpu)
        figures = {collector: jvms[collector].figures() for collector in turn_seconds}
    return figures
