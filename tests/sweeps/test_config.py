import re

import pytest

pytestmark = pytest.mark.python_package

MATRIX = '[[matrix]]\nbarrier = "card"\nworkload = "field"\n'


@pytest.fixture
def dry_run(barrierbench, tmp_path):
    def run(text, *arguments):
        path = tmp_path / "plan.toml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return barrierbench.run("sweep", path, "--dry-run", *arguments)

    return run


def cases(done):
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()[:-1]


@pytest.mark.parametrize(
    "text, expected",
    [
        ("repeat = 3\n" + MATRIX, "unknown key 'repeat'; did you mean 'repeats'?"),
        (MATRIX + "thread = 1", "matrix 1: unknown key 'thread'; did you mean 'threads'?"),
        (MATRIX + 'time = "1s"', "key 'time' belongs at the top"),
        ("threads = 2\n" + MATRIX, "key 'threads' belongs under a [[matrix]]"),
        (MATRIX + '[[matrix]]\nbarrier = "crad"', "2: key 'barrier': unknown barrier 'crad'; did"),
        ('[[matrix]]\nworkload = "feild"', "did you mean 'field'?"),
        (MATRIX + 'oops = ["wide", "narow"]', "key 'oops': unknown value 'narow'; did you mean 'n"),
        (MATRIX + "threads = [1, 0]", "key 'threads': 0 is not between 1 and"),
        (MATRIX + "threads = []", "key 'threads': needs at least one value"),
        (MATRIX + "threads = [[1]]", "key 'threads': [1] is not a name or a number"),
        (MATRIX + 'working-set = "L3"', "key 'working-set': unknown cache 'L3'; did you mean 'LLC"),
        (MATRIX + 'working-set = "big"', "or a multiple of a cache"),
        (MATRIX + 'working-set = "1T"', "key 'working-set': 1T needs"),
        (MATRIX + 'working-set = "4K"\nworking_set = "8K"', "key 'working-set' is given twice"),
        ("repeats = 0\n" + MATRIX, "key 'repeats': '0' is not a whole number from 1"),
        ('time = "soon"\n' + MATRIX, "key 'time': 'soon' is not a time"),
        ("time = 0.3s\n" + MATRIX, "in 'time = 0.3s'; text needs plain double quotes"),
        (
            'name =\xa0"a"\n' + MATRIX,
            "not valid TOML: Invalid value (at line 1, column 7) in 'name =\\xa0",
        ),
        ('counters = "of"\n' + MATRIX, "key 'counters': unknown value 'of'; did you mean 'off'?"),
        ('cpus = "1023"\n' + MATRIX, "key 'cpus': this process may not use CPU 1023"),
        ("schema_version = 2\n" + MATRIX, "key 'schema_version'"),
        ('name = "empty"', "there is no [[matrix]]"),
        ("matrix = 3", "key 'matrix' must be a table"),
        (MATRIX + '[[build]]\nname = "a"\ncompiler = "no-cc"', "key 'compiler': 'no-cc' is not"),
        (MATRIX + '[[build]]\nname = "a"\nbinary = "absent"', "key 'binary': cannot run"),
        (MATRIX + '[[build]]\nflags = "-O3"', "build 1: key 'name' is missing"),
        (MATRIX.encode("utf-16"), "not UTF-8"),
        pytest.param("#" * 2**21, "at most 1 MiB", id="too-long"),
    ],
)
def test_a_mistake_names_the_file_and_the_cause(dry_run, text, expected):
    done = dry_run(text)
    assert done.returncode == 2
    assert "plan.toml: " in done.stderr and expected in done.stderr
    assert len(done.stderr.splitlines()) == 1 and not done.stdout


def test_a_late_mistake_stops_the_sweep_before_it_starts(barrierbench, tmp_path):
    (tmp_path / "plan.toml").write_text(MATRIX + MATRIX + 'epoch = ["1K", "x"]')
    done = barrierbench.run("sweep", "plan.toml", "--out", "out", cwd=tmp_path)
    assert done.returncode == 2
    assert not (tmp_path / "out").exists()


