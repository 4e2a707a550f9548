"""Each reader, on files as people save them."""

import datetime
import gzip
import json
import zipfile

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from openpyxl.xml.constants import SHARED_STRINGS

from manyways.core.errors import InputError
from manyways.data.loading import load
from manyways.data.options import DataOptions
from manyways.data.readers import rows as limits
from manyways.data.readers.text import read_text
from support.table_files import write_xlsx

PAIRS = [("Café, or tea?", "007"), ("Code?", "NA"), ("Version?", "1.10")]
CSV = 'question,answer\n"Café, or tea?",007\nCode?,NA\nVersion?,1.10\n'
SEMICOLONS = "question;answer\nCafé, or tea?;007\nCode?;NA\nVersion?;1.10\n"
ITEMS = [{"question": question, "answer": answer} for question, answer in PAIRS]
LINES = "".join(json.dumps(item) + "\n" for item in ITEMS).replace('"1.10"', "1.10")


def pairs(path, **options):
    return [(e.question.text, e.answer) for e in load(path, DataOptions(**options)).examples]


def saved(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        SEMICOLONS,
        SEMICOLONS.replace(";", "\t"),
        SEMICOLONS.replace(";", "|"),
        "sep=;\n" + SEMICOLONS,
        CSV.replace("\n", "\r"),
        CSV.replace("\n", ",\r\n,,\r\n"),
        CSV.replace("question,answer", "QUESTION , Correct Answer"),
        "Questions\n\nExported,today\n" + CSV,
        "Input,Output\n" + CSV,
        CSV.replace("Code?", "\ufeffquestion,answer\nCode?"),
        f"```csv\n{CSV}```\n",
        'answer, question\n007, "Café, or tea?"\nNA, Code?\n1.10, Version?\n',
        gzip.compress(CSV.encode(), mtime=0),
        *(CSV.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")),
    ],
)
def test_delimited_files_keep_values_as_typed(tmp_path, content):
    assert pairs(saved(tmp_path / "q.csv", content)) == PAIRS


@pytest.mark.parametrize(
    ("encoding", "question"),
    [
        ("cp1252", "What’s the “naïve” price in € of x²y at 5°C?"),
        ("cp1251", "Сколько яблок осталось у Маши после обеда?"),
        ("cp932", "りんごは全部でいくつありますか。答えを書きなさい。"),
        ("gbk", "小明有五个苹果，吃了两个，还剩下几个？"),
    ],
)
def test_an_old_encoding_is_guessed_with_a_warning(tmp_path, caplog, encoding, question):
    path = saved(tmp_path / "q.csv", f"question,answer\n{question},3\n".encode(encoding))
    assert pairs(path) == [(question, "3")]
    assert "encoding=" in caplog.text


def test_an_accent_far_into_the_file_still_settles_the_encoding(tmp_path):
    text = (
        "question,answer\n" + "What is two and two?,4\n" * 20_000 + "Où est le café préféré de Zoë?,Paris\n"
    )
    assert read_text(saved(tmp_path / "q.csv", text.encode("cp1252"))) == text


@pytest.mark.parametrize("text", ["a\x1b[2J\n", "a\0b\n", "x+AGE-y ~{<:Ky2;S{#,~}\n", "é\x1b[0m\n", "∑😀\n"])
def test_utf8_is_never_taken_for_another_encoding(tmp_path, caplog, text):
    assert read_text(saved(tmp_path / "q.txt", text)) == text
    assert not caplog.text


def test_quotes_in_an_unquoted_tsv_are_text(tmp_path):
    path = saved(tmp_path / "q.tsv", 'question\tanswer\n"Hola" means?\thello\n')
    assert pairs(path) == [('"Hola" means?', "hello")]


