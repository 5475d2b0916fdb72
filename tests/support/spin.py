"""Spin searches every state of a protocol's model, and must find the bug when a safeguard is
removed. A `line` is the model's file followed by its definitions."""

import re
import shutil
import subprocess


def search(models, folder, line):
    def run(*command):
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    model, *definitions = line.split()
    for file in models.glob("*.pml"):
        shutil.copy(file, folder)
    run("spin", *(f"-D{each}" for each in definitions), "-a", f"{model}.pml")
    run("gcc", "-O1", "-w", "-DSAFETY", "-DMEMLIM=2048", "-o", "pan", "pan.c")
    return run("./pan", "-n", "-w22")


def assert_holds(models, folder, line):
    report = search(models, folder, line)
    assert "errors: 0" in report, report
    assert not re.search("not completed|too small|MEMLIM", report), report


def assert_violated(models, folder, line):
    report = search(models, folder, line)
    assert re.search(r"assertion violated .*(place|found|remembered)", report), report
