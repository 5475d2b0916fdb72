import os
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent


class Recorder:
    def __init__(self, barrierbench, classes):
        self.barrierbench = barrierbench
        self.classes = classes

    def java(self, version, *words):
        """scripts/suites/recording.sh names each JDK's launcher."""
        return [os.environ[f"JAVA_{version}"], "-XX:+UseG1GC", "-cp", str(self.classes), *words]

    def run(self, folder, options, command, **more):
        words = ["record", "--out", "out.trace", *options.split(), "--", *command]
        more = more if "input" in more else {"stdin": subprocess.DEVNULL} | more
        return self.barrierbench.run(*words, cwd=folder, **more)

    def trace(self, folder, options, command):
        done = self.run(folder, options, command)
        assert done.returncode == 0, done.stdout + done.stderr
        return folder / "out.trace"


@pytest.fixture(scope="session")
def recorder(barrierbench, tmp_path_factory):
    classes = tmp_path_factory.mktemp("classes")
    sources = (HERE / "java").glob("*.java")
    subprocess.run(["javac", "--release", "17", "-d", classes, *sources], check=True)
    return Recorder(barrierbench, classes)
