"""Plants each fault of mutants.toml in a copy of a built-in barrier, and verifies that."""

import os
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
from plug_in_builds import ROOT

pytestmark = pytest.mark.suite("faults")

TABLE = tomllib.loads(Path(__file__).with_name("mutants.toml").read_text())
MUTANTS = {name: mutant for kind in TABLE["mutants"].values() for name, mutant in kind.items()}


def build(barrierbench, folder, barrier, file, text, replacement):
    """A plug-in's own definitions hide the executable's, so a collector half can be mutated too."""
    shutil.copytree(ROOT / "barriers", folder / "barriers")
    pattern = r"[\s\\]+".join(map(re.escape, text.split()))
    mutated, count = re.subn(pattern, lambda _: replacement, (ROOT / file).read_text())
    assert count == 1, f"{file} has the text {count} times"
    (folder / file).write_text(mutated)
    sources = [folder / name for name in TABLE["sources"][barrier].split()]
    main = sources[0]
    main.write_text(main.read_text().replace('.name = "', '.name = "mutant-'))
    sources += [folder / file] if file.endswith(".c") else []
    line = (
        'cc -shared -w -I. -DBB_SHARE_ALL_KERNELS "$@" $(pkg-config --cflags --libs barrierbench)'
    )
    subprocess.run(
        ["sh", "-c", line, "sh", *sorted(set(sources)), "-o", "mutant.so"],
        env={**os.environ, "PKG_CONFIG_PATH": str(Path(barrierbench.path).parent)},
        cwd=folder,
        check=True,
    )
    return folder / "mutant.so"


@pytest.mark.parametrize("name", MUTANTS)
def test_it_is_caught_unless_its_survival_is_explained(barrierbench, tmp_path, name):
    path = build(barrierbench, tmp_path, *MUTANTS[name])
    done = barrierbench.run("verify", "--load", path, "--barrier", f"mutant-{MUTANTS[name][0]}")
    print(done.stdout)
    expected = (0, "ok") if name in TABLE["survivors"] else (1, "FAILED")
    assert (done.returncode, done.stdout.partition(" ")[0]) == expected, done.stderr
    assert "may take several tries" not in " ".join(done.stdout.split()), "it was caught by luck"
    assert not ("these steps" in done.stdout and "heap offset" in done.stdout), "steps use letters"


def test_the_manual_gives_the_score():
    assert set(TABLE["survivors"]) <= set(MUTANTS)
    caught = len(MUTANTS) - len(TABLE["survivors"])
    manual = " ".join((ROOT / "docs/verify.md").read_text().split())
    assert f"{caught} of {len(MUTANTS)}" in manual
    assert all(f"`{name}`" in manual for name in TABLE["survivors"])
