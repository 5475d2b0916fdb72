"""Starting Python and importing its libraries takes longer than most of these tests. So the
commands that they are about run in this process. Other folders' tests start them from the binary.
"""

import contextlib
import io
import os
import subprocess
import warnings
from pathlib import Path
from unittest import mock

import pytest
from executable import Binary

from barrierbench import cli
from barrierbench.report import glossary


class InProcess(Binary):
    def run(self, *arguments, **options):
        if arguments[0] not in ("report", "rank", "compare", "ab"):
            return super().run(*arguments, **options)
        words = [self.path, *map(str, arguments)]
        output, errors = io.StringIO(), io.StringIO()
        with (
            contextlib.chdir(options.get("cwd", ".")),
            contextlib.redirect_stdout(output),
            contextlib.redirect_stderr(errors),
            warnings.catch_warnings(record=True) as raised,
            mock.patch.dict(os.environ),
            mock.patch.multiple(cli, gc=mock.DEFAULT, signal=mock.DEFAULT),
        ):
            warnings.simplefilter("ignore", DeprecationWarning)
            status = cli.main(words)
        assert [str(warning.message) for warning in raised] == []
        return subprocess.CompletedProcess(words, status, output.getvalue(), errors.getvalue())


@pytest.fixture(scope="module")
def barrierbench(barrierbench):
    data_folder = Path(barrierbench.path).with_name("share") / "barrierbench"
    with mock.patch.object(glossary, "DATA_FOLDER", data_folder):
        yield InProcess(barrierbench.path)
