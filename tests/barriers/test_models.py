"""Spin searches every state of each protocol, and must find the bug when a safeguard is removed."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

CARD_FORMS = ("", "CONDITIONAL", "SWAPPING")

SOUND = [
    "queue_set THREADS=2 CALLS=4",
    "queue_set THREADS=3 CALLS=2",
    "card_fence",
    "card_fence REORDER_STORES",
    *(f"card_handshake REORDER_STORES {form}" for form in CARD_FORMS),
]

# None needs REORDER_STORES: each fails on x86-64 too.
BROKEN = [
    "queue_set THREADS=2 CALLS=4 NO_GRACE_PERIOD",
    "queue_set THREADS=2 CALLS=4 UNGUARDED_POP",
    "queue_set THREADS=2 CALLS=4 UNGUARDED_RELEASE",
    "queue_set THREADS=2 CALLS=4 REPUBLISH",
    "card_fence NO_MUTATOR_FENCE",
    "card_fence NO_REFINER_FENCE",
    *(f"card_handshake NO_HANDSHAKE {form}" for form in CARD_FORMS),
]


def search(folder, line):
    def run(*command):
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    model, *definitions = line.split()
    for file in Path(__file__).parent.glob("*.pml"):
        shutil.copy(file, folder)
    run("spin", *(f"-D{each}" for each in definitions), "-a", f"{model}.pml")
    run("gcc", "-O1", "-w", "-DSAFETY", "-DMEMLIM=2048", "-o", "pan", "pan.c")
    return run("./pan", "-n", "-w22")


@pytest.mark.parametrize("line", SOUND)
def test_the_protocol_holds(tmp_path, line):
    report = search(tmp_path, line)
    assert "errors: 0" in report, report
    assert not re.search("not completed|too small|MEMLIM", report), report


@pytest.mark.parametrize("line", BROKEN)
def test_the_bug_is_found(tmp_path, line):
    report = search(tmp_path, line)
    assert re.search(r"assertion violated .*(place|found|remembered)", report), report
