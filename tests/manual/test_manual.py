"""The manual against the binary: its commands run, and its columns and names are the real ones."""

import fnmatch
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from plug_in_builds import ROOT, YOUNG_CARD, compiled, edited

pytestmark = pytest.mark.suite("manual")

PAGES = {
    str(path.relative_to(ROOT)): path.read_text()
    for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "reports/README.md")
}
BLOCKS = {name: re.findall(r"```sh\n(.*?)```", text, re.S) for name, text in PAGES.items()}
# These build or install the project, which the suite `package` does.
NOT_RUN = re.compile(r"^(cmake|scripts/test|scripts/reference) .*|^scripts/(test|reference)$", re.M)

# Stands in for the binary, to make each command brief. The options are still all judged.
HASTY = """#!{python}
import os, re, sys
words = sys.argv[1:]
command = words[0] if words and not words[0].startswith("-") else "run"
def unless_given(option, value):
    return [] if any(word.startswith(option) for word in words) else [option, value]
if command == "sweep":
    is_short = words[1] not in ("full", "numa", "contention", "reference")
    words += ["--time=1ms", "--repeats=1"] if is_short else []
    words[1] = f"brief/{{words[1]}}.toml" if words[1] in ("quick", "runtimes") else words[1]
    if not is_short and "--dry-run" not in words:
        words = [w for w in words if not re.match("--(slurm|nodelist|constraint|sbatch)", w)]
        words += ["--dry-run"]
elif command in ("run", "atomics", "bulk", "verify", "explain", "jvm", "tuning", "ab"):
    words += ["--time=1ms"]
    is_selected = any(re.match("--(barrier|workload|trace|mix|load)", word) for word in words)
    words += {{
        # test_summary.py makes the whole run with no selection.
        "run": [] if is_selected else ["--barrier=card"],
        "verify": [] if "--load" in words else unless_given("--barrier", "card"),
        "ab": ["--round-time=1ms"],
        "atomics": ["--benchmark_filter=private"],
        "jvm": ["--rounds=1", *unless_given("--workload", "field"), *unless_given("--gc", "g1")],
        "tuning": ["--barrier=card", "--workload=field", "--trace=javac", "--trace-time=1ms"],
    }}.get(command, [])
os.execv({program!r}, [{program!r}, *words])
"""


@pytest.fixture(scope="module")
def checkout(barrierbench, tmp_path_factory):
    """What the manual's commands expect to find around them."""
    folder = tmp_path_factory.mktemp("checkout")
    for name in (
        "bin/barrierbench",
        "build/barrierbench",
        "build-clang/barrierbench",
        "scripts/bench",
    ):
        (folder / name).parent.mkdir()
        (folder / name).write_text(HASTY.format(python=sys.executable, program=barrierbench.path))
        (folder / name).chmod(0o755)
    (folder / "build/barrierbench.pc").symlink_to(
        Path(barrierbench.path).with_name("barrierbench.pc")
    )
    (folder / "examples").symlink_to(ROOT / "examples")
    (folder / "brief").mkdir()
    (folder / "brief/quick.toml").write_text(
        edited((ROOT / "configs/quick.toml").read_text(), ('"all"', '["card", "satb"]'))
    )
    (folder / "brief/runtimes.toml").write_text(
        edited((ROOT / "configs/runtimes.toml").read_text(), (', "h2", "lru-cache"', ""))
    )
    compiled(barrierbench, folder / "my.so", YOUNG_CARD)
    return folder


