"""An emulated PMU that counts instructions exactly, takes two cycles for each, and counts nothing
else. There is one virtual CPU, because several would share one count."""

import pytest
from disassembly import timed_kernels
from emulator import BINARY, boot

pytestmark = pytest.mark.suite("guest")

LANES = 8
CYCLES_PER_INSTRUCTION = 2
# A kernel's prologue, spread over a slice. One instruction more in the loop would add 0.125.
TOLERANCE = 0.02

RUN = "barrierbench --workload field --epoch 2048 --time 1ms --csv -"
CARD = f"{RUN} --barrier card"
DOCTOR = "barrierbench doctor --csv -"
ALLOW_COUNTERS = "sysctl kernel.perf_event_paranoid=2"


def boot_with(cpu, jobs):
    return boot(f"-cpu {cpu},pmu=on -icount shift=1,sleep=off -smp 1 -m 256", jobs)


@pytest.fixture(scope="module")
def guest():
    """PAPI has presets for this CPU."""
    # The SATB buffer outlasts an epoch, so that every store takes the same way.
    barriers = "--barrier none,card,satb --satb-buffer 4096"
    counted = f"{RUN} {barriers} --threads 1,2 --cpus 0,0 --counters require"
    jobs = {
        "forbid": "sysctl kernel.perf_event_paranoid=3",
        "paranoid": f"su user -c '{CARD}'",
        "paranoid required": f"su user -c '{CARD} --counters require'",
        "paranoid root": f"{CARD} --counters require",
        "allow": ALLOW_COUNTERS,
        "counted": f"su user -c '{counted}'",
        "events": f"{CARD} --impl c --events INST_RETIRED,PAPI_LD_INS",
        "silent required": f"{CARD} --events PAPI_LD_INS --counters require",
        "unknown": f"{CARD} --events NO_SUCH_EVENT",
        "off": f"{CARD} --counters off",
        "denied": f"deny_calls perf_event_open {CARD}",
        "doctor": DOCTOR,
        "few files": f"ulimit -Sn 12; {CARD} --threads 12 --cpus {','.join('0' * 12)}",
    }
    return boot_with("cortex-a57", jobs)


def instructions_per_store(symbol, enqueuing=False):
    kernel = timed_kernels(str(BINARY))[symbol]
    turn = kernel.best_turn(lambda text: 1) if enqueuing else kernel.shortest_turn()
    return len(turn) / LANES


def assert_counts_match_the_code(row):
    baseline = f"bb_kernel_none_field_{row['impl']}"
    for side, expected in (
        ("", instructions_per_store(row["kernel"], enqueuing=row["marking"] == "on")),
        ("baseline_", instructions_per_store(baseline)),
    ):
        assert float(row[f"{side}instructions_per_op"]) == pytest.approx(expected, abs=TOLERANCE)
        cycles = float(row[f"{side}cycles_per_op"])
        assert cycles / CYCLES_PER_INSTRUCTION == pytest.approx(expected, abs=TOLERANCE)
    assert row["cycles_source"] == "pmu"


@pytest.mark.parametrize("threads", ["1", "2"])
@pytest.mark.parametrize("case", [("none", ""), ("card", ""), ("satb", "off"), ("satb", "on")])
def test_instructions_and_cycles_match_the_disassembly(guest, case, threads):
    rows = {(row["barrier"], row["marking"], row["threads"]): row for row in guest["counted"].rows}
    assert_counts_match_the_code(rows[(*case, threads)])


def test_the_baseline_costs_nothing_over_itself(guest):
    """A fifth of the tolerance, since both sides have the same prologue."""
    for row in guest["counted"].rows:
        if row["barrier"] == "none":
            assert float(row["overhead_cycles"]) == pytest.approx(0, abs=TOLERANCE / 5)


def test_events_that_count_nothing_leave_their_columns_empty(guest):
    row = guest["counted"].rows[0]
    events = row["counter_events"].split("; ")
    assert {"cycles=PAPI_TOT_CYC", "instructions=PAPI_TOT_INS"} <= set(events)
    for metric, reason in {
        "l1d_misses": "L1D_CACHE_REFILL opens but counted nothing",
        "branch_misses": "PAPI_BR_MSP opens but counted nothing",
        "locked_operations": "no event opens",
    }.items():
        assert row[f"{metric}_per_op"] == row[f"baseline_{metric}_per_op"] == ""
        assert f"{metric}: {reason}" in events
    assert "page_faults=getrusage" in events and row["page_faults"]
    assert guest["counted"].stderr == ""


