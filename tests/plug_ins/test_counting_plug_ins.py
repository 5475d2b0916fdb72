"""The barriers of docs/counting-plug-ins.md, and what it says that `verify` makes of faults."""

import re

import pytest
from plug_in_builds import ROOT, compiled, edited

pytestmark = pytest.mark.plain_build

PAGE = (ROOT / "docs/counting-plug-ins.md").read_text()
(ON_THE_PAGE,) = re.findall(r"```c\n(.*?)```", PAGE, re.S)
STICKY = (ROOT / "examples/sticky_counts.c").read_text()
LOGGED = (ROOT / "examples/logged_counts.c").read_text()


def verify(barrierbench, tmp_path, source):
    """With shared kernels, which compile quickly. The manual's test builds the real ones."""
    flags = "-Wall -Wextra -Werror -DBB_SHARE_ALL_KERNELS"
    path = compiled(barrierbench, tmp_path / "my.so", source, flags)
    return barrierbench.run("verify", "--load", path, "--time=100ms")


@pytest.mark.parametrize("source", [ON_THE_PAGE, STICKY, LOGGED], ids=["page", "sticky", "logged"])
def test_the_examples_verify(barrierbench, tmp_path, source):
    done = verify(barrierbench, tmp_path, source)
    assert done.returncode == 0 and re.search(r"^ok .* \d+\s+counts", done.stdout, re.S)


@pytest.mark.parametrize(
    "source, fault, complaint",
    [
        (STICKY, (".counts_locals = true,", ""), "but its references add up to"),
        (STICKY, (".stuck_count = STUCK,", ""), "but its references add up to"),
        (LOGGED, ("bb_reclaimer_protect_locals(logs->reclaimer);", ""), "reachable, but was freed"),
        (ON_THE_PAGE, (" | BB_BUFFERS_CANDIDATES", ""), "the collector of garbage cycles left it"),
    ],
    ids=["locals-undeclared", "sticking-undeclared", "locals-unprotected", "no-candidates"],
)
def test_a_fault_gets_the_documented_complaint(barrierbench, tmp_path, source, fault, complaint):
    done = verify(barrierbench, tmp_path, edited(source, fault))
    said = " ".join(done.stdout.split())
    assert done.returncode == 1 and complaint in said and complaint in PAGE, done.stdout
