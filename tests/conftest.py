import csv
import io
import os
import subprocess

import pytest


class Binary:
    def __init__(self, path):
        self.path = path

    def run(self, *arguments, **options):
        options.setdefault("timeout", 300)
        command = [self.path, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, **options)

    def table(self, *arguments, **options):
        """The rows that a successful call writes with --csv -."""
        done = self.run(*arguments, "--csv", "-", **options)
        assert done.returncode == 0, done.stderr
        return list(csv.DictReader(io.StringIO(done.stdout), strict=True))

    def rows(self, line, **options):
        """Measures for the shortest time: enough for everything but the timings."""
        return self.table(*line.split(), "--time", "1ms", **options)

    def names(self, kind):
        return [row["name"] for row in self.table("list") if row["kind"] == kind]


@pytest.fixture(scope="session")
def barrierbench():
    return Binary(os.environ["BARRIERBENCH"])


@pytest.fixture
def two_cpus():
    """An option that gives two threads somewhere to run, even on a machine with one CPU."""
    allowed = sorted(os.sched_getaffinity(0))
    return f"--cpus {allowed[0]},{allowed[-1]}"
