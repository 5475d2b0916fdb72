import os

import pytest
from executable import Binary


@pytest.fixture(scope="session")
def barrierbench():
    return Binary(os.environ["BARRIERBENCH"])


@pytest.fixture
def two_cpus():
    """An option that gives two threads somewhere to run, even on a machine with one CPU."""
    allowed = sorted(os.sched_getaffinity(0))
    return f"--cpus {allowed[0]},{allowed[-1]}"
