"""A margin or a limit, in whichever unit the user thinks in."""

import argparse
import re
from typing import NamedTuple

from barrierbench.units import NUMBER


class Scale(NamedTuple):
    """Of one case under A."""

    cycle_ns: float
    operation_cycles: float


class Amount(NamedTuple):
    number: float
    unit: str

    def cycles(self, scale: Scale) -> float:
        per_unit = {"cycles": 1, "ns": 1 / scale.cycle_ns, "%": scale.operation_cycles / 100}
        return self.number * per_unit[self.unit]

    def __str__(self) -> str:
        unit = {"cycles": " cycle" + "s" * (not 0 < self.number <= 1), "ns": " ns", "%": "%"}[
            self.unit
        ]
        return f"{self.number:g}{unit}"


def amount(text: str) -> Amount:
    if match := re.fullmatch(NUMBER + " *(cycles?|ns|%)", text.strip().lower()):
        return Amount(float(match[1]), "cycles" if match[2] == "cycle" else match[2])
    raise argparse.ArgumentTypeError(f"'{text:.80}' is not like 0.1cycles, 0.05ns or 2%")
