"""Each folder includes only the layers below it."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LAYERS = ["include", "support", "queues", "runtime", "kernels", "barriers", "harness"]
# These are compiled into plug-ins, so they may use nothing that is not installed.
PUBLIC = {"include", "kernels", "barriers"}
# The one header that a barrier includes gathers the others, as do the paths of release 0.1.0.
GATHERERS = ("include/barrierbench.h", "include/0.1/")
INCLUDE = re.compile(r'^#include (?:"(.+)"|<(barrierbench.*)>|BB_ARCH_FILE\((.+)\))', re.MULTILINE)


def faults(path, text):
    layer = path.split("/")[0]
    for match in INCLUDE.finditer(text):
        name = "".join(part or "" for part in match.groups())
        used = "include" if name.startswith("barrierbench") else name.split("/")[0]
        used = "barriers" if name == "barrierbench.h" else used
        is_above = used not in LAYERS[: LAYERS.index(layer) + 1] and not path.startswith(GATHERERS)
        if is_above or (layer in PUBLIC and used not in PUBLIC):
            yield f"{path} includes {name}"


def test_every_include_points_down():
    files = [file for layer in LAYERS for file in (ROOT / layer).rglob("*.[ch]*")]
    assert len(files) > 200
    found = [faults(str(file.relative_to(ROOT)), file.read_text()) for file in files]
    assert [fault for each in found for fault in each] == []


@pytest.mark.parametrize(
    "path, line",
    [
        ("queues/a.c", '#include "runtime/runtime.h"'),
        ("runtime/a.c", "#include <barrierbench.h>"),
        ("runtime/a.c", "#include BB_ARCH_FILE(barriers/card)"),
        ("barriers/card/a.c", '#include "runtime/runtime.h"'),
        ("kernels/a.h", '#include "support/pages.h"'),
        ("include/barrierbench/a.h", '#include "kernels/loops.h"'),
        ("include/barrierbench.h", '#include "queues/queue_set.h"'),
    ],
)
def test_a_wrong_include_is_noticed(path, line):
    assert list(faults(path, line))
