import csv
import io
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tpsv.corpus.kaldi import read_by_id
from tpsv.corpus.pairs import fields_of
from tpsv.corpus.tables import read_table, write_table
from tpsv.errors import TpsvError


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("tables") / "table.tsv"


def read(path, text=None, **options):
    if text is not None:
        path.write_bytes(text.encode() if isinstance(text, str) else text)
    return [tuple(row.cells.values()) for row in read_table(path, ["speaker"], ["text"], **options)]


@pytest.mark.parametrize(
    "text",
    [
        "speaker\ttext\n007\tcafé, please\nNA\t",
        "speaker\ttext\r007\tcafé, please\rNA\r",
        '\ufeff"speaker","text"\r\n"007", "café, please"\r\n"NA",""\r\n',
        "sep=;\nspeaker;text;;\n007;café, please;;\n;;;\nNA;;;\n",
        "Takes, by speaker\n\n Text \tnote\tSPEAKER\n\n café, please\tx\t007 \n\t\tNA\n\n",
        'speaker\ttext\n007\t"café,\nplease"\nspeaker\ttext\nNA\t\n',
        "speaker\ttext\r\n007\tcafé, please\r\nNA\r\n".encode("utf-16"),
    ],
)
def test_as_people_save_it(path, text):
    assert read(path, text) == [("007", "café, please"), ("NA", "")]


def test_a_title_that_holds_a_column_name_is_not_the_header(path):
    assert read(path, "Speaker\n\nspeaker;text\na;hello\n") == [("a", "hello")]


def test_bare_quotes_in_tsv_are_text(path):
    texts = ['"stop," he said', '"it began', 'and ended"', 'a 7" disc', '"']
    assert read(path, "speaker\ttext\n" + "".join(f"a\t{text}\n" for text in texts)) == [
        ("a", text) for text in texts
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("name\ttext\na\tb\n", "no header"),
        ("speaker,text,Text\n", "line 1: two columns could be the text"),
        ("speaker,sentence,transcript\n", "line 1: two columns could be the text"),
        ('speaker,text\na,"b\nc"\n\nd,e,f\n', "line 5: more cells"),
        ("title\nspeaker,text\n,b\n", "line 3: no speaker"),
    ],
)
def test_refusals_name_file_line_and_cause(path, text, message):
    with pytest.raises(TpsvError, match=f"table.tsv.*{message}"):
        read(path, text)


def test_a_missing_column_is_named(path):
    path.write_text("Takes\nspeaker;sound\n")
    with pytest.raises(TpsvError, match=r"line 2: the header has no audio\."):
        list(read_table(path, ["speaker", "audio"]))


def test_bad_rows_can_be_gathered(path):
    problems = []
    assert read(path, "speaker,text\n,a\nb,c\nd,e,f\n", report=problems.append) == [("b", "c")]
    assert [problem.where for problem in problems] == [f"{path}, line 2", f"{path}, line 4"]


def test_what_is_written(path):
    rows = [("=1+1", -1.5), ("-2", np.float32(-0.25)), (" @a", None), ("a;=b", 3), ("c\td", "")]
    write_table(path, ["speaker", "text"], rows)
    assert path.read_text() == "speaker\ttext\n'=1+1\t-1.5\n'-2\t-0.25\n'@a\t\n\"a;=b\"\t3\nc d\t\n"


TEXTS = st.text("aé0 \"',;=-+@<\\", max_size=8).map(str.strip)
ROWS = st.lists(st.tuples(TEXTS.filter(bool), TEXTS))


@given(ROWS)
def test_written_tables_read_back_and_hold_no_formula(path, rows):
    write_table(path, ["speaker", "text"], rows)
    assert read(path) == rows
    seen = list(csv.reader(path.read_text("utf-8").splitlines(), delimiter="\t"))
    assert [len(row) for row in seen] == [2] * (len(rows) + 1)
    assert not any(cell.startswith(tuple("=+-@")) for row in seen for cell in row)


@given(ROWS, st.sampled_from("\t,;"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_agrees_with_the_csv_module(path, rows, separator, quoting):
    rows = [row for row in rows if not any(cell.startswith("'") for cell in row)]
    file = io.StringIO()
    csv.writer(file, delimiter=separator, quoting=quoting).writerows([("speaker", "text"), *rows])
    assert read(path, file.getvalue()) == rows


@given(st.sampled_from("\t,;"), st.text('a"\t,;\r\n \0').map(str.encode) | st.binary())
def test_any_bytes_give_rows_or_a_refusal(path, separator, body):
    try:
        rows = read(path, f"speaker{separator}text\n".encode() + body)
    except TpsvError:
        return
    assert all(speaker and "\n" not in speaker + text for speaker, text in rows)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reader", "blank"),
    [
        (lambda path: read_table(path, ["speaker"]), "\n"),
        (lambda path: read_table(path, ["speaker"]), "\t\t\t\r\n"),
        (fields_of, ",,\n"),
        (lambda path: read_by_id(path, pytest.fail).values(), "  \n"),
    ],
)
def test_blank_rows_take_no_memory_beyond_the_files_own(path, monkeypatch, reader, blank):
    size = 12 * 2**20
    rows = size // len(blank)
    path.write_bytes(f"speaker\t🙂\n{blank * rows}ada\n".encode("utf-8-sig"))
    # Reading sets aside room for the limit, which it does not touch.
    for module in "files", "corpus.tables":
        monkeypatch.setattr(f"tpsv.{module}.MAX_TEXT_BYTES", size + 99)
    tracemalloc.start()
    try:
        *_, last = reader(path)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert last[0] == rows + 2
    assert peak < size + 24 * 2**20


def test_one_endless_row_is_refused(path):
    with pytest.raises(TpsvError, match="a line of over 500,000 characters"):
        read(path, "speaker,text\na" + "," * 2**21)
