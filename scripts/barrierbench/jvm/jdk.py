"""One JDK: its collectors, the model of each, and the flags that make its loop our loop."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from barrierbench.errors import Failure, Refusal

OLDEST_VERSION = 17
FIRST_WITH_GENERATIONAL_ZGC = 21
FIRST_WITH_GENERATIONAL_SHENANDOAH = 24
FIRST_WITH_JEP_522 = 26
SOURCES = Path(__file__).parent / "java"
REMEDY = "on Debian, install default-jdk-headless, or name one with --java"
LIMIT_SECONDS = 120
# These would add flags that we cannot see.
HIDDEN_OPTIONS = ("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS")

UNSAFE_FLAG = "--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED"
SHARED_FLAGS = (
    UNSAFE_FLAG,
    *"-XX:+UnlockDiagnosticVMOptions -XX:+UnlockExperimentalVMOptions -XX:-UsePerfData".split(),
    # Standard output carries the replies.
    *"-XX:+DisplayVMOutputToStderr -Xlog:disable -Xlog:all=error:stderr".split(),
    # Large enough that nothing is collected. The base makes compressed references zero-based.
    *"-Xms192m -Xmx192m -XX:HeapBaseMinAddress=8g".split(),
    # A thread's allocation buffer would end in the middle of a block of objects.
    "-XX:-UseTLAB",
    # C2 at once, and one loop of eight lanes with no safepoint, whatever the barrier's size.
    *"-Xbatch -XX:-TieredCompilation -XX:CompileThreshold=1000 -XX:LoopUnrollLimit=0".split(),
    *"-XX:-UseSuperWord -XX:-UseCountedLoopSafepoints -XX:LoopStripMiningIter=0".split(),
    # Or JDK 17 would test Shenandoah's state once, and run a copy of the loop with no barrier.
    "-XX:-LoopUnswitching",
    "-XX:CompileCommand=quiet",
    *(
        f"-XX:CompileCommand=dontinline,Kernels::{name}"
        for name in ("store", "copy", "chain", "throughput")
    ),
)
# As our kernels are. Where a loop starts can change its time by a third. JDK 17 lacks the first.
ALIGNING_FLAGS = ("-XX:CodeEntryAlignment=64", "-XX:OptoLoopAlignment=64")
# One thread compacts in address order.
GENERATIONAL_FLAGS = ("-Xmn96m", "-XX:ParallelGCThreads=1")


@dataclass(frozen=True)
class Collector:
    name: str
    flags: tuple[str, ...]
    model: str = "none"
    absence: str = ""  # why this JDK cannot run it
    has_load_barrier: bool = False
    # Whether the driver must put each object in its workload's generation.
    tests_generations: bool = True


EPSILON = Collector("epsilon", ("-XX:+UseEpsilonGC",), tests_generations=False)
COLLECTOR_NAMES = ("parallel", "parallel-cond", "g1", "zgc", "shenandoah", "shenandoah-gen")


def too_old(what: str, first_version: int, version: int) -> str:
    return f"{what} needs JDK {first_version}; this is JDK {version}" * (version < first_version)


def shenandoah_collectors(version: int) -> list[Collector]:
    # The model has no narrow form. The rest keep the heuristics from starting a cycle.
    flags = ["-XX:+UseShenandoahGC", "-XX:-UseCompressedOops", "-XX:ShenandoahLearningSteps=0"]
    flags += ["-XX:ShenandoahGuaranteedGCInterval=0", "-XX:ShenandoahAllocSpikeFactor=0"]
    modes = {
        "shenandoah": ("satb", ""),
        "shenandoah-gen": (
            "generational",
            too_old("generational Shenandoah", FIRST_WITH_GENERATIONAL_SHENANDOAH, version),
        ),
    }
    return [
        Collector(
            name,
            (*flags, f"-XX:ShenandoahGCMode={mode}"),
            name,
            absence,
            has_load_barrier=True,
            tests_generations=False,
        )
        for name, (mode, absence) in modes.items()
    ]


def collectors_of(version: int, region_bytes: int) -> list[Collector]:
    # A young collection before the full one would copy the objects in another order.
    parallel = ["-XX:+UseParallelGC", *GENERATIONAL_FLAGS]
    parallel += ["-XX:-ScavengeBeforeFullGC"] * (version < 23)
    # With no refinement, a dirty card stays dirty, as it does within one of the model's epochs.
    unrefined = ["-XX:-G1UseConcRefinement"]
    if version < 20:
        unrefined = ["-XX:G1ConcRefinementThreads=0", "-XX:-G1UseAdaptiveConcRefinement"]
        unrefined += [
            f"-XX:G1ConcRefinement{zone}Zone=100000" for zone in ("Green", "Yellow", "Red")
        ]
    g1 = ("-XX:+UseG1GC", f"-XX:G1HeapRegionSize={region_bytes}", *GENERATIONAL_FLAGS, *unrefined)
    zgc = ["-XX:+UseZGC", "-XX:+ZCollectionIntervalOnly", *["-XX:+ZGenerational"] * (version < 23)]
    zgc_absence = too_old("generational ZGC", FIRST_WITH_GENERATIONAL_ZGC, version)
    return [
        Collector("parallel", (*parallel, "-XX:-UseCondCardMark"), "card"),
        Collector("parallel-cond", (*parallel, "-XX:+UseCondCardMark"), "card-cond"),
        Collector("g1", g1, "g1" if version < FIRST_WITH_JEP_522 else "g1-jep522"),
        Collector("zgc", tuple(zgc), "zgc-full", zgc_absence, has_load_barrier=True),
        *shenandoah_collectors(version),
    ]


def environment() -> dict[str, str]:
    return {key: value for key, value in os.environ.items() if key not in HIDDEN_OPTIONS}


def complaint(errors: str) -> str:
    lines = [line.strip() for line in errors.splitlines()]
    lines = [
        line for line in lines if line and not re.match(r"(?i).*warning|at |Error: [AC]", line)
    ]
    return "; ".join(lines[:2])[:300]


def find_java(chosen: str | None, place: str) -> str:
    """Takes the launcher or its JDK's folder."""
    if chosen is None:
        home = os.environ.get("JAVA_HOME")
        if found := (home and shutil.which(f"{home}/bin/java")) or shutil.which("java"):
            return found
        raise Failure(f"'jvm' needs a JDK, and there is none in JAVA_HOME or PATH; {REMEDY}")
    if found := shutil.which(f"{chosen}/bin/java" if Path(chosen).is_dir() else chosen):
        return found
    raise Refusal(f"{place}: '{chosen}' is neither a program nor a folder with bin/java")


