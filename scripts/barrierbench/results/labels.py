"""Short names for systems, cases and figures."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from barrierbench.binary import OPTION_PREFIX, SOURCE_OPTIONS
from barrierbench.results.reader import System, Value
from barrierbench.results.summary import Estimate
from barrierbench.units import counted, size_text

NAME_LIMIT = 4
NO_FIGURE = "no figure"
NOISY_MARK = "~"
VARIANT_MARK = "[variant]"
VARIANTS_HEADING = "-- experimental variants, with caveats below --"


def listed(names: Sequence[str]) -> str:
    if len(names) > NAME_LIMIT:
        names = [*names[: NAME_LIMIT - 1], f"{len(names) - NAME_LIMIT + 1} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def spoken(label: str) -> str:
    """A form's commas would run into those of a list."""
    barrier, _, options = label.partition(", ")
    return f"{barrier} ({options})" if options else barrier


def system_labels(systems: Collection[System]) -> dict[System, str]:
    """The machine's name, and as much more as it takes to tell the systems apart."""
    parts = {
        system: [system.machine or system.host or "unnamed", system.build] for system in systems
    }
    for field in ("cpu_model", "compiler", "build_flags", "version", "host", "machine"):
        alike = defaultdict(list)
        for system, words in parts.items():
            alike[tuple(words)].append(system)
        for group in alike.values():
            if len({getattr(system, field) for system in group}) > 1:
                for system in group:
                    parts[system].append(getattr(system, field))
    details = {system: ", ".join(filter(None, words[1:])) for system, words in parts.items()}
    return {
        system: f"{parts[system][0]} ({detail})" if detail else parts[system][0]
        for system, detail in details.items()
    }


def value_text(option: str, value: Value) -> str:
    if isinstance(value, int) and option in ("working-set", "region-size", "card-size", "epoch"):
        is_ragged = value > 4 << 20 and value % (1 << 20) != 0
        return f"{value / (1 << 20):.4g}M" if is_ragged else size_text(value)
    return str(value)


def option_text(option: str) -> str:
    # Beside a figure, "cycles" would read as its unit.
    if option == "cycles":
        return "cycle collector"
    return option.removeprefix(OPTION_PREFIX).replace("-", " ")


def axis_text(option: str, value: Value, in_full: bool = False) -> str:
    if option == "threads" and isinstance(value, int):
        return counted(value, "thread")
    if option in ("barrier", "workload", "impl", "collector") and not in_full:
        return str(value)
    unit = {"work": " ns", "store-rate": " per µs"}.get(option, "")
    return f"{option_text(option)} {value_text(option, value)}{unit}"


def axes_text(axes: Mapping[str, Value], options: Iterable[str]) -> str:
    shown = [option for option in options if option in axes]
    if axes.get("workload") in SOURCE_OPTIONS and axes["workload"] in shown:
        shown = [option for option in shown if option != "workload"]
    return ", ".join(axis_text(option, axes[option]) for option in shown)


def number_text(number: float) -> str:
    decimals = 2 if abs(number) < 10 else 1 if abs(number) < 100 else 0
    return f"{number:z,.{decimals}f}"


def estimate_text(estimate: Estimate, sign: str = "") -> str:
    """With the decimals that the interval supports."""
    if not estimate.half_width > 0:
        return f"{estimate.mean:{sign}z.2f}" + " (no interval)" * math.isnan(estimate.half_width)
    decimals = min(3, max(0, -math.floor(math.log10(estimate.half_width / 3))))
    half_width = max(estimate.half_width, 0.001)
    return f"{estimate.mean:{sign}z,.{decimals}f} ± {half_width:,.{decimals}f}"
