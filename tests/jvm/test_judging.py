"""The Java side's statistics, on made-up slices whose true cost is known."""

import numpy
import pytest
from scipy.stats import mstats

from barrierbench.jvm import comparison, jdk, noise, output
from barrierbench.jvm.rounds import Loop, Round, loops_of, operand_options
from barrierbench.jvm.driver import Case, Machine

pytestmark = pytest.mark.suite("jvm")

FIELD = Case("field", 16384, 0)
PARALLEL, CONDITIONAL, G1, ZGC, *_ = (
    Machine(each, "wide") for each in jdk.collectors_of(25, 1 << 20)
)
CYCLE_NS = 0.5


def turn(cycles, busy_share=0.0, cycle_ns=CYCLE_NS):
    """A busy sibling doubles both the probe and the loop."""
    slowness = numpy.where(numpy.arange(2000) % 1000 < 1000 * busy_share, 2.0, 1.0)
    chain = numpy.full(2000, cycle_ns)
    chain[::17] *= 30
    return noise.Turn.of(chain, 1000 * cycle_ns * slowness, cycles * cycle_ns * slowness)


def compared(costs, busy_share=0.0, faults=(), model_status="ok"):
    """`costs` has, for each machine, the cycles that HotSpot and the model add."""
    rounds = [Round(faults=dict(faults)) for _ in range(3)]
    for number, one in enumerate(rounds):
        for loop in loops_of(list(costs), [FIELD]):
            cycles = 1 + costs.get(loop.machine, (0, 0))[0]
            share = busy_share if loop.machine in costs else 0
            one.turns[loop].append(turn(cycles, share, CYCLE_NS * (0.9 + 0.1 * number)))
        for machine, (_, model) in costs.items():
            cells = dict(overhead_cycles=model, baseline_cycles_per_op=1, status=model_status)
            one.models[machine, FIELD] = cells | {"reason": "why"}
    return comparison.compare(rounds, [Loop(machine, FIELD) for machine in costs])


def test_busy_slices_interrupts_and_clock_changes_do_not_move_the_figure():
    (found,) = compared({G1: (4, 5)}, busy_share=0.9)
    assert found.status == "ok" and not found.agrees
    assert (found.hotspot_ns.mean, found.model_ns.mean) == pytest.approx((2, 2.5))
    assert found.slices_kept == pytest.approx(0.1 * found.slices_timed, rel=0.05)


def test_a_side_that_was_never_quiet_is_noisy():
    assert compared({G1: (4, 4)}, busy_share=1)[0].status == "noisy"
    assert compared({G1: (4, 4)}, model_status="noisy")[0].status == "noisy"


def test_a_model_with_no_figure_neither_agrees_nor_disagrees():
    found = compared({G1: (4, ""), PARALLEL: (2, 2)}, model_status="noisy")
    cells = output.csv_row(found[0])
    assert (cells["status"], cells["model_overhead_ns"], cells["agrees"]) == ("noisy", "", "")
    said = " ".join(output.table_lines(found))
    assert "no figure" in said and "in 1 of 1 cases" in said and "nan" not in said


def test_a_misplaced_heap_gives_no_figure():
    (found,) = compared({G1: (4, 4)}, faults={(G1.baseline(), FIELD): "an old object is young"})
    cells = output.csv_row(found)
    assert (cells["status"], cells["hotspot_overhead_ns"], cells["agrees"]) == ("failed", "", "")


def test_the_summary_counts_agreement_and_names_an_inversion():
    found = compared({PARALLEL: (2, 2.2), CONDITIONAL: (1, 3), ZGC: (5, 5)})
    said = " ".join(output.summary_lines(found))
    assert "in 2 of 3 cases" in said and "2 of the 3 pairs" in said
    assert "only HotSpot has parallel-cond wide cheaper than parallel wide" in said


@pytest.mark.parametrize(
    "model, real, agrees", [(0.19, 0.1, 1), (0.21, 0.1, 0), (2.29, 2, 1), (1.69, 2, 0)]
)
def test_the_tolerance(model, real, agrees):
    assert comparison.is_tolerated(model, real) == agrees


def test_one_unlucky_process_in_five_is_trimmed():
    values = [1.0, 1.1, 0.9, 9.0, 1.05, 1.02, 0.97, 1.01, 0.2, 1.0]
    found = comparison.across_processes(values)
    assert (found.low, found.high) == pytest.approx(
        tuple(mstats.trimmed_mean_ci(values, (0.2, 0.2)))
    )
    assert comparison.across_processes(values[:5]).mean == pytest.approx(1.05)


def test_only_a_load_barrier_s_single_stores_load_their_operands():
    assert operand_options([Loop(G1, FIELD), Loop(ZGC, FIELD)]) == ["--operands=loaded"]
    assert operand_options([Loop(G1, FIELD), Loop(ZGC, Case("arraycopy", 16384, 4))]) == []


def test_the_model_follows_the_version():
    g1_models = [jdk.collectors_of(version, 1 << 20)[2].model for version in (17, 25, 26)]
    assert g1_models == ["g1", "g1", "g1-jep522"]
    assert [bool(jdk.collectors_of(version, 1)[3].absence) for version in (20, 21)] == [True, False]
