"""Boots an arm64 Linux under QEMU, runs shell jobs in it, and brings back their output."""

import base64
import csv
import io
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

from disassembly import objdump

BINARY = Path(os.environ["BARRIERBENCH"])
SYSTEM = Path(os.environ["GUEST_SYSTEM"])
SYSROOT = Path(os.environ["GUEST_SYSROOT"])


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str

    @property
    def rows(self):
        assert self.status == 0, self.stderr
        return list(csv.DictReader(io.StringIO(self.stdout), strict=True))

    @property
    def row(self):
        (only,) = self.rows
        return only

    @property
    def findings(self):
        """What doctor reported, by key."""
        return {row["key"]: row["value"] for row in self.rows}


def copy_libraries(program, folder):
    for name in re.findall(r"NEEDED +(\S+)", objdump("--private-headers", program)):
        if not (folder / name).exists():
            shutil.copy(next(SYSROOT.glob(f"**/aarch64-linux-gnu/{name}")), folder / name)
            copy_libraries(folder / name, folder)


def pack(root, jobs):
    for folder in "bin lib etc proc sys dev tmp jobs results".split():
        (root / folder).mkdir(parents=True)
    shutil.copy(Path(__file__).with_name("guest_init"), root / "init")
    for program in (
        next(SYSTEM.glob("**/bin/busybox")),
        BINARY,
        BINARY.parent / "tests/deny_calls",
    ):
        shutil.copy(program, root / "bin")
    copy_libraries(BINARY, root / "lib")
    for index, script in enumerate(jobs.values()):
        (root / f"jobs/{index:03}").write_text(script)
    subprocess.run(["chmod", "-R", "a+rX", root], check=True)
    archive = "find . | cpio --quiet -o -H newc -R 0:0 > ../initrd"
    subprocess.run(archive, shell=True, cwd=root, check=True)
    return root.with_name("initrd")


def boot(machine, jobs):
    """Runs the jobs in order, as root. Returns an Outcome under each job's key."""
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [
                *"qemu-system-aarch64 -M virt -accel tcg -nic none -no-reboot".split(),
                *"-display none -monitor none -serial stdio".split(),
                *machine.split(),
                *("-kernel", next(SYSTEM.glob("boot/vmlinuz-*"))),
                *("-initrd", pack(Path(folder) / "root", jobs)),
                *("-append", "console=ttyAMA0 loglevel=1 panic=-1 cryptomgr.notests"),
            ],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=900,
        )
    results = re.search(r"BEGIN_RESULTS(.*)END_RESULTS", done.stdout, re.DOTALL)
    assert results, done.stdout + done.stderr
    with tarfile.open(fileobj=io.BytesIO(base64.b64decode(results[1]))) as archive:

        def read(index, part):
            return archive.extractfile(f"./{index:03}.{part}").read().decode()

        return {
            key: Outcome(int(read(index, "status")), read(index, "stdout"), read(index, "stderr"))
            for index, key in enumerate(jobs)
        }
