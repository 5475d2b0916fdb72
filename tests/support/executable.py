"""Running a barrierbench executable."""

import csv
import io
import subprocess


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
