"""The ways in which a command ends."""

import difflib
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

EXIT_OK = 0
EXIT_FAILED = 1
EXIT_USAGE = 2
EXIT_INTERRUPTED = 130


class Failure(Exception):
    """Ends the command with one line of explanation."""

    status = EXIT_FAILED


class Refusal(Failure):
    """A wrong call, config or input."""

    status = EXIT_USAGE


@contextmanager
def blaming(place: object) -> Iterator[None]:
    """Puts the file, table or key at the front of any refusal."""
    try:
        yield
    except Refusal as error:
        raise Refusal(f"{place}: {error}") from error


def say(message: str) -> None:
    print(f"barrierbench: {message}", file=sys.stderr, flush=True)


def did_you_mean(typed: str, valid: Iterable[str]) -> str:
    return f"did you mean '{difflib.get_close_matches(typed[:80], list(valid), 1, 0)[0]}'?"
