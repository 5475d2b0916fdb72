import pytest
from sweeps import SMALL, start


@pytest.fixture
def out(tmp_path):
    return tmp_path / "my $(results) '%j'"


@pytest.fixture
def sweep(barrierbench, fleet, tmp_path, out):
    """Returns what the command said; or, with no status to expect, the running process."""
    (tmp_path / "plan.toml").write_text(SMALL)
    processes = []

    def run(*arguments, status=0):
        arguments = ("sweep", tmp_path / "plan.toml", "--out", out, *arguments)
        process = start(barrierbench, *arguments, env=fleet.environment)
        processes.append(process)
        if status is None:
            return process
        errors = process.communicate(timeout=300)[1]
        assert process.returncode == status, errors
        return errors

    yield run
    for process in processes:
        process.terminate()
        process.wait()