@pytest.mark.parametrize("page", [name for name in PAGES if BLOCKS[name]])
def test_the_commands_run(barrierbench, checkout, tmp_path, page):
    for entry in checkout.iterdir():
        (tmp_path / entry.name).symlink_to(entry)
    script = NOT_RUN.sub("", "".join(BLOCKS[page]))
    script = re.sub(r"(objdump .*)build/barrierbench", rf"\1{barrierbench.path}", script)
    # There are no hosts here, and so brief a run leaves `compare` nothing to judge.
    script = re.sub(r" --(nodelist|constraint) \S+| --fail-above \S+", "", script)
    script = re.sub(r" --ssh \S+", " --dry-run", script)
    done = subprocess.run(
        ["bash", "-exo", "pipefail", "-c", script],
        cwd=tmp_path,
        env={**os.environ, "PATH": f"{checkout}/bin:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-2000:]
    assert "has no effect" not in done.stderr


def quoted(text):
    return set(re.findall(r"`([^`\n]+)`", text))


def documented_columns(heading):
    section = PAGES["docs/csv.md"].split(f"## `{heading} --csv`")[1].split("\n## ")[0]
    names = quoted("\n".join(re.findall(r"^\| (.*?) \|", section, re.M)))
    metrics = quoted("\n".join(re.findall(r"^\| (.*?) \|", PAGES["docs/counters.md"], re.M)))

    def meanings(name):
        word = re.search("<(.*)>", name)[1]
        if word == "metric":
            return metrics
        listed = re.search(rf"a {word} is (.*?) \|", PAGES["docs/csv.md"])
        return listed[1].replace(" or", ",").split(", ")

    return {name: {name} for name in names if "<" not in name} | {
        name: {re.sub("<.*>", each, name) for each in meanings(name)}
        for name in names
        if "<" in name
    }


@pytest.mark.parametrize(
    "command, arguments",
    [
        ("run", "--barrier card --workload field"),
        ("explain", "--barrier card --workload field"),
        ("jvm", "--gc parallel --workload field --rounds 1"),
        ("tuning", "--part placement --barrier card"),
    ],
)
def test_the_columns_are_the_documented_ones(barrierbench, command, arguments):
    written = set(barrierbench.rows(f"{command} {arguments}")[0])
    documented = documented_columns(command) | (
        documented_columns("run") if command == "explain" else {}
    )
    assert written <= set().union(*documented.values())
    assert [name for name, forms in documented.items() if not forms & written] == []


@pytest.mark.parametrize(
    "kind, page", [("barrier", "docs/barriers.md"), ("workload", "docs/workloads.md")]
)
def test_every_name_has_a_row_and_every_row_a_real_name(barrierbench, kind, page):
    names = barrierbench.names(kind)
    tables = re.findall(rf"^\| {kind.title()}s? \|.*\n((?:\|.*\n)+)", PAGES[page], re.M)
    listed = quoted("\n".join(re.findall(r"^\| (.*?) \|", "".join(tables), re.M)))
    assert set(names) - {"none"} <= listed
    assert [each for each in listed if not fnmatch.filter(names, each)] == []


def test_the_readme_counts_the_barriers(barrierbench):
    assert re.search(rf"\b{len(barrierbench.names('barrier')) - 1}\s+SATB", PAGES["README.md"])


def options_in(text):
    return set(re.findall(r"(?<![\w=-])--[a-z][a-z_-]*[a-z]", re.sub(r"\\(f[BIR])?", "", text)))


def test_the_pages_and_the_man_page_name_real_options(barrierbench):
    usage = barrierbench.run("--help").stdout
    commands = set(re.findall(r"^  barrierbench \[?([a-z]+)", usage, re.M))
    real = options_in("".join(barrierbench.run(command, "--help").stdout for command in commands))
    man_page = (ROOT / "packaging/barrierbench.1").read_text()
    assert {option for option in real if "benchmark_" not in option} <= options_in(man_page)
    assert commands <= set(re.findall(r"^\.B[RI]? ([a-z]+)", man_page, re.M))
    other_tools = re.compile(
        r"^(cmake|objdump|cc|scripts/test) .*|`(cmake|scripts/test|sbatch) [^`]*`", re.M
    )
    for name, text in (PAGES | {"man": man_page}).items():
        unknown = options_in(other_tools.sub("", text)) - real - {"--param"}
        # --help leaves Google Benchmark's rarer flags to their own page.
        assert all("benchmark_" in each and "google" in name for each in unknown), (name, unknown)


@pytest.mark.parametrize("page", ["docs/plug-ins.md", "docs/counting-plug-ins.md"])
def test_a_plug_in_page_names_what_the_headers_have(page):
    installed = "include support queues runtime kernels barriers".split()
    headers = "".join(path.read_text() for part in installed for path in (ROOT / part).rglob("*.h"))
    names = set(re.findall(r"\b(?:bb|BB)_\w*[a-zA-Z0-9]\b", PAGES[page]))
    assert len(names) > 30 and names <= set(re.findall(r"\w+", headers))


def test_links_and_files_exist(barrierbench):
    folders = "include|support|queues|runtime|kernels|barriers|harness|scripts|tests|cmake|examples"
    for name, text in PAGES.items():
        for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            path = (ROOT / name).parent / target if target else ROOT / name
            assert path.exists(), (name, target)
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.M) if heading else [""]
            assert heading in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
        for path in re.findall(rf"`((?:{folders})/[\w./-]*)", text):
            assert (ROOT / path).exists(), (name, path)
    assert {path.stem for path in ROOT.glob("configs/*.toml")} <= quoted(PAGES["docs/sweeps.md"])
