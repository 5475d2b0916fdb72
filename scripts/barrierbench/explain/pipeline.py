"""llvm-mca's model of the way round a loop that a case usually takes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from barrierbench.explain.callgrind import Profile
from barrierbench.explain.disassembly import BRANCH, CALL, PADDING, Code
from barrierbench.explain.flow import dominant_turn, only_turn, steps_in, wraps
from barrierbench.explain.processors import real_processor, unit_names
from barrierbench.explain.tools import Malfunction, Tools, Unavailable, complaint

# Enough that filling the pipeline is under 1% of the cycles.
ITERATIONS = 500
# A unit that is busy for this share of the cycles is what limits the loop.
SATURATED_SHARE = 0.9
ORDERING = re.compile(r"lock |xchg .*\[|mfence|dmb |cas|swp|ld(add|set|clr)|stl?xr")
DEPENDENCIES = ("Register Dependencies", "Memory Dependencies")


@dataclass(frozen=True)
class Path:
    turn: list[int]
    operations: float  # in one turn
    instruction_share: float | None  # of all that ran, with what the kernel calls


@dataclass(frozen=True)
class Model:
    path: Path
    cycles_per_operation: float
    bottleneck: str
    has_ordering: bool  # an atomic or a fence, whose wait for the store buffer is not modelled
    cpu: str  # whose model it is
    cpu_caution: str  # if that is not the processor asked for


def usual_path(code: Code, profile: Profile | None, sites: int) -> Path:
    if profile:
        turn = dominant_turn(code, profile)
        steps = sum(profile.runs[at] for at in wraps(code))
        share = sum(profile.runs[at] for at in turn) / profile.totals["Ir"]
        path = Path(turn, profile.operations / steps * steps_in(code, turn), share)
    elif sites and (only := only_turn(code)):
        path = Path(only, sites * steps_in(code, only), None)
    else:
        raise Unavailable("the loop has branches, and only the simulation shows which way they go")
    if any(CALL.match(code.texts[at]) for at in path.turn):
        raise Unavailable("the usual way round the loop has a call, which llvm-mca cannot follow")
    return path


def assembly(code: Code, turn: Sequence[int]) -> str:
    """llvm-mca runs straight through its input, so where a branch leads does not matter."""
    lines = [".intel_syntax noprefix"] * (code.architecture == "x86_64") + ["turn:"]
    for text in (code.texts[at] for at in turn):
        if BRANCH.match(text) or text.startswith("adr"):
            text = re.sub(r"[0-9a-f]+ <.*", "turn", text)
        lines.append("nop" if PADDING.match(text) else text)
    return "\n".join(lines) + "\n"


def number_after(label: str, report: str) -> float:
    if match := re.search(rf"{label}:? *\[? *([\d.]+)", report):
        return float(match[1])
    raise Malfunction(f"llvm-mca's report has no '{label}'")


def unit_loads(report: str) -> dict[str, float]:
    """The cycles for which each execution unit is busy in one turn."""
    table = re.search(r"Resource pressure per iteration:\n.*\n(.*)", report)
    if not table:
        raise Malfunction("llvm-mca's report has no resource pressure")
    loads: dict[str, float] = {}
    for name, cell in zip(unit_names(report), table[1].split()):
        loads[name] = max(loads.get(name, 0), 0 if cell == "-" else float(cell))
    return loads


def bottleneck_of(report: str) -> str:
    cycles = number_after("Total Cycles", report)
    width = number_after("Dispatch Width", report)
    shares = {name: load * ITERATIONS / cycles for name, load in unit_loads(report).items()}
    shares[f"dispatch of {width:.0f} a cycle"] = number_after("Total uOps", report) / width / cycles
    busiest = max(shares.values())
    units = " and ".join(name for name, share in shares.items() if share > busiest - 0.02)
    if busiest >= SATURATED_SHARE:
        return f"{units}, {busiest:.0%} busy"
    waits = [(number_after(name, report), name) for name in DEPENDENCIES if name in report]
    percent, cause = max(waits, default=(0, ""))
    if percent > 100 * busiest:
        return f"{cause.lower()}, in {percent:.0f}% of cycles"
    return f"no single limit; the busiest is {units}, at {busiest:.0%}"


def modelled_cpu(tools: Tools, chosen: str) -> str:
    if chosen:
        return chosen
    host = re.search(r"Host CPU: (\S+)", tools.output("llvm-mca", "--version"))
    if not host or host[1] in ("(unknown)", "generic", "x86-64"):
        raise Unavailable("this llvm-mca does not know the processor; name one with --model-cpu")
    return host[1]


def run_model(tools: Tools, cpu: str, code: Code, path: Path) -> Model:
    options = [f"-mtriple={code.architecture}-linux-gnu", f"-mcpu={cpu}"]
    options += [f"-iterations={ITERATIONS}", "-bottleneck-analysis", "-instruction-info=false"]
    done = tools.run([tools.path("llvm-mca"), *options], assembly(code, path.turn))
    # It drops a line that it cannot read, or a processor that it does not know, and carries on.
    if done.returncode != 0 or re.search("error:|not a recognized", done.stderr):
        raise Malfunction(f"llvm-mca failed: {complaint(done)}")
    return Model(
        path,
        number_after("Total Cycles", done.stdout) / ITERATIONS / path.operations,
        bottleneck_of(done.stdout),
        any(ORDERING.match(code.texts[at]) for at in path.turn),
        *real_processor(cpu, done.stdout),
    )
