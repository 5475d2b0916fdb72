"""Result rows with figures that a test chooses."""

COLUMNS = """schema_version host cpu_model compiler seed barrier impl workload threads
working_set_bytes marking oops epoch_ops collector placement status reason ns_per_op
baseline_ns_per_op overhead_ns overhead_ns_low overhead_ns_high collector_ns_per_op
baseline_cycles_per_op atomics_per_op l1d_misses_per_op baseline_l1d_misses_per_op
stall_cycles_per_op baseline_stall_cycles_per_op counter_events name repetition build_flags
l1_cache_bytes repeat""".split()


def row(barrier="card", overhead=1.0, half_width=0.001, **cells):
    """With no overhead, a row without figures."""
    cells = {
        **dict.fromkeys(COLUMNS, ""),
        **dict(schema_version=1, host="alpha", cpu_model="Model 1", compiler="gcc 12", seed=1),
        **dict(barrier=barrier, impl="asm", workload="field", threads=1, working_set_bytes=16384),
        **dict(oops="wide", epoch_ops=65536, placement="local", status="ok", repetition=0),
        **dict(build_flags="'-O2", l1_cache_bytes=32768, repeat=1),
        **({} if overhead is None else figures(overhead, half_width)),
        **cells,
    }
    return cells | {"name": cells["name"] or f"{barrier}/asm/{cells['workload']}"}


def figures(overhead, half_width):
    return dict(
        ns_per_op=round(0.5 + overhead, 8),
        baseline_ns_per_op=0.5,
        baseline_cycles_per_op=1.5,
        overhead_ns=round(overhead, 8),
        overhead_ns_low=round(overhead - half_width, 8),
        overhead_ns_high=round(overhead + half_width, 8),
    )


def repeats(barrier, overheads, **cells):
    return [
        row(barrier, value, repeat=number, **cells) for number, value in enumerate(overheads, 1)
    ]


def near(barrier, overhead, **cells):
    return repeats(barrier, [0.99 * overhead, overhead, 1.01 * overhead], **cells)


def everything():
    """Two machines, and something for each section of a report."""
    rows = []
    for host, scale in (("alpha", 1), ("beta", 2)):
        for barrier, cost in (("card", 1), ("rc-atomic", 10)):
            cells = dict(host=host, collector_ns_per_op=0.25, atomics_per_op=cost // 5)
            cells.update(l1d_misses_per_op=0.5, baseline_l1d_misses_per_op=0.125)
            cells.update(stall_cycles_per_op=3.5, baseline_stall_cycles_per_op=1.25)
            rows += near(barrier, scale * cost, **cells)
            if host == "alpha":
                rows += near(barrier, 3 * cost, threads=2, working_set_bytes=32768)
                rows += near(barrier, 4 * cost, working_set_bytes=1 << 20)
                rows += near(barrier, 2 * cost, workload="null")
    rows += near("zgc", 0.5, status="noisy", reason="the core was busy")
    rows += [row("rc-plain", None, status="skipped", reason="unsound here")]
    rows += [row("satb", None, status="failed", reason="crashed: Aborted")]
    return rows
