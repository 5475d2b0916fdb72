"""BARRIERBENCH_PAD_BRANCHES keeps every branch of a kernel clear of Skylake's JCC erratum."""

import platform
import re
import subprocess

import pytest
from plug_in_builds import ROOT, YOUNG_CARD, compiled

pytestmark = pytest.mark.suite("exhaustive")

BLOCK_BYTES = 32
LINE = re.compile(r"^ *([0-9a-f]+):\t([0-9a-f ]+)\t(.*)$", re.MULTILINE)
# Pairs that the core treats as one jump. Skylake fuses more, but surely these.
FUSED = re.compile(r"(cmp|test) +\w+,\w+; j(n?e|ae?|be?) ")


def afflicted_branches(path, kernel):
    """Those that cross the end of a block, or end on it."""
    call = ["objdump", "-dw", "-Mintel", f"--disassemble=bb_kernel_{kernel}", path]
    lines = LINE.findall(subprocess.check_output(call, text=True))
    assert sum(text.startswith("j") for *_, text in lines) > 8
    found = []
    for (earlier, _, before), (address, code, text) in zip(lines, lines[1:]):
        start = int(earlier if FUSED.match(f"{before}; {text}") else address, 16)
        end = int(address, 16) + len(code.split())
        if re.match("j|call|ret", text) and start // BLOCK_BYTES != end // BLOCK_BYTES:
            found.append(f"{address}: {text}")
    return found


def check_built_in_barrier(folder):
    subprocess.run(["make", "-C", folder, "barriers/logging/boundary.o"], check=True)
    (padded,) = folder.glob("CMakeFiles/barrierbench_barriers.dir/**/boundary.c.o")
    for loop in "field", "array", "replay":
        assert afflicted_branches(padded, f"boundary_{loop}_asm") == []


def check_plug_in(barrierbench, folder):
    """Padding moves the shifts that another size of card patches."""
    call = ["pkg-config", "--cflags", folder / "barrierbench.pc"]
    flags = [each for each in subprocess.check_output(call, text=True).split() if "-malign" in each]
    flags.append("-DBB_SHARE_RARE_LOOPS")
    path = compiled(barrierbench, folder / "padded.so", YOUNG_CARD, " ".join(flags))
    assert afflicted_branches(path, "young_card_field_c") == []
    done = barrierbench.run("verify", "--load", path, "--card-size=128", "--time=0.05s")
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_option_pads_kernels_on_x86_64_and_is_refused_elsewhere(barrierbench, tmp_path):
    compiler = "clang" if "clang" in barrierbench.run("--version").stdout else "gcc"
    call = ["cmake", "-S", ROOT, "-B", tmp_path, "-GUnix Makefiles"]
    call += [f"-DCMAKE_C_COMPILER={compiler}", "-DBARRIERBENCH_PAD_BRANCHES=ON"]
    call += ["-DBARRIERBENCH_ALL_KERNELS=ON"]
    done = subprocess.run(call, capture_output=True, text=True)
    if platform.machine() != "x86_64":
        assert done.returncode != 0 and "needs x86-64" in done.stderr
        return
    assert done.returncode == 0, done.stderr
    check_built_in_barrier(tmp_path)
    check_plug_in(barrierbench, tmp_path)


def test_doctor_says_whether_the_machine_code_is_padded(barrierbench):
    said = {row["key"]: row["value"] for row in barrierbench.table("doctor", "--time=1ms")}
    is_x86 = platform.machine() == "x86_64"
    is_padded = is_x86 and not afflicted_branches(barrierbench.path, "g1_field_asm")
    assert said["branch_padding"] == ("on" if is_padded else "off")
