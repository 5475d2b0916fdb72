"""What the binary's `replay` command says of a case's two kernels."""

import csv
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from barrierbench.binary import Binary, Row, last_message, parse_rows
from barrierbench.explain.tools import Malfunction

# The list of patched shifts covers every kernel of the file.
csv.field_size_limit(max(csv.field_size_limit(), 1 << 20))


@dataclass(frozen=True)
class Kernel:
    symbol: str
    file: str
    address: int  # as the file's symbols have it
    patched_shifts: tuple[tuple[int, int], ...] = ()  # an instruction's end, and its shift
    sites: int = 0  # barriers in one step of the loop; zero for an allocating workload
    operations: int = 0  # in the counted part of the replay
    calls: int = 0


class Kernels(NamedTuple):
    baseline: Kernel
    barrier: Kernel


def replay_command(
    binary: Binary, selection: Sequence[str], row: Row, name: str = "replay"
) -> list[str]:
    """`selection` is any options of `run` that select the row's case. `rerun` takes the same."""
    case = f"--replayed-case={row['name']}/threads:{row['threads']}"
    return binary.command([name, *selection, case])


def last_words(done: "subprocess.CompletedProcess[str]") -> str:
    return last_message(done.stderr.encode())[:200] or f"status {done.returncode}"


def read_kernel(row: Row) -> Kernel:
    address = int(row["address"])
    patches = (patch.split(":") for patch in row["patched_shifts"].split())
    return Kernel(
        symbol=row["kernel"],
        file=row["file"],
        address=address,
        patched_shifts=tuple((address + int(end), int(shift)) for end, shift in patches),
        sites=int(row["sites"] or 0),
        operations=int(row["operations"]),
        calls=int(row["kernel_calls"]),
    )


def read_kernels(done: "subprocess.CompletedProcess[str]", row: Row) -> Kernels:
    rows = parse_rows(done.stdout)
    if done.returncode != 0 or len(rows) != 2:
        raise Malfunction(f"the replay failed: {last_words(done)}")
    kernels = Kernels(*map(read_kernel, rows))
    # Valgrind's processor may lack a feature by which the kernel was chosen.
    if kernels.barrier.symbol != row["kernel"]:
        raise Malfunction(f"the replay chose {kernels.barrier.symbol}, not {row['kernel']}")
    return kernels
