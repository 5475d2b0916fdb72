"""An independent check of the whole recorder: G1 logs how many cards its barrier dirtied, and the
same count can be worked out from a trace. With -s, this prints the table of docs/recording.md."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from traces import profile

pytestmark = pytest.mark.suite("recording")

SUBJECTS = Path(__file__).parents[2] / "scripts/subjects"
# Every card is then clean after a collection, and stays dirty until the next.
NO_SURVIVORS = ["-Xmn2m", "-XX:MaxTenuringThreshold=0"]
NO_REFINEMENT = {
    17: "-XX:G1ConcRefinementThreads=0 -XX:-G1UseAdaptiveConcRefinement "
    "-XX:G1ConcRefinementGreenZone=1000000",
    21: "-XX:+UnlockDiagnosticVMOptions -XX:-G1UseConcRefinement",
    25: "-XX:+UnlockDiagnosticVMOptions -XX:-G1UseConcRefinement",
}


@pytest.fixture(scope="module")
def subjects(tmp_path_factory):
    environment = os.environ | {"SUBJECTS_FOLDER": str(tmp_path_factory.mktemp("subjects"))}

    def run(*words, version=17):
        java = {"JAVA": os.environ[f"JAVA_{version}"]}
        return subprocess.check_output([SUBJECTS, *words], env=environment | java, text=True)

    run("prepare")
    return run


def briefly(command, warm_up_rounds, rounds):
    return [*shlex.split(command)[:-2], str(warm_up_rounds), str(rounds)]


@pytest.mark.parametrize(
    "name, version",
    [
        ("javac", 17),
        ("h2", 17),
        ("tree-churn", 17),
        ("lru-cache", 21),
        ("javac", 25),
        ("Cards", 21),
    ],
)
def test_the_model_dirties_the_cards_that_g1_logs(
    recorder, barrierbench, subjects, tmp_path, name, version
):
    options = ["-XX:+UseG1GC", *NO_SURVIVORS, *NO_REFINEMENT[version].split()]
    options += ["-Xlog:gc,gc+refine+stats=debug:gc.log"]
    if name == "Cards":
        command, marker = recorder.java(version, "-Xmx512m", *options, name), "Cards$WarmedUp"
    else:
        command = briefly(subjects("command", name, *options, version=version), 1, 1)
        marker = "WarmedUp"
    one_window = f"--once --warm-up {marker} --windows 1 --window-stores 100M"
    figures = profile(barrierbench, recorder.trace(tmp_path, one_window, command))

    # The window opens just after the driver's full collection.
    log = (tmp_path / "gc.log").read_text().rpartition("Pause Full")[2]
    logged = re.findall(r"Total refinement: .* refined: (\d+), .* dirtied: (\d+)", log)
    collections = int(figures["window_collections"])
    assert 3 <= collections <= len(logged) and {refined for refined, _ in logged} == {"0"}
    truth = sum(int(dirtied) for _, dirtied in logged[:collections])
    model = int(figures["g1_collected_cards"])
    print(f"| {name} | {version} | {collections} | {truth:,} | {model:,} | {model / truth:.3f} |")
    assert truth > 500 and model == pytest.approx(truth, rel=0.15)


def test_every_subject_runs_and_repeats_its_result(subjects):
    names = subjects("list").split()
    assert len(names) == 10
    assert names == subjects("list", "development").split() + subjects("list", "held-out").split()

    def results():
        commands = [briefly(subjects("command", name), 0, 1) for name in names]
        return [subprocess.check_output(command, text=True) for command in commands]

    first = results()
    assert all(re.fullmatch(r"\w+ [0-9a-f]{2,}\n", result) for result in first)
    subjects("prepare", "1")
    assert results() == first
