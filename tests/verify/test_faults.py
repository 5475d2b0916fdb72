"""What `verify` says of a plug-in that is wrong. test_catch_rate.py tries many more seeds."""

import os
import re
import shlex

import pytest
from faults import FAULTS, STEPS_THROUGH_CODE
from plug_in_builds import GO_HYBRID, YOUNG_CARD, compiled, edited

pytestmark = pytest.mark.suite("faults")

QUICK = "-DBB_SHARE_ALL_KERNELS"


@pytest.mark.parametrize("name", FAULTS)
def test_it_is_caught_explained_and_replayed_exactly(barrierbench, tmp_path, name):
    done = barrierbench.run("verify", "--load", FAULTS[name].build(barrierbench, tmp_path, QUICK))
    assert done.returncode == 1 and done.stdout.startswith("FAILED"), done.stdout + done.stderr
    for phrase in ["shrunk to these steps", *FAULTS[name].phrases]:
        assert re.search(phrase, " ".join(done.stdout.split())), done.stdout
    assert len(re.findall(r"^ +(thread \d|collector|pause) ", done.stdout, re.M)) <= 24
    replay = barrierbench.run(*shlex.split(done.stdout.splitlines()[-1])[1:])
    assert (replay.returncode, replay.stdout) == (1, done.stdout)


@pytest.mark.parametrize(
    "statement, death",
    [
        ("*(volatile int *)16 = 0;", "it crashed (Segmentation fault)"),
        ("abort();", "it crashed (Aborted)"),
        ("exit(0);", "it called exit(0)"),
        ("_exit(0);", "it called exit(0)"),
        ('for (;;) __asm__ volatile("");', "it hung"),
        ("pause();", "it hung"),
    ],
)
def test_a_death_is_a_failure_with_its_seed_and_operation(barrierbench, tmp_path, statement, death):
    condition = "!write.value && (uintptr_t)write.object >= context.constants.young_base"
    source = "#include <stdlib.h>\n#include <unistd.h>\n" + edited(
        YOUNG_CARD,
        (
            "bb_store(context, write);",
            f"if ({condition}) {{ {statement} }} bb_store(context, write);",
        ),
    )
    path = compiled(barrierbench, tmp_path / "dies.so", source, QUICK)
    done = barrierbench.run("verify", "--load", path, "--barrier=young-card,none", "--time=0.7s")
    assert done.returncode == 1
    assert re.search(r"^FAILED young-card, seed \d+\n +" + re.escape(death), done.stdout, re.M)
    assert re.search(r"thread \d .*(null|copies).* young", " ".join(done.stdout.split()))
    assert re.search("^ok +none", done.stdout, re.M), "the other barriers are still verified"


def test_a_weak_reference_must_give_its_target(barrierbench, tmp_path):
    hook = """
    BB_INLINE void lose(struct bb_context c, struct bb_local *local, struct bb_slot *slot) {
        bb_keep_alive(c, bb_load(c, slot));
        local->object = NULL;
    }
    """
    paths = "static const struct bb_fast_paths paths = {"
    source = edited(GO_HYBRID, (paths, f"{hook}{paths}.acquire_weak = lose, "))
    path = compiled(barrierbench, tmp_path / "weak.so", source, QUICK)
    done = barrierbench.run("verify", "--load", path)
    assert done.returncode == 1 and "a weak reference to it gave null" in done.stdout


@pytest.mark.parametrize(
    "selection, unchecked",
    [
        ("--barrier satb --marking off --time 1ms", ["snapshot"]),
        ("--barrier v8 --marking off --time 1ms", ["incremental update"]),
        ("--barrier satb --time 1ms", []),
        ("--barrier zgc-full --trace lru-cache", ["snapshot, to-space"]),
        ("--barrier card --trace lru-cache", []),
    ],
)
def test_a_pass_names_each_promise_that_was_not_checked(barrierbench, selection, unchecked):
    done = barrierbench.run("verify", *selection.split())
    assert done.returncode == 0 and done.stdout.startswith("ok")
    assert re.findall("not checked:? +(.*)", done.stdout) == unchecked


def test_a_pass_says_what_checked_it(barrierbench):
    done = barrierbench.run("verify", "--barrier=g1")
    report = " ".join(done.stdout.split())
    assert done.returncode == 0 and "8 forms in C and assembly" in report
    assert int(re.search(r"scheduler (\d+) schedules", report)[1]) >= 15000
    assert ("of the machine code" in report) == STEPS_THROUGH_CODE
    assert int(re.search(r"copies of up to (\d+) elements", report)[1]) > 16384
    assert re.search(r"hardware \d+ tight races, \d+ heaps", report)


def test_the_default_work_is_the_same_on_fewer_cpus(barrierbench):
    def amounts(**options):
        report = " ".join(
            barrierbench.run("verify", "--barrier=boundary", **options).stdout.split()
        )
        return re.search(r"scheduler (.*) hardware \d+ tight races, (.*)", report).groups()

    one_cpu = sorted(os.sched_getaffinity(0))[:1]
    assert amounts(preexec_fn=lambda: os.sched_setaffinity(0, one_cpu)) == amounts()
