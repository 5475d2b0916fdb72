import pytest


@pytest.mark.parametrize(
    "call, message",
    [
        ("--barrier crad", "did you mean 'card'"),
        ("--barrier card,x*", "unknown barrier 'x*'"),
        ("--workload old_to_young", "did you mean 'old-to-young'"),
        ("--impl assembly", "one of c, asm"),
        ("--placement node:x", "not a whole number"),
        ("--placement remot", "did you mean 'remote'"),
        ("--barier card", "did you mean '--barrier'"),
        ("docter", "did you mean 'doctor'"),
        ("run card", "unexpected argument 'card'"),
        ("--barrier card satb", "a list takes commas"),
        ("--barrier", "--barrier needs a value"),
        ("--barrier ,", "--barrier needs a value"),
        ("--csv --barrier card", "--csv needs a value"),
        ("--dry-run=no", "takes no value"),
        ("list --threads 2", "not an option of 'list'"),
        ("--working-set 0", "not between 2K and 1T"),
        ("--working-set -16K", "not between"),
        ("--working-set 16Q", "not a size"),
        ("--working-set 0x10", "not a size"),
        ("--working-set nan", "not a size"),
        ("--working-set 1e99", "not between"),
        ("--working-set 1T", "is available"),
        ("--working-set L3", "unknown cache 'L3'; use L1, L2, or LLC"),
        ("--working-set 4L2", "a multiple of a cache such as"),
        ("--working-set 4x", "a multiple of a cache such as"),
        ("--working-set nanxL2", "a multiple of a cache such as"),
        ("--benchmark_perf_counters=CYCLES", "use --events"),
        ("atomics --benchmark-perf-counter CYCLES", "use --events"),
        ("--benchmark_color=", "needs a value"),
        ("--benchmark_min_warmup_time=1", "--time sets how long"),
        ("--benchmark_time_unit=min", "one of ns, us, ms, s"),
        ("--benchmark_min_time=100x", "such as --time 0.3s"),
        ("--benchmark_format=csv", "use --csv"),
        ("--v=2", "use --slices"),
        ("--benchmark_filtre=card", "did you mean '--benchmark_filter'"),
        ("verify --sede 1", "did you mean '--seed'? (see 'barrierbench verify --help')"),
        ("help docter", "did you mean 'doctor'"),
        ("--table ful", "did you mean 'full'"),
        ("atomics --table full", "not an option of 'atomics'"),
        ("--events kernel::nope", "not one of the kernel's events"),
        ("--threads 0", "not between 1 and 1024"),
        ("--threads 1.5", "not a whole number"),
        ("--threads 99999999999999999999", "not between"),
        ("--epoch 0", "not between 64"),
        ("--time 0", "not between 1ms and 24h"),
        ("--time 1e9s", "not between 1ms and 24h"),
        ("--time 0,3s", "not a time"),
        ("--time inf", "not a time"),
        ("--seed -1", "not between"),
        ("--card-size 300", "not a power of two"),
        ("--satb-threshold 101", "not between 0 and 100"),
        ("--cpus 1023", "may not use CPU 1023"),
        ("--cpus 1-0", "not between"),
        ("--counters maybe", "one of off, auto, require"),
        ("--counters off --events PAPI_TOT_INS", "--counters is off"),
        ("--csv /nonexistent/out.csv", "No such file or directory"),
        ("--csv .", "Is a directory"),
        ("--csv - --benchmark_format=json", "would both write"),
        ("--benchmark_out=/nonexistent/out.json", "No such file or directory"),
        ("--benchmark_filter=nothing-is-called-this", "matches no selected case"),
        ("--benchmark_filter=(", "malformed"),
        ("--benchmark_repetitions=0", "not between 1"),
        ("--benchmark_format=xml", "one of console, json"),
        ("verify --barrier zgc --oops narrow", "nothing was verified"),
        (
            "--workload all --threads "
            + ",".join(map(str, range(1, 200)))
            + " --impl c,asm --pages small,huge",
            "more than 100000 cases",
        ),
    ],
)
def test_it_is_refused_in_one_line_before_anything_is_measured(barrierbench, call, message):
    done = barrierbench.run(*call.split(), timeout=30)
    assert done.returncode == 2
    assert message in done.stderr and len(done.stderr.splitlines()) == 1
    assert "+cycles" not in done.stdout


def test_an_unknown_event_is_refused_where_papi_can_tell(barrierbench):
    done = barrierbench.run(
        *"--barrier none --workload field --time 1ms --events NO_SUCH_EVENT".split()
    )
    refused = done.returncode == 2 and "knows no event 'NO_SUCH_EVENT'" in done.stderr
    assert refused or "NO_SUCH_EVENT will be empty: PAPI is not available" in done.stderr


def test_a_name_with_a_line_break_still_gets_one_line(barrierbench):
    assert len(barrierbench.run("--barrier", "ca\nrd").stderr.splitlines()) == 1
