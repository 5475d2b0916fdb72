"""The tables of costs, in each unit and format."""

import pytest
from results import row
from sweeps import read_csv, write_csv

from barrierbench.report.escapes import latex_text

pytestmark = pytest.mark.python_package

HOSTILE = "=a_b & 50% $x^2$ #{y} \\input{z} [o] <b>|~ --"

ENDS = {"": 0, "_low": -0.25, "_high": 0.25}


def measured(barrier, ns, **cells):
    """One run, at 3 GHz."""
    cycles = {f"overhead_cycles{end}": 3 * (ns + x) for end, x in ENDS.items()}
    return row(barrier, ns, 0.25, **cycles, **cells)


ROWS = [
    measured("card", 1),
    measured("card", 2, workload="null"),
    measured("card", 8, threads=2),
    measured("g1", 3, marking="off"),
    measured("g1", 7, marking="on"),
    measured("g1", 4, marking="off", workload="null", status="noisy"),
    measured("satb", 0.5, marking="off"),
    measured("satb", 4, marking="on"),
    row("satb", None, marking="off", workload="null", status="failed"),
    measured("none", 0),
    measured(HOSTILE, 5),
]


@pytest.fixture
def report(barrierbench, tmp_path):
    def run(*arguments, rows=ROWS, status=0):
        done = barrierbench.run(
            "report", write_csv(tmp_path / "in.csv", rows), "--out", tmp_path, *arguments
        )
        assert done.returncode == status, done.stderr
        return done.stderr if status else (tmp_path / "costs.md").read_text()

    return run


def table(text):
    return [line for line in text.splitlines() if line.startswith("| ")]


def test_every_format_has_the_table_and_keeps_names_as_text(report, tmp_path):
    text = report()
    assert table(text)[0] == "| Barrier | field | null | field, 2 threads |"
    labels = [line.split(" | ")[0][2:] for line in table(text)[1:]]
    assert labels[:6] == [
        "*Barriers that keep a snapshot*",
        "satb, marking off",
        "satb, marking on",
        "*Barriers that find old-to-young references*",
        "card",
        "*Barriers that keep a snapshot and find cross-region references*",
    ]
    assert labels[-1] == r"=a\_b \& 50% \$x^2\$ \#{y} \\input{z} \[o\] \<b\>\|\~ --"
    assert "| satb, marking off | 0.50 ± 0.25 | failed |  |" in text
    assert r"| g1, marking off | 3.00 ± 0.25 | 4.00 ± 0.25 \~ |  |" in text
    assert "in ns, with its 95% interval. On alpha, Model 1; 1 thread, working set 16K" in text
    assert text.strip() in (tmp_path / "report.md").read_text()

    rows = {each["barrier"]: each for each in read_csv(tmp_path / "costs.csv")}
    cells = [rows["g1, marking off"][f"null (ns){end}"] for end in ("", " low", " high", " status")]
    assert cells == ["4", "3.75", "4.25", "noisy"] and "'" + HOSTILE in rows and "none" not in rows
    assert rows["satb, marking off"]["null (ns)"] == ""

    latex = (tmp_path / "costs.tex").read_text()
    assert r"g1, marking off & 3.00 $\pm$ 0.25 & 4.00 $\pm$ 0.25 $\sim$ &  \\" in latex
    assert latex_text(HOSTILE) + " & 5.00" in latex and r"95\% interval" in latex
    assert r"from 1 run. $\sim$: noisy" in latex and r"\label{tab:barrier-costs-1}" in latex


def test_latex_acts_on_nothing_in_a_name():
    assert latex_text(HOSTILE) == (
        r"=a\_b \& 50\% \$x\textasciicircum{}2\$ \#\{y\} \textbackslash{}input\{z\} {[}o{]} "
        r"\textless{}b\textgreater{}\textbar{}\textasciitilde{} -{}-"
    )


