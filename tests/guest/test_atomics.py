"""Outside the kernels, an AArch64 atomic operation is a call that uses LSE if the CPU has it."""

import re

import pytest
from disassembly import objdump, timed_kernels
from emulator import BINARY

CHOOSING_CALL = re.compile(r"__aarch64_(cas|swp|ld[a-z]+)\d")
EXCLUSIVE_STORE = re.compile(r"\tstl?xr[bh]?\t")


@pytest.mark.parametrize("library", ["queues", "barriers"])
def test_files_without_kernels_choose_lse_at_run_time(library):
    listing = objdump("--disassemble", "--reloc", BINARY.with_name(f"libbarrierbench_{library}.a"))
    parts = re.split(r"^(\S+\.o): +file format.*", listing, flags=re.MULTILINE)[1:]
    files = [pair for pair in zip(parts[::2], parts[1::2]) if ".text.kernels" not in pair[1]]
    assert [name for name, code in files if EXCLUSIVE_STORE.search(code)] == []
    assert any(CHOOSING_CALL.search(code) for _, code in files)


def test_no_kernel_makes_a_call_for_an_atomic_operation():
    kernels = timed_kernels(str(BINARY))
    assert kernels
    for symbol, kernel in kernels.items():
        assert not any(map(CHOOSING_CALL.search, kernel.code.values())), symbol
