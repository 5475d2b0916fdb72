"""Outside the kernels, an AArch64 atomic operation is a call that uses LSE if the CPU has it."""

import re
from pathlib import Path

import pytest
from disassembly import objdump, timed_kernels
from emulator import BINARY

pytestmark = pytest.mark.suite("guest")

CHOOSING_CALL = re.compile(r"__aarch64_(cas|swp|ld[a-z]+)\d")
EXCLUSIVE_STORE = re.compile(r"\tstl?xr[bh]?\t")


@pytest.mark.parametrize("library", ["queues", "runtime", "barriers"])
def test_files_without_kernels_choose_lse_at_run_time(library):
    listing = objdump("--disassemble", "--reloc", BINARY.with_name(f"libbarrierbench_{library}.a"))
    parts = re.split(r"^(\S+\.o): +file format.*", listing, flags=re.MULTILINE)[1:]
    files = [pair for pair in zip(parts[::2], parts[1::2]) if ".text.kernels" not in pair[1]]
    assert [name for name, code in files if EXCLUSIVE_STORE.search(code)] == []
    assert any(CHOOSING_CALL.search(code) for _, code in files)


def test_slow_paths_beside_kernels_choose_lse_at_run_time():
    sources = Path(__file__).parents[2].glob("barriers/**/*.[ch]")
    slow_paths = {
        name
        for each in sources
        for name in re.findall(r"BB_SLOW_PATH .*?(\w+)\(", each.read_text())
    }
    listing = objdump("--disassemble", BINARY)
    functions = re.findall(r"^\w+ <(\w+)[\w.]*>:\n((?:.+\n)+)", listing, re.MULTILINE)
    slow = [(name, code) for name, code in functions if name in slow_paths]
    assert [name for name, code in slow if EXCLUSIVE_STORE.search(code)] == []
    assert any(CHOOSING_CALL.search(code) for _, code in slow)


def test_no_kernel_makes_a_call_for_an_atomic_operation():
    kernels = timed_kernels(str(BINARY))
    assert kernels
    for symbol, kernel in kernels.items():
        assert not any(map(CHOOSING_CALL.search, kernel.code.values())), symbol
