import pytest
from PIL import Image

from mavidh.data.table.spreadsheet import read_table
from mavidh.errors import MavidhError

CLEAN = "file,patient id,note\na.png,007,x\nb.png,1e534853,\n"
ROWS = [["a.png", "007", "x"], ["b.png", "1e534853", ""]]
SAVED_AS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "case and spaces": " FILE , Patient-ID ,Note\n a.png , 007 , x\nb.png,1e534853,\n",
    "blank rows": "\n" + CLEAN.replace("\n", "\n,,\n\n"),
    "title": "Ward 5, spring\n\n" + CLEAN,
    "padded title": "Ward 5, spring;;\n" + CLEAN.replace(",", ";"),
    "comments": "## one, two, three, four\n# exported\n" + CLEAN,
    "excel hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "short row": CLEAN.replace("853,", "853"),
    "repeated header": CLEAN.replace("b.png", "file,patient id,note\nb.png"),
}


@pytest.fixture
def save(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "films.csv").write_bytes(text.encode(encoding))
        return tmp_path / "films.csv"

    return write


@pytest.mark.parametrize("required", [(), ("file", "Patient ID")])
@pytest.mark.parametrize("form", SAVED_AS)
def test_every_form_reads_as_the_clean_one(save, form, required):
    table = read_table(save(SAVED_AS[form]), required=required)
    assert list(table) == ["file", "patient_id", "note"]
    assert table.to_numpy().tolist() == ROWS


def test_rows_are_numbered_by_the_line_they_start_on(save):
    table = read_table(save('Title\nfile,note\n\na.png,"two\nlines"\n#12.png,x\n'))
    assert table["file"].to_dict() == {4: "a.png", 6: "#12.png"}


def test_commas_in_cells_do_not_outvote_the_semicolons(save):
    table = read_table(save("file;a;b\nx.png;1,5;one, two, three\ny.png;2,5;four, five, six\n"))
    assert table["a"].tolist() == ["1,5", "2,5"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("name,patient\na,1\n", "no column 'file'. Its columns are: name, patient"),
        ("file,day,Day\na,1,2\n", "more than one column named 'day'"),
        ("file,day\na,1\nb,1,5\n", "row 3: more cells"),
        ('file,day\na,"1\nb,2\n', "row 2: a quotation mark is never closed"),
    ],
)
def test_a_broken_table_is_refused_with_its_cause(save, text, cause):
    with pytest.raises(MavidhError, match=cause):
        read_table(save(text), required=["file"])


def test_a_missing_file_or_a_picture_gives_one_message(tmp_path):
    with pytest.raises(MavidhError, match="No such file"):
        read_table(tmp_path / "absent.csv")
    Image.linear_gradient("L").save(tmp_path / "film.png")
    with pytest.raises(MavidhError, match="not a table"):
        read_table(tmp_path / "film.png", required=["file"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("word", ["plain", "Müller", "Peña", "é", "Ærø", "5 €", "œuvre", "O\u2019Neil"])
def test_a_short_file_is_read_in_its_encoding(save, word, encoding):
    table = read_table(save(f"file,patient\r\n{word}.png,{word}\r\n", encoding))
    assert table.to_dict("records") == [{"file": f"{word}.png", "patient": word}]


def test_an_accent_late_in_a_long_file_decides_its_encoding(save):
    table = read_table(save("file,patient\n" + "a.png,1\n" * 30_000 + "b.png,Peña\n", "cp1252"))
    assert table["patient"].iloc[-1] == "Peña"


def test_the_required_names_outweigh_a_title_and_cells_full_of_commas(save):
    text = "Ward 5, spring\nfile;patient;CRP, first\nO'Neil, J.png;Doe, J;1,5\n"
    assert read_table(save(text), required=["file", "patient"])["crp,_first"].tolist() == ["1,5"]


@pytest.mark.parametrize("delimiter", [",", ", ", ";", "\t"])
@pytest.mark.parametrize(
    "rows",
    [
        'a,1,Y,"big\nb,2,N,x\nc,3,N,tube 5"\nd,4,N,y',
        'a,1,Y,"\nb,2,N,"\nc,3,N,x',
        'a,",Y,x\nb,",N,x\nc,3,N,x',
        'a,",",x\nb,2,N,x',
    ],
)
def test_stray_quotes_never_swallow_rows_or_cells(save, rows, delimiter):
    with pytest.raises(MavidhError, match="row 2: a quotation mark joins"):
        read_table(save(f"file,patient,label,note\n{rows}\n".replace(",", delimiter)), required=["file"])


@pytest.mark.parametrize(
    "note", ['tube 5"', '"fever, cough\nlater, worse, then, at last, well"', '"1,5\nmg"']
)
def test_a_note_may_hold_quotes_commas_and_lines(save, note):
    table = read_table(save(f"file,patient,label,note\na,1,Y,{note}\nb,2,N,x\n"), required=["file"])
    assert table["file"].tolist() == ["a", "b"]


def test_a_value_too_wide_for_its_cell_is_not_a_comment(save):
    assert read_table(save("date,file\n########,a.png\n"))["file"].tolist() == ["a.png"]