def test_the_user_chooses_rows_columns_unit_and_reference(report):
    text = report(
        "--rows=G1,car? threads=1,satb marking=on",
        "--columns=null,f*",
        "--unit=cycles",
        "--reference=satb",
    )
    assert table(text) == [
        "| Barrier | null | field |",
        "| g1, marking off | no reference | +7.5 ± 1.1; over satb (marking off) |",
        "| g1, marking on |  | +9.0 ± 1.1; over satb (marking on) |",
        "| card | no reference | +1.5 ± 1.1; over satb (marking off) |",
        "| satb, marking on |  | reference |",
    ]
    assert "over satb, in cycles" in text


def test_a_cell_says_if_its_reference_was_replayed_otherwise(report):
    replay = dict(workload="trace", trace="h2", working_set_bytes="")
    rows = [measured("card", 1, oops="narrow", **replay), measured("v8", 3, **replay)]
    rows += [measured("ocaml", 2, oops="narrow", impl="c", **replay)]
    assert table(report("--rows=v8,ocaml", "--reference=card", "--unit=ns", rows=rows))[1:] == [
        "| v8, impl asm, oops wide | +2.0 ± 0.4; over card (oops narrow) |",
        "| ocaml | +1.0 ± 0.4 |",
    ]


def test_a_row_of_the_csv_has_one_set_of_conditions_and_gives_it(report, tmp_path):
    replay = dict(workload="trace", trace="h2", working_set_bytes="", oops="narrow")
    report("--unit=ns", rows=[measured("card", 1, trace=""), measured("card", 3, **replay)])
    rows = read_csv(tmp_path / "costs.csv")
    assert [(each["conditions"], each["h2 (ns)"], each["field (ns)"]) for each in rows] == [
        ("1 thread, oops narrow", "3", ""),
        ("1 thread, working set 16K", "", "1"),
    ]


def test_a_mix_is_chosen_by_its_name_despite_its_commas(report):
    mixes = ["null=1", "null=1,young=2", "null=1,young=25"]
    rows = [measured("card", 1 + n, workload="mix", mix=mix) for n, mix in enumerate(mixes)]
    text = report("--columns=null=1,young=2,mix=null=1", rows=rows)
    assert table(text) == [
        "| Barrier | mix null=1,young=2 | mix null=1 |",
        "| card | 2.00 ± 0.25 | 1.00 ± 0.25 |",
    ]


def test_the_collector_of_cycles_is_not_taken_for_the_unit(report):
    rows = [measured(f"rc-{n}", 1, cycle_collector="none") for n in ("plain", "atomic")]
    text = report(rows=[*rows, measured("rc-lxr", 1, cycle_collector="trace")])
    assert "cycle collector none, unless" in text and "| rc-lxr, cycle collector trace |" in text


def test_a_percentage_is_of_the_loop_that_the_cost_is_over(report):
    rows = [measured("card", 1.5), measured("zgc", 0.5)]
    assert "| card | 300 ± 50 |" in report("--unit=percent", rows=rows)
    # The loops take 2.0 ± 0.25 and 1.0 ± 0.25 ns, whose ratios are 0.5 ± 0.14 and 2 ± 0.56.
    assert "| zgc | -50 ± 14 |" in report("--unit=percent", "--reference=card", rows=rows)
    assert "| card | +100 ± 56 |" in report("--unit=percent", "--reference=zgc", rows=rows)


@pytest.mark.parametrize(
    "options, message",
    [
        ("--rows=crad", "--rows: no case matches 'crad'; did you mean 'card'?"),
        ("--columns=field thread=2", "no option 'thread'; did you mean 'threads'?"),
        ("--reference=*a*", "--reference takes one barrier"),
        ("--rows=g1|--columns=field threads=2", "no case is in both"),
        ("--plot=satb null", "--plot: no case that matches 'satb null' has a figure"),
    ],
)
def test_a_choice_of_nothing_is_refused(report, tmp_path, options, message):
    assert message in report(*options.split("|"), status=2)
    assert not (tmp_path / "plots").exists()