class Jdk:
    def __init__(self, chosen: str | None, place: str = "--java") -> None:
        # The driver runs in another folder.
        self.java = os.path.abspath(find_java(chosen, place))
        done = self._run("-XshowSettings:properties", "-version")
        properties = dict(re.findall(r"^ +(\S+) = (.*)$", done.stderr, re.MULTILINE))
        name = properties.get("java.vm.name", "")
        if not re.search("(OpenJDK|HotSpot).* 64-Bit Server VM", name):
            raise Refusal(f"'{self.java}' is not a 64-bit HotSpot with C2; {REMEDY}")
        self.release = properties["java.runtime.version"]
        self.version = int(properties["java.specification.version"].removeprefix("1."))
        if self.version < OLDEST_VERSION:
            raise Refusal(
                f"'{self.java}' is JDK {self.version}; 'jvm' needs {OLDEST_VERSION} or later"
            )
        self.aligns_loops = self._run(*SHARED_FLAGS, *ALIGNING_FLAGS, "-version").returncode == 0
        self.flags = (*SHARED_FLAGS, *ALIGNING_FLAGS * self.aligns_loops)

    def run_as_user(self, *arguments: str) -> "subprocess.CompletedProcess[str]":
        """With any options that the environment holds."""
        return self._run(*arguments, is_users=True)

    def _run(self, *arguments: str, is_users: bool = False) -> "subprocess.CompletedProcess[str]":
        try:
            return subprocess.run(
                [self.java, *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                env=None if is_users else environment(),
                timeout=LIMIT_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise Failure(f"cannot run '{self.java}': {error}") from error

    def compile_driver(self, folder: Path) -> None:
        sources = map(str, sorted(SOURCES.glob("*.java")))
        compiler = ("-XX:TieredStopAtLevel=1", "-m", "jdk.compiler/com.sun.tools.javac.Main")
        done = self._run(*compiler, UNSAFE_FLAG, "-d", str(folder), *sources)
        if done.returncode != 0:
            said = complaint(done.stderr + done.stdout)
            raise Failure(f"'{self.java}' cannot compile Java ({said}); {REMEDY}")

    def pointer_width(self, flags: Sequence[str]) -> str:
        """As --oops names it. Refuses flags with which the JVM does not start."""
        done = self._run(*self.flags, *flags, "-XX:+PrintFlagsFinal", "-version")
        if done.returncode != 0:
            raise Refusal(f"this JVM does not start with {flags[0]}: {complaint(done.stderr)}")
        return "narrow" if re.search(r" UseCompressedOops += true", done.stderr) else "wide"