@pytest.mark.parametrize(
    "content",
    [
        LINES,
        "\ufeff// exported\n" + LINES.replace("\n", "\r\n\r\n"),
        "[" + LINES.strip().replace("\n", ",\n") + "]",
        "// exported\n[" + LINES.strip().replace("\n", ",\n") + "]",
        json.dumps([item | {"score": float("nan")} for item in ITEMS], indent=2),
        "".join(json.dumps(item, indent=2) for item in ITEMS),
        json.dumps({"name": "quiz", "tags": [{"tag": "a"}], "examples": ITEMS}),
        json.dumps({"data": {"rows": ITEMS}}),
        json.dumps({f"q{n}": item for n, item in enumerate(ITEMS)}),
        json.dumps({key: [item[key] for item in ITEMS] for key in ITEMS[0]}),
        json.dumps({key: dict(enumerate(item[key] for item in ITEMS)) for key in ITEMS[0]}),
        json.dumps({"columns": ["question", "answer"], "data": PAIRS}),
    ],
)
def test_json_of_any_usual_shape(tmp_path, content):
    assert pairs(saved(tmp_path / "q.json", content)) == PAIRS


@pytest.mark.parametrize("count", [2, 9_000])
@pytest.mark.parametrize("frame", ["[%s,]", '{\n// a 5" comment\n"rows": [%s,\n],\n}'])
def test_nan_and_trailing_commas_are_read_at_any_size(tmp_path, count, frame):
    question = 'Is "NaN" in [1,] or at http://x? \\' + " é" * 20
    row = json.dumps({"score": float("nan"), "question": question, "answer": "NaN,}", "low": -float("inf")})
    path = saved(tmp_path / "q.json", frame % ",".join([row] * count))
    assert pairs(path) == [(question, "NaN,}")] * count


def test_one_json_line_is_a_row_even_with_a_list_of_objects(tmp_path):
    row = {"question": "Sky?", "choices": [{"text": "red"}, {"text": "blue"}], "answer": "blue"}
    assert pairs(saved(tmp_path / "q.jsonl", json.dumps(row))) == [("Sky?", "B")]


def test_xlsx_finds_the_sheet_and_the_header(tmp_path):
    rows = [["Quiz"], [], [None, "Question", "Answer"], *([None, *pair] for pair in PAIRS)]
    assert pairs(write_xlsx(tmp_path / "q.xlsx", Notes=[["Questions"], ["by us"]], Data=rows)) == PAIRS


def test_xlsx_numbers_read_as_shown_without_losing_digits(tmp_path):
    cells = [
        (7, "000"),
        (1.1, "0.00"),
        (1.2345, "0.00"),
        (0.25, "0%"),
        (-1200, "#,##0"),
        (0.1 + 0.2, "General"),
    ]
    book = openpyxl.Workbook()
    book.active.append(["question", "answer"])
    for n, (value, pattern) in enumerate([*cells, (datetime.date(2024, 1, 2), "dd/mm/yy")], 2):
        book.active.append([f"Q{n}?", value])
        book.active.cell(n, 2).number_format = pattern
    book.save(tmp_path / "q.xlsx")
    golds = [gold for _, gold in pairs(tmp_path / "q.xlsx", answer_type="text")]
    assert golds == ["007", "1.10", "1.2345", "25%", "-1200", "0.3", "2024-01-02"]


@pytest.mark.parametrize(
    ("value", "pattern", "shown"),
    [
        (1234, r"00000\-0000", "00000-1234"),
        (0.5, "#.00", "0.50"),
        (datetime.time(9, 30), "h:mm", "9:30"),
        (datetime.datetime(2024, 1, 2, 9, 30), "yyyy-mm-dd h:mm", "2024-01-02 09:30:00"),
        (True, "General", "true"),
    ],
)
def test_xlsx_codes_and_times(tmp_path, value, pattern, shown):
    book = openpyxl.Workbook()
    book.active.append(["question", "answer"])
    book.active.append(["Q?", value])
    book.active["B2"].number_format = pattern
    book.save(tmp_path / "q.xlsx")
    assert pairs(tmp_path / "q.xlsx", answer_type="text") == [("Q?", shown)]


