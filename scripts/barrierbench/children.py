"""What a child process sets for itself, between fork and exec."""

import ctypes
import signal

PR_SET_PDEATHSIG = 1
PR_SET_THP_DISABLE = 41
LIBC = ctypes.CDLL(None)


def die_with_parent(number: int = signal.SIGKILL) -> None:
    """An orphan would go on loading the machine under the next measurement."""
    LIBC.prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(number))


def refuse_huge_pages() -> None:
    LIBC.prctl(PR_SET_THP_DISABLE, *map(ctypes.c_ulong, (1, 0, 0, 0)))
