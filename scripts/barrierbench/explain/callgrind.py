"""A case's replay under callgrind, which counts only while a kernel is on the stack."""

import re
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from barrierbench.binary import Row
from barrierbench.explain.caches import Cache, data_caches
from barrierbench.explain.replay import Kernel, read_kernels
from barrierbench.explain.tools import Malfunction, Tools, Unavailable

# Each figure is the sum of these events.
EVENTS = {
    "instructions": ("Ir",),
    "l1d_misses": ("D1mr", "D1mw"),
    "llc_misses": ("DLmr", "DLmw"),
    "branch_misses": ("Bcm", "Bim"),
}
COUNTED_PART = "bb_replay_counted_epochs"
OPTIONS = (
    *"--command-line-only=yes --tool=callgrind --quiet --vgdb=no".split(),
    "--trace-children=yes",  # the replay may start again in the complete executable
    *"--cache-sim=yes --branch-sim=yes --collect-jumps=yes --skip-plt=no".split(),
    *"--dump-instr=yes --dump-line=no --compress-pos=no --compress-strings=no".split(),
    f"--zero-before={COUNTED_PART}",
    f"--dump-after={COUNTED_PART}",
    "--toggle-collect=bb_kernel_*",
)
CACHE_DESCRIPTION = re.compile(r"desc: (D1|LL) cache: (\d+) B, (\d+) B, (\d+)?")


@dataclass
class Profile:
    """The counted part of one side's replay."""

    operations: int
    totals: Counter[str] = field(default_factory=Counter)  # by event, with what the kernel calls
    runs: Counter[int] = field(default_factory=Counter)  # of the kernel's instructions, by address
    jumps: Counter[tuple[int, int]] = field(default_factory=Counter)  # taken, from and to
    called: Counter[str] = field(default_factory=Counter)  # instructions in each other function

    def per_operation(self, figure: str) -> float:
        return sum(self.totals[event] for event in EVENTS[figure]) / self.operations


@dataclass(frozen=True)
class Simulation:
    baseline: Profile
    barrier: Profile
    caches: str
    figures: tuple[str, ...]  # those of EVENTS that mean something for the case


def parse_profile(text: str, kernel: Kernel) -> Profile:
    profile = Profile(kernel.operations)
    events: list[str] = []
    function = ""
    lines = iter(text.splitlines())
    for line in lines:
        key, _, value = line.partition("=")
        if line.startswith("events:"):
            events = line.split()[1:]
        elif key == "fn":
            # A recursive call has its depth after an apostrophe.
            function = value.partition("'")[0]
        elif key == "calls":
            # The next line repeats the callee's costs.
            next(lines)
        elif key in ("jump", "jcnd"):
            counts, target = value.split()[:2]
            edge = int(next(lines).split()[0], 16), int(target, 16)
            if function == kernel.symbol:
                profile.jumps[edge] += int(counts.partition("/")[0])
        elif line.startswith("0x"):
            address, *numbers = line.split()
            costs = Counter(dict(zip(events, map(int, numbers))))
            profile.totals.update(costs)
            if function == kernel.symbol:
                profile.runs[int(address, 16)] += costs["Ir"]
            elif costs["Ir"]:
                profile.called[function] += costs["Ir"]
    check_profile(profile, kernel, events)
    return profile


def check_profile(profile: Profile, kernel: Kernel, events: Sequence[str]) -> None:
    """Callgrind infers calls and returns, and one wrong guess would count the collector too."""
    if not all(event in events for needed in EVENTS.values() for event in needed):
        raise Malfunction("callgrind's profile lacks some of its usual events")
    if profile.runs[kernel.address] != kernel.calls:
        raise Malfunction(
            f"callgrind saw {profile.runs[kernel.address]} of the {kernel.calls} calls to "
            f"{kernel.symbol}"
        )
    if profile.called.keys() & {COUNTED_PART, "bb_runtime_collect"}:
        raise Malfunction(f"callgrind missed a return from {kernel.symbol}")


def simulated_caches(text: str) -> str:
    """In callgrind's own words, so that the label is true even if it ignored the request."""
    return ", ".join(
        f"{'L1' if name == 'D1' else 'last level'} {Cache(int(size), int(ways or 1), int(line))}"
        for name, size, line, ways in CACHE_DESCRIPTION.findall(text)
    )


def limit_seconds(row: Row) -> float:
    """Far beyond what a working replay takes, even on a busy machine."""
    epoch_operations = max(int(row["epoch_ops"]), 1 << 18) * int(row["threads"])
    return 300 + 1e-3 * epoch_operations + 10 * int(row["working_set_bytes"]) / 2**20


def diagnosis(log: str) -> str:
    if "unhandled instruction" in log or "Unrecognised instruction" in log:
        return "this valgrind does not know one of the build's instructions; leave out -march"
    if "unhandled dwarf2" in log or "debuginfo reader" in log:
        return "this valgrind cannot read DWARF 5; compile with -gdwarf-4"
    lines = (re.sub(r"^(==|--)\d+\1", "", line).strip() for line in log.splitlines())
    return next((line[:200] for line in lines if line and not line.startswith("warning")), "")


def simulate(tools: Tools, replay: Sequence[str], row: Row) -> Simulation:
    valgrind = tools.path("valgrind")
    if row["collector"] == "concurrent":
        raise Unavailable("with a concurrent collector, the paths taken depend on timing")
    caches = data_caches(row["cpus"].partition(" ")[0])
    shapes = [f"--{n}={','.join(map(str, cache))}" for n, cache in zip(("D1", "LL"), caches or ())]
    with tempfile.TemporaryDirectory(prefix="barrierbench-") as name:
        log = Path(name, "log")
        # Valgrind expands a per cent sign in a file's name.
        folder = name.replace("%", "%%")
        files = [f"--callgrind-out-file={folder}/profile", f"--log-file={folder}/log"]
        done = tools.run([valgrind, *OPTIONS, *shapes, *files, *replay], "", limit_seconds(row))
        if done.returncode != 0 and "barrierbench: " not in done.stderr:
            logged = log.read_text("utf-8", "replace") if log.exists() else ""
            said = diagnosis(done.stderr + logged)
            raise Malfunction(f"valgrind failed: {said or f'status {done.returncode}'}")
        kernels = read_kernels(done, row)
        dumps = [Path(name, f"profile.{number}") for number in (1, 2)]
        if not all(dump.exists() for dump in dumps):
            raise Unavailable(f"callgrind found no symbols in '{replay[0]}'; do not strip it")
        texts = [dump.read_text("utf-8", "replace") for dump in dumps]
    baseline, barrier = map(parse_profile, texts, kernels)
    # Callgrind has one cache and one predictor for all threads, and no coherence traffic.
    if row["threads"] != "1":
        return Simulation(baseline, barrier, "", ("instructions",))
    origin = "this machine's" if caches else "valgrind's choice; the system gives no sizes"
    return Simulation(baseline, barrier, f"{simulated_caches(texts[0])} ({origin})", tuple(EVENTS))
