"""Compiling a plug-in as the manual says to."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
YOUNG_CARD = (ROOT / "examples/young_card.c").read_text()
GO_HYBRID = (ROOT / "examples/go_hybrid.c").read_text()


def edited(source, *replacements):
    for old, new in replacements:
        assert old in source, old
        source = source.replace(old, new)
    return source


def try_compiling(barrierbench, path, source, flags=""):
    """Against the build tree of the binary, with the compiler that built it."""
    path.with_suffix(".c").write_text(source)
    compiler = "clang" if "clang" in barrierbench.run("--version").stdout else "gcc"
    line = f'{compiler} -shared "$1" -o "$2" {flags} $(pkg-config --cflags --libs barrierbench)'
    return subprocess.run(
        ["sh", "-c", line, "sh", path.with_suffix(".c"), path],
        env={**os.environ, "PKG_CONFIG_PATH": str(Path(barrierbench.path).parent)},
        capture_output=True,
        text=True,
    )


def compiled(barrierbench, path, source, flags=""):
    done = try_compiling(barrierbench, path, source, flags)
    assert done.returncode == 0, done.stderr
    return path