def with_sheet(path, rows, texts=""):
    """A workbook whose sheet is this XML, as programs other than openpyxl write it."""
    source = write_xlsx(path.with_name("source.xlsx"), Data=[["question", "answer"]])
    namespace = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    sheet = f'<worksheet xmlns="{namespace}"><dimension ref="A1"/><sheetData>{rows}</sheetData></worksheet>'
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(path, "w") as new:
        parts = {name: old.read(name).decode() for name in old.namelist()}
        parts["xl/worksheets/sheet1.xml"] = sheet
        parts["xl/texts.xml"] = f'<sst xmlns="{namespace}">{texts}</sst>'
        entry = f'<Override PartName="/xl/texts.xml" ContentType="{SHARED_STRINGS}"/><Override'
        parts["[Content_Types].xml"] = parts["[Content_Types].xml"].replace("<Override", entry, 1)
        for name, content in parts.items():
            new.writestr(name, content)
    return path


def inline(content):
    return f'<c t="inlineStr"><is>{content}</is></c>'


HEADER_XML = f"<row>{inline('<t>question</t>')}{inline('<t>answer</t>')}</row>"


def test_xlsx_runs_escapes_and_saved_results(tmp_path):
    runs = "<r><t>Two</t></r><r><t>_x000D_\nlines</t></r><rPh sb='0' eb='1'><t>guide</t></rPh>"
    rows = f'{HEADER_XML}<row r="9">{inline(runs)}<c r="B9" t="str"><f>A1</f><v>x</v></c></row>'
    assert pairs(with_sheet(tmp_path / "q.xlsx", rows)) == [("Two\nlines", "x")]


def test_xlsx_texts_in_a_shared_table_as_excel_saves_them(tmp_path):
    rows = "".join(
        f'<row><c t="s"><v>{n}</v></c><c t="s"><v>{n + 1}</v></c></row>' for n in range(0, 2000, 2)
    )
    texts = ["question", "answer", *(f"text {n}" for n in range(1998))]
    path = with_sheet(tmp_path / "q.xlsx", rows, "".join(f"<si><t>{text}</t></si>" for text in texts))
    assert pairs(path) == list(zip(texts[2::2], texts[3::2], strict=True))


def test_xlsx_keeps_long_integers_and_text_that_looks_like_an_escape(tmp_path):
    rows = f'{HEADER_XML}<row><c t="s"><v>0</v></c><c><v>12345678901234567891</v></c></row>'
    path = with_sheet(tmp_path / "q.xlsx", rows, "<si><t>Is _x005F_x000D_ text?</t></si>")
    assert pairs(path, answer_type="text") == [("Is _x000D_ text?", "12345678901234567891")]


def test_xlsx_names_a_shared_formula_that_has_no_saved_value(tmp_path):
    cells = ('<c><f t="shared" si="0" ref="B2:B3">LEN(A2)</f><v>2</v></c>', '<c><f t="shared" si="0"/></c>')
    rows = HEADER_XML + "".join(f"<row>{inline('<t>Q?</t>')}{cell}</row>" for cell in cells)
    with pytest.raises(InputError, match=r"B3 is a formula with no saved value \('=LEN\(A3\)'\)"):
        load(with_sheet(tmp_path / "q.xlsx", rows))


def test_xlsx_keeps_every_row_of_a_long_sheet_and_names_a_bad_one(tmp_path):
    rows = HEADER_XML + "".join(f"<row>{inline(f'<t>Q{n}?</t>')}<c><v>{n}</v></c></row>" for n in range(999))
    assert pairs(with_sheet(tmp_path / "q.xlsx", rows)) == [(f"Q{n}?", str(n)) for n in range(999)]
    bad = f'<row r="2000">{inline("<t>Q?</t>")}<c t="e"><v>#REF!</v></c></row>'
    with pytest.raises(InputError, match=r"row 2000.*#REF!"):
        load(with_sheet(tmp_path / "q.xlsx", rows + bad))
    with pytest.raises(InputError, match="cannot be read as an xlsx"):
        load(with_sheet(tmp_path / "q.xlsx", rows + "<row>"))


@pytest.mark.parametrize(
    ("content", "golds"),
    [
        ("| question | answer |\n|---|:---:|\n| A? | 1 |\n", ["1"]),
        ('question,answer\nA?,"=""007"""\n', ["007"]),
        ("question;answer\nA?;−1.250\nB?;−2,5\n", ["−1250", "−2,5"]),
        ("question,answer\nA?,?\nB?,&&\n", ["?", "&&"]),
    ],
)
def test_odd_spellings_of_gold_answers(tmp_path, content, golds):
    assert [gold for _, gold in pairs(saved(tmp_path / "q.csv", content))] == golds


