"""The file of `tuning --retry`, as a spreadsheet or an editor saves it again."""

import pytest

from barrierbench.errors import Refusal
from barrierbench.tuning.saved import unmet_in

pytestmark = pytest.mark.python_package

HEADER = "tuning_version,part,case,against,figure,verdict,cause\n"
ROWS = (
    '1,assembly,card field,"C, gcc",0.01,met,\n'
    '1,assembly,"satb array, marking","C, gcc",0.52,missed,\n'
    '1,assembly,card null,"C, clang",0.11,undecided,\n'
    "1,bulk,copy 64,scalar,1.2,missed,\n"
)
CLEAN = HEADER + ROWS
SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";").replace("; ", ", ").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t").replace("\t ", ", ").replace('"', ""),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title": "Tuning on alpha,,,\n\n" + CLEAN,
    "capitals": HEADER.title() + ROWS.replace("met", "Met").replace("assembly", "Assembly"),
    "spaces": CLEAN.replace(",met,", ", met ,").replace("card null", " card null "),
    "empty rows": HEADER + ",,,,,,\n\n" + ROWS + "\n",
    "no last cells": CLEAN.replace(",\n", "\n"),
    "joined": CLEAN + CLEAN,
}


@pytest.fixture
def unmet(tmp_path):
    def read(text):
        (tmp_path / "t.csv").write_bytes(text.encode())
        return unmet_in(tmp_path / "t.csv")

    return read


@pytest.mark.parametrize("form", SAVED)
def test_every_form_has_the_same_unmet_cases(unmet, form):
    assert unmet(SAVED[form]) == {("satb array, marking", "C, gcc"), ("card null", "C, clang")}


@pytest.mark.parametrize(
    "text, cause",
    [
        (HEADER, "it has no rows from 'tuning --part assembly'"),
        (CLEAN.replace("against", "rival"), "the column 'against' is missing"),
        (CLEAN.replace("cause", "verdict"), "the column 'verdict' appears 2 times"),
        (CLEAN.replace("card null", ""), "line 4: column 'case' is empty"),
        (CLEAN.replace('"', ""), "line 2: the verdict '0.01' is none of met, missed"),
        (CLEAN + "1,assembly,card young", "line 6: it has 3 cells and the header has 7"),
        (CLEAN.replace("1,bulk", "2,bulk"), "line 5: tuning_version is 2; this one reads 1"),
    ],
)
def test_a_doubtful_file_is_refused_with_the_cause(unmet, text, cause):
    with pytest.raises(Refusal, match=f"^--retry: .*t.csv: {cause}"):
        unmet(text)
