import zipfile
from datetime import date, datetime

import openpyxl
import pandas as pd
import pytest
from openpyxl.styles import Font

from mavidh.data.table import load_table, workbook
from mavidh.errors import MavidhError

HEADER = ["file", "patient", "label", "day", "extent"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "ward.xlsx"


def book_of(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def load(book, path):
    book.save(path)
    return load_table(path)


def rewrite(path, old, new):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert any(old in content for content in parts.values())
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content.replace(old, new))


def test_a_workbook_equals_the_clean_table(path):
    rows = [
        ["Ward 5, spring"],
        [],
        HEADER,
        ["Müller.png", 123456789012.0, True, date(2020, 3, 4), 2.333],
        ["b.png", 123456789012, False, datetime(2020, 3, 25, 14, 30), 0.1 + 0.2],
        ["c.png", 7, "Y", None, "2.5"],
        ["d.png", "007", 0, None, "#N/A"],
    ]
    book = book_of(Notes=[["file", "the film's name"], ["patient", "its id"]], Films=rows, Old=rows[:4])
    book["Old"].sheet_state = "hidden"
    book["Films"]["B6"].number_format = "000"
    book["Films"]["XFD1048576"].font = Font(bold=True)
    cohort = load(book, path)
    path.with_suffix(".csv").write_text(
        "\n\nfile,patient,label,day,extent\n"
        "Müller.png,123456789012,Y,0,2.333\nb.png,123456789012,N,21,0.3\nc.png,007,Y,,2.5\nd.png,007,N,,\n",
        encoding="utf-8",
    )
    assert cohort.problems == ()
    pd.testing.assert_frame_equal(cohort.films, load_table(path.with_suffix(".csv")).films)


def test_a_merged_cell_holds_for_each_of_its_rows(path):
    book = book_of(Films=[HEADER, ["a.png", 1, "Y"], ["b.png"], ["c.png", 2]])
    book["Films"].merge_cells("B2:B3")
    book["Films"].merge_cells("C2:C3")
    films = load(book, path).films
    assert films["patient"].tolist() == ["1", "1", "2"]
    assert films["label"].fillna(-1).tolist() == [1, 1, -1]


def test_a_formula_gives_its_saved_result_or_is_reported(path):
    book_of(Films=[HEADER, *(["a.png", 1, 1, 0, formula] for formula in ("=1+2", "=T(1)", "=2+2"))]).save(
        path
    )
    rewrite(path, b"<f>1+2</f>", b"<f>1+2</f><v>3</v>")
    rewrite(path, b'<c r="E3">', b'<c r="E3" t="str">')
    cohort = load_table(path)
    assert cohort.films["extent"].fillna(-1).tolist() == [3, -1, -1]
    (problem,) = cohort.problems
    assert problem.row == 4
    assert "a formula with no saved result" in problem.cause


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([["a.png", 1234567890123456789]], "has rounded"),
        ([["a.png", 1, 1, 0, "#DIV/0!"]], "'#DIV/0!', which is not a plain number"),
        ([["a.png", 1, 1, date(2020, 4, 3)], ["b.png", 1, 1, "25/03/2020"]], "swapped day and month"),
    ],
)
def test_what_a_spreadsheet_has_spoilt_is_reported(path, rows, cause):
    (problem,) = load(book_of(Films=[HEADER, *rows]), path).problems
    assert cause in problem.cause


@pytest.mark.parametrize(
    ("sheets", "cause"),
    [
        ({}, "is empty"),
        ({"Train": [HEADER], "Test": [HEADER]}, "more than one sheet with the table's columns: Train, Test"),
        (
            {"Notes": [["hello"]], "Films": [["file", "MRN"]]},
            "no column 'patient'. Its columns are: file, mrn",
        ),
    ],
)
def test_the_sheet_is_never_guessed(path, sheets, cause):
    with pytest.raises(MavidhError, match=cause):
        load(book_of(**sheets), path)


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(path.read_bytes()[:2000]),
        lambda path: path.write_bytes(b"\xd0\xcf\x11\xe0" + bytes(512)),
        lambda path: rewrite(path, b"</sheetData>", b""),
    ],
)
def test_a_damaged_workbook_gives_one_message(path, damage):
    book_of(Films=[HEADER, ["a.png", 1]]).save(path)
    damage(path)
    with pytest.raises(MavidhError, match="damaged, has a password"):
        load_table(path)


def test_a_huge_workbook_is_refused_before_it_is_unpacked(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", bytes(workbook.MAX_UNPACKED_BYTES + 1))
    with pytest.raises(MavidhError, match="too large"):
        load_table(path)
