import os
import signal

import pytest
from executable import Binary


def pytest_configure():
    # A background job ignores Ctrl-C, and so would the commands that the tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--suite", help="run only the tests that name this suite, or if empty, none")


def pytest_collection_modifyitems(config, items):
    def suite_of(item):
        marker = item.get_closest_marker("suite")
        return marker.args[0] if marker else ""

    if config.option.suite is not None:
        items[:] = [item for item in items if suite_of(item) == config.option.suite]


@pytest.fixture(scope="session")
def barrierbench():
    return Binary(os.environ["BARRIERBENCH"])


@pytest.fixture
def two_cpus():
    """An option that gives two threads somewhere to run, even on a machine with one CPU."""
    allowed = sorted(os.sched_getaffinity(0))
    return f"--cpus {allowed[0]},{allowed[-1]}"