@pytest.mark.parametrize("gold", ["10-12", "Apollo 11", "1.2.3"])
def test_a_gold_that_loses_something_as_a_number_is_pointed_out(tmp_path, caplog, gold):
    load(
        saved(tmp_path / "q.csv", f"question,answer\nA?,{gold}\n" + "".join(f"Q{n},{n}\n" for n in range(30)))
    )
    assert f"row 2: '{gold}' is compared as a single number" in caplog.text


def test_two_sheets_of_questions_need_a_choice(tmp_path):
    header = ["question", "answer"]
    path = write_xlsx(tmp_path / "q.xlsx", Dev=[header, ["a?", 1]], Test=[header, ["b?", 2]])
    with pytest.raises(InputError, match=r"'Dev', 'Test'.*sheet="):
        load(path)
    assert pairs(path, sheet="test") == [("b?", "2")]


def test_parquet_numbers_gain_no_digits(tmp_path):
    table = pyarrow.table({"question": ["a?", "b?"], "answer": pyarrow.array([0.1, 2], "float32")})
    pyarrow.parquet.write_table(table, tmp_path / "q.parquet")
    assert pairs(tmp_path / "q.parquet") == [("a?", "0.1"), ("b?", "2")]


REFUSED = {
    "row 3: there are 3 values": ("csv", "question,answer\na?,1\nb, or c?,2\n"),
    "row 2: there are 4 values": ("csv", "question,answer,\nb, or c?,2,\n"),
    "row 2: a quoted value": ("csv", 'question,answer\n"a?,1\nb?,2\n'),
    "row 3: the answer is empty": ("csv", "question,answer\na?,1\nb?\n"),
    "row 2: .*#REF!": ("csv", "question,answer\na?,#REF!\n"),
    "no question column.*question_column=": ("csv", "a?,1\nb?,2\n"),
    "several columns that could be the answer": ("csv", "question,answer,answer\na?,1,2\n"),
    "no rows": ("csv", "question,answer\n"),
    "is empty": ("csv", ""),
    "not text in the encoding.*encoding=": ("csv", CSV.encode() * 12_000 + b"\xff,1\n" + CSV.encode()),
    "line 2: this is not text in the encoding utf-8": (
        "csv",
        "question,answer,é\n".encode() + b"Th\xc3 end?,1\n",
    ),
    "item 1: this is not valid JSON": ("json", '{\n"rows": [{"question": None}]}'),
    "line 2 is longer than the limit": ("csv", "question,answer\n" + "x" * 5_000_000 + ",1\n"),
    "limit of 2,000 columns": ("csv", "question" + ",x" * 3000),
    "web page": ("csv", "<!DOCTYPE html><p>Log in"),
    "damaged gzip": ("csv.gz", gzip.compress(CSV.encode())[:-9]),
    "line 4: this is not valid JSON": ("jsonl", LINES + '{"question": "cut'),
    "line 4: '7' is not an object": ("jsonl", LINES + "7\n"),
    "ends before its closing": ("json", json.dumps(ITEMS)[:-1]),
    "split=": ("json", json.dumps({"train": ITEMS, "test": ITEMS})),
    "line 1 is nested deeper": ("json", "[" * 100_000),
    "line 4 is nested deeper": ("jsonl", LINES + '{"question": ' + "[" * 40 + "]" * 40 + "}"),
    "cannot be read as an xlsx": ("xlsx", b"PK\x03\x04 cut short"),
    "old .xls": ("xls", b"\xd0\xcf\x11\xe0 and so on"),
    "cannot be read as Parquet": ("parquet", b"PAR1 cut short"),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_bad_file_is_refused_by_name_and_cause(tmp_path, message):
    suffix, content = REFUSED[message]
    with pytest.raises(InputError, match=rf"q\.{suffix}.*{message}"):
        load(saved(tmp_path / f"q.{suffix}", content))


def test_the_size_limit_counts_unpacked_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10_000)
    with pytest.raises(InputError, match="more than the limit"):
        load(saved(tmp_path / "q.csv.gz", gzip.compress(CSV.encode() * 1000)))
