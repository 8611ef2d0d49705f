import pytest

from mavidh.data.delimited import read_table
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


def test_another_encoding_or_a_missing_file_gives_one_message(save, tmp_path):
    with pytest.raises(MavidhError, match="CSV UTF-8"):
        read_table(save(CLEAN, "utf-16"))
    with pytest.raises(MavidhError, match="No such file"):
        read_table(tmp_path / "absent.csv")