def test_a_users_events_become_columns(guest):
    row = guest["events"].row
    assert_counts_match_the_code(row)
    for side in ("", "baseline_"):
        expected = pytest.approx(float(row[f"{side}instructions_per_op"]), abs=TOLERANCE)
        assert float(row[f"{side}INST_RETIRED_per_op"]) == expected
        assert row[f"{side}PAPI_LD_INS_per_op"] == ""
    assert "PAPI_LD_INS will be empty" in guest["events"].stderr


def test_a_required_event_must_count_and_any_must_exist(guest):
    assert (guest["silent required"].status, guest["silent required"].stdout) == (1, "")
    assert guest["unknown"].status == 2 and "NO_SUCH_EVENT" in guest["unknown"].stderr


@pytest.mark.parametrize(
    "job, cause, remedy",
    [
        ("paranoid", "kernel.perf_event_paranoid is 3", ALLOW_COUNTERS),
        ("denied", "the system denies perf_event_open", "seccomp"),
        ("off", "counters are off", ""),
    ],
)
def test_without_counters_the_run_says_why(guest, job, cause, remedy):
    row = guest[job].row
    assert (row["instructions_per_op"], row["cycles_source"]) == ("", "calibrated")
    assert row["counter_events"].startswith(f"no hardware counters: {cause}")
    assert remedy in guest[job].stderr and len(guest[job].stderr.splitlines()) == bool(remedy)


def test_required_counters_fail_when_forbidden(guest):
    assert (guest["paranoid required"].status, guest["paranoid required"].stdout) == (1, "")


def test_doctor_lists_the_events(guest):
    findings = guest["doctor"].findings
    assert findings["hardware_counters"] == "yes, in 2 passes"
    assert findings["instructions"] == "PAPI_TOT_INS"
    assert findings["l1d_misses"] == "none: L1D_CACHE_REFILL opens but counted nothing"


def test_native_names_stand_in_where_there_are_no_presets():
    jobs = {"allow": ALLOW_COUNTERS, "counted": f"{CARD} --counters require"}
    row = boot_with("neoverse-n1", jobs)["counted"].row
    assert_counts_match_the_code(row)
    assert row["counter_events"].startswith("cycles=CPU_CYCLES; instructions=INST_RETIRED; ")
    assert row["stall_cycles_per_op"] == ""


def test_root_counts_without_papi_where_the_system_forbids_others(guest):
    row = guest["paranoid root"].row
    assert_counts_match_the_code(row)
    assert row["counter_events"].startswith("cycles=kernel::cycles; ")


def test_threads_may_need_more_file_descriptors_than_the_soft_limit(guest):
    row = guest["few files"].row
    assert row["cycles_source"] == "pmu" and row["instructions_per_op"]


def test_the_kernels_events_stand_in_where_papi_does_not_know_the_cpu():
    counted = f"{CARD} --threads 1,2 --cpus 0,0 --counters require --events kernel::r8"
    jobs = {"allow": ALLOW_COUNTERS, "counted": f"su user -c '{counted}'", "doctor": DOCTOR}
    outcomes = boot_with("cortex-a72", jobs)
    assert len(outcomes["counted"].rows) == 2
    for row in outcomes["counted"].rows:
        assert_counts_match_the_code(row)
        sources = "cycles=kernel::cycles; instructions=kernel::instructions; "
        assert row["counter_events"].startswith(sources)
        # Event 8 is the architecture's INST_RETIRED.
        instructions = pytest.approx(float(row["instructions_per_op"]), abs=TOLERANCE)
        assert float(row["kernel::r8_per_op"]) == instructions
        assert row["l1d_misses_per_op"] == "" and row["page_faults"]
    findings = outcomes["doctor"].findings
    assert findings["hardware_counters"] == "yes, in 2 passes"
    assert "no default PMU found" in findings["papi_events"]
