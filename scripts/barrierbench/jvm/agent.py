"""The recorder's agent in its timing mode, in which it only watches the clock and the pauses."""

import ctypes
import mmap
import os
from functools import cache

from barrierbench.errors import Failure, Refusal

# The binary knows where the library is installed, and names it here as it hands over.
LIBRARY_VARIABLE = "BARRIERBENCH_AGENT"


class Progress(ctypes.Structure):
    """recorder/native/timing_client.c's structure. The times are valid once the JVM has ended."""

    _fields_ = [
        (name, ctypes.c_int64)
        for name in "is_warm is_pausing has_ended mutator_ns mutator_cpu_ns pause_ns".split()
    ]


@cache
def library() -> ctypes.CDLL:
    try:
        return ctypes.CDLL(os.environ[LIBRARY_VARIABLE])
    except OSError as error:
        raise Failure(f"cannot load the recorder's agent: {error}") from error


class Spool:
    """The file that one JVM's agent shares with us."""

    def __init__(self, warm_up_class: str) -> None:
        self._descriptor = os.memfd_create("spool")
        os.ftruncate(self._descriptor, library().bb_spool_size_bytes())
        self._memory = mmap.mmap(self._descriptor, 0)
        self._address = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(self._memory)))
        signature = f"L{warm_up_class.replace('.', '/')};" if warm_up_class else ""
        if library().bb_spool_ask_for_timing(self._address, os.fsencode(signature)) != 0:
            raise Refusal("--warm-up: that is too long for a class's name")

    def jvm_option(self) -> str:
        path = f"/proc/{os.getpid()}/fd/{self._descriptor}"
        return f"-agentpath:{os.environ[LIBRARY_VARIABLE]}={path}"

    def progress(self) -> Progress:
        progress = Progress()
        library().bb_spool_read_progress(self._address, ctypes.byref(progress))
        return progress

    def close(self) -> None:
        self._memory.close()
        os.close(self._descriptor)