def test_other_spellings_give_the_same_plan(dry_run):
    clean = '[[matrix]]\nbarrier = ["card", "satb"]\nworkload = "field"\nmarking = ["on"]\n'
    typed = '\ufeff[Matrix]\r\nBarrier = "Card, SATB"\r\nWORKLOAD = ["field"]\r\nmarking = true\r\n'
    assert cases(dry_run(typed + "working_set = 4096")) == cases(
        dry_run(clean + 'working-set = "4K"')
    )


def test_a_name_in_any_script_prints_in_any_locale(dry_run, monkeypatch):
    for variable, value in dict(LC_ALL="C", PYTHONCOERCECLOCALE="0", PYTHONUTF8="0").items():
        monkeypatch.setenv(variable, value)
    name = "Zoë \U0001f469\u200d\U0001f4bb"
    assert f"{name}: 1 case" in dry_run(f'name = "{name}"\n' + MATRIX).stdout


def test_overlapping_matrices_measure_a_case_once(dry_run):
    done = dry_run(MATRIX + MATRIX + 'epoch = [65536, "64K", 1024]')
    assert len(cases(done)) == 2
    assert re.search(r"2 cases x 3 repeats = 6 rows; about \d+ s", done.stdout)


def test_values_follow_the_hardware(barrierbench, dry_run):
    machine = {row["key"]: row["value"] for row in barrierbench.table("doctor")}
    done = dry_run(MATRIX + 'threads = "all"\nworking-set = ["L1", "0.5xl1", "4 x L1"]')
    if not machine["l1_cache"]:
        assert "does not report its L1 size" in done.stderr
        return
    kibibytes = int(machine["l1_cache"].removesuffix("K"))
    assert [line.split()[0] for line in cases(done)] == [
        f"card/asm/field/working-set:{size}K/threads:{machine['cpu_count']}"
        for size in (kibibytes, kibibytes // 2, kibibytes * 4)
    ]


def test_a_plan_too_long_for_one_call_is_whole(dry_run):
    sizes = [f"{size}K" for size in range(4, 604)]
    planned = cases(dry_run(MATRIX + f'working-set = {sizes}\nimpl = ["c", "asm"]'))
    assert len(set(planned)) == 1200


def test_a_huge_plan_is_refused_without_being_expanded(dry_run):
    values = list(range(4096, 5096))
    done = dry_run(MATRIX + f"working-set = {values}\nepoch = {values}\nthreads = [1, 2]")
    assert done.returncode == 2
    assert "6,000,000 cases" in done.stderr and "limit is 1,000,000" in done.stderr


def test_options_that_do_not_apply_do_not_count_towards_the_limit(dry_run):
    values = list(range(1, 101))
    text = f"satb-buffer = {values}\nsatb-threshold = [1, 2]\ncopy-length = [1, 2, 3, 4, 5, 6]"
    assert len(cases(dry_run("repeats = 1000\n" + MATRIX + text))) == 1


def test_a_key_that_applies_to_no_case_of_its_matrix_is_named(barrierbench, dry_run, tmp_path):
    useful = '[[matrix]]\nbarrier = ["card", "satb"]\nworkload = "field"\nsatb-buffer = 64\n'
    assert dry_run(useful).stderr == ""
    done = dry_run(useful + MATRIX + "satb-buffer = [64, 128]")
    (warning,) = done.stderr.splitlines()
    assert "plan.toml: matrix 2: key 'satb-buffer' applies to none" in warning
    done = barrierbench.run(
        "sweep", tmp_path / "plan.toml", "--out", tmp_path / "out", "--repeats=1", "--time=1ms"
    )
    assert done.returncode == 0 and warning in done.stderr


def test_shipped_configs_run_by_name_and_open_with_a_question(barrierbench, tmp_path):
    listing = barrierbench.run("sweep", "--list").stdout
    questions = dict(re.findall(r"^(\S+) +(.*(?:\n .*)*)", listing, re.MULTILINE))
    assert questions.keys() >= set(
        "quick cache-hierarchy contention numa satb-buffers g1-evolution rc-schemes full".split()
    )
    for name, question in questions.items():
        assert question.endswith("?")
        done = barrierbench.run("sweep", name, "--dry-run", cwd=tmp_path)
        assert "does not report its" in done.stderr or len(cases(done)) > 1
        assert "has no effect" not in done.stderr
    assert "did you mean 'quick'?" in barrierbench.run("sweep", "quik", "--dry-run").stderr
