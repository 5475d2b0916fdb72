"""A JVM that runs Driver.java, which times loops on request. The protocol is big-endian binary:

    at the start, and after the request -1    a counted string for each case: its fault, if any
    request: case, nanoseconds                words, the chain's cycles, and four words a slice
"""

import os
import struct
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy

from barrierbench.children import die_with_parent, refuse_huge_pages
from barrierbench.errors import Failure
from barrierbench.jvm.jdk import EPSILON, Collector, Jdk, complaint, environment
from barrierbench.jvm.noise import Turn

REGION_BYTES = 1 << 20


class Case(NamedTuple):
    workload: str
    working_set_bytes: int
    copy_length: int  # zero for single stores

    def __str__(self) -> str:
        return self.workload + (f" of {self.copy_length}" if self.copy_length else "")


class Machine(NamedTuple):
    """One kind of JVM process."""

    collector: Collector
    oops: str

    def baseline(self) -> "Machine":
        return Machine(EPSILON, self.oops)

    def flags(self) -> list[str]:
        properties = {
            "regionBytes": REGION_BYTES,
            "regions": self.collector.name == "g1",
            "generations": self.collector.tests_generations,
            "narrow": self.oops == "narrow",
        }
        return [
            *self.collector.flags,
            f"-XX:{'+' if self.oops == 'narrow' else '-'}UseCompressedOops",
            *(f"-Ddriver.{key}={value}" for key, value in properties.items()),
        ]


@dataclass(frozen=True)
class Launcher:
    jdk: Jdk
    classes: Path
    cpu: int


class Driver:
    def __init__(
        self,
        launcher: Launcher,
        machine: Machine,
        cases: Sequence[Case],
        seed: int,
        flags: Sequence[str] = (),
    ) -> None:
        def confine() -> None:
            die_with_parent()
            os.sched_setaffinity(0, [launcher.cpu])
            # The model's pages are small, whatever the system's default.
            refuse_huge_pages()

        self._machine = machine
        self._cases = list(cases)
        self._errors = tempfile.TemporaryFile()
        command = [
            launcher.jdk.java,
            *launcher.jdk.flags,
            *machine.flags(),
            *flags,
            "-XX:+WhiteBoxAPI",
        ]
        command += ["-Xbootclasspath/a:.", "Driver", str(seed)]
        command += [":".join(map(str, case)) for case in cases]
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            cwd=launcher.classes,
            env=environment(),
            start_new_session=True,
            preexec_fn=confine,
        )

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()
        self._errors.close()

    def log(self) -> str:
        self._errors.seek(0)
        return self._errors.read().decode(errors="replace")

    def _read(self, size_bytes: int) -> bytes:
        assert self._process.stdout
        data = self._process.stdout.read(size_bytes)
        if len(data) < size_bytes:
            said = complaint(self.log()) or f"status {self._process.wait()}"
            raise Failure(f"the JVM with {self._machine.collector.name} ended early: {said}")
        return data

    def _send(self, request: bytes) -> None:
        assert self._process.stdin
        try:
            os.write(self._process.stdin.fileno(), request)
        except BrokenPipeError:
            pass  # The read that follows says why.

    def faults(self) -> dict[Case, str]:
        """Call it once before any turn."""
        texts = [self._read(int.from_bytes(self._read(2))).decode() for _ in self._cases]
        return {case: text for case, text in zip(self._cases, texts) if text}

    def take_turn(self, case: Case, seconds: float) -> Turn:
        self._send(struct.pack(">iq", self._cases.index(case), round(seconds * 1e9)))
        words, chain_cycles = struct.unpack(">ii", self._read(8))
        table = numpy.frombuffer(self._read(8 * words), ">i8").reshape(-1, 4).astype(float)
        chain_ns, probe_ns, slice_ns, operations = table.T
        return Turn.of(chain_ns / chain_cycles, probe_ns, slice_ns / operations)

    def finish(self) -> dict[Case, str]:
        self._send(struct.pack(">i", -1))
        return self.faults()
