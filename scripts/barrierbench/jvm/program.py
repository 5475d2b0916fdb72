"""A user's java command, and the flags that leave its collectors little but their barriers to
differ in."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from barrierbench.errors import Refusal
from barrierbench.jvm.jdk import FIRST_WITH_JEP_522, Jdk, complaint

DEFAULT_HEAP_BYTES = 1 << 30
YOUNG_SHARE = 1 / 4
BASELINE = "parallel"
COLLECTOR_FLAGS = {
    "parallel": ("-XX:+UseParallelGC", "-XX:-UseCondCardMark"),
    "parallel-cond": ("-XX:+UseParallelGC", "-XX:+UseCondCardMark"),
    "g1": ("-XX:+UseG1GC",),
}
COLLECTOR_CHOICE = re.compile(r"Use(Serial|Parallel|G1|Z|Shenandoah|Epsilon)GC|UseCondCardMark")
# G1 turns these on and Parallel does not, and they change how C2 compiles every counted loop.
LOOP_FLAGS = {
    "UseCountedLoopSafepoints": "-XX:+UseCountedLoopSafepoints",
    "LoopStripMiningIter": "-XX:LoopStripMiningIter=1000",
}
GIVEN_FLAG = re.compile(
    r"^ *\S+ +(\w+) += (\S*) .*\{(?:command line|environment|config file)[^{]*\}$", re.MULTILINE
)


@dataclass(frozen=True)
class Program:
    java: str
    arguments: list[str]
    added_flags: list[str]  # for every collector, and for the recording
    warm_up_class: str
    jdk_release: str
    jdk_version: int
    heap_bytes: int

    def command(self, collector: str, *flags: str) -> list[str]:
        return [self.java, *flags, *COLLECTOR_FLAGS[collector], *self.added_flags, *self.arguments]

    def models(self) -> dict[str, str]:
        """Our barrier for each collector."""
        g1 = "g1" if self.jdk_version < FIRST_WITH_JEP_522 else "g1-jep522"
        return {"parallel": "card", "parallel-cond": "card-cond", "g1": g1}


def heap_and_flags(listing: str) -> tuple[int, list[str]]:
    """From -XX:+PrintFlagsFinal, which says which flags the user gave, wherever they gave them."""
    given = dict(GIVEN_FLAG.findall(listing))
    if chosen := next(filter(COLLECTOR_CHOICE.fullmatch, given), None):
        raise Refusal(f"'jvm' runs the program under each collector in turn; leave out {chosen}")
    sizes = {name: int(size) for name, size in re.findall(r" (\w+Size) += (\d+) ", listing)}
    flags = []
    if given.keys() & {"MaxHeapSize", "MaxRAM", "MaxRAMPercentage"}:
        heap_bytes = sizes["MaxHeapSize"]
    else:
        least = (sizes[name] * 2 for name in given.keys() & {"NewSize", "MaxNewSize"})
        initial = sizes["InitialHeapSize"] * ("InitialHeapSize" in given)
        heap_bytes = max(DEFAULT_HEAP_BYTES, initial, *least)
        flags.append(f"-Xmx{heap_bytes >> 10}k")
    if "InitialHeapSize" not in given:
        flags.append(f"-Xms{heap_bytes >> 10}k")
    if not given.keys() & {"NewSize", "MaxNewSize", "NewRatio"}:
        flags.append(f"-Xmn{int(heap_bytes * YOUNG_SHARE) >> 10}k")
    if "AlwaysPreTouch" not in given:
        flags.append("-XX:+AlwaysPreTouch")
    if not given.keys() & LOOP_FLAGS.keys():
        flags += LOOP_FLAGS.values()
    # Up to JDK 22, Parallel's System.gc() would first copy the young objects into another order.
    if " ScavengeBeforeFullGC " in listing and "ScavengeBeforeFullGC" not in given:
        flags.append("-XX:-ScavengeBeforeFullGC")
    return heap_bytes, flags


def program_of(command: Sequence[str], warm_up_class: str) -> Program:
    if not command or Path(command[0]).name != "java":
        raise Refusal("after -- comes java itself, as in 'barrierbench jvm -- java -jar app.jar'")
    if not re.fullmatch(r"(?!\d)[\w$][\w$.]*|", warm_up_class):
        raise Refusal(
            f"--warm-up: '{warm_up_class:.80}' is not a class's name; a time would not do, "
            "since each collector would be at another place in the program"
        )
    java, *arguments = command
    jdk = Jdk(java, "after --")
    done = jdk.run_as_user("-XX:+PrintFlagsFinal", "--dry-run", *arguments)
    if done.returncode != 0:
        said = complaint(done.stderr) or f"status {done.returncode}"
        raise Refusal(f"java does not start with these arguments: {said}")
    heap_bytes, flags = heap_and_flags(done.stdout + done.stderr)
    return Program(jdk.java, arguments, flags, warm_up_class, jdk.release, jdk.version, heap_bytes)
