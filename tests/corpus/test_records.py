import datetime
import json
import zipfile

import pytest
import xlsxwriter

import textkin as tk

ROWS = [
    {"id": "01", "text": "first text", "label": "a"},
    {"id": "02", "text": "second\u2028text", "label": "b"},
]
COLUMNS = {name: [row[name] for row in ROWS] for name in ROWS[0]}
LAYOUTS = {
    "array": json.dumps(ROWS, indent=2),
    "lines": "\r\n\r\n".join(json.dumps(row, ensure_ascii=False) for row in ROWS),
    "indented values": "\n".join(json.dumps(row, indent=2) for row in ROWS),
    "wrapper": json.dumps({"count": 2, "description": "An export", "results": ROWS}),
    "deep wrapper": json.dumps({"status": "ok", "data": {"total": 2, "tickets": ROWS}}),
    "columns": json.dumps(COLUMNS),
    "pandas columns": json.dumps({name: dict(enumerate(cells)) for name, cells in COLUMNS.items()}),
    "pandas split": json.dumps({"columns": list(COLUMNS), "data": [list(row.values()) for row in ROWS]}),
    "by id": json.dumps({row["id"]: {"text": row["text"], "label": row["label"]} for row in ROWS}),
    "grid": json.dumps([list(COLUMNS), *(list(row.values()) for row in ROWS)]),
}


@pytest.mark.parametrize(
    ("layout", "name"),
    [(layout, name) for layout in LAYOUTS for name in ("t.json", "t")]
    + [(layout, "t.jsonl") for layout in ("array", "lines", "indented values")],
)
def test_json_layouts(save, layout, name):
    corpus = tk.read(save(name, LAYOUTS[layout]))
    assert [corpus.ids, corpus.texts, corpus.labels] == list(COLUMNS.values())


def test_one_record_with_a_list_of_objects_is_one_document(save):
    record = {"id": 1, "body": "the question", "replies": [{"by": "a"}, {"by": "b"}]}
    assert tk.read(save("t.jsonl", json.dumps(record))).texts == ["the question"]


def test_uneven_records(save):
    lines = [
        r'{"id": 12345678901234567890123, "post": {"body": "half an emoji \ud83d"}, "labels": ["a", " b", "a"]}',
        '{"id": 2, "post": {"bo',
        '{"id": "x", "labels": "c"}',
        '{"id": 4, "post": {"body": 12}, "labels": null}',
    ]
    corpus = tk.read(save("t.jsonl", "\n".join(lines)), text="post.body")
    assert corpus.ids == ["12345678901234567890123", "x", "4"]
    assert corpus.texts == ["half an emoji \ufffd", "", "12"]
    assert corpus.labels == [["a", "b"], ["c"], []]
    assert [where for where, _ in corpus.skipped] == ["line 2"]


def test_broken_json_names_the_place(save):
    with pytest.raises(tk.InputError, match="line 2 column"):
        tk.read(save("t.json", '[{"text": "a"},\n{"text": }]'))


@pytest.fixture
def workbook(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "t.xlsx", {"default_date_format": "yyyy-mm-dd"}) as book:
        book.add_worksheet("Notes").write_column(0, 0, ["text", "Exported for the support team"])
        sheet = book.add_worksheet("March")
        sheet.write(1, 1, "Tickets of March")
        sheet.write_row(3, 1, ["ID", "Opened", "Body", "Queue", "Cost"])
        sheet.write_row(4, 1, ["00012", datetime.date(2024, 3, 1), "My card is lost", 1, 2.5])
        sheet.write_row(6, 1, [13, datetime.date(2024, 3, 2), 404, 2, 3])
    return path


def test_workbook_with_a_title_and_a_notes_sheet(workbook):
    corpus = tk.read(workbook, label="queue")
    assert (corpus.ids, corpus.texts, corpus.labels) == (
        ["00012", "13"],
        ["My card is lost", "404"],
        ["1", "2"],
    )
    assert corpus.columns.row(0) == ("00012", datetime.date(2024, 3, 1), "My card is lost", 1, 2.5)


def test_a_label_merged_down_rows_belongs_to_each(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("C2", ["text", "first", "second", "third"])
        sheet.write("B2", "label")
        sheet.merge_range("B3:B4", "cards")
    assert tk.read(path).labels == ["cards", "cards", None]


def test_choosing_a_sheet(workbook):
    assert len(tk.read(workbook, sheet="notes")) == len(tk.read(workbook, sheet=1)) == 1
    with pytest.raises(tk.InputError, match="the sheets are 'Notes', 'March'"):
        tk.read(workbook, sheet="April")


def open_document(path, kind, body):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("mimetype", f"application/vnd.oasis.opendocument.{kind}")
        file.writestr("META-INF/manifest.xml", "<manifest/>")
        file.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:{kind}>{body}"
            f"</office:{kind}></office:body></office:document-content>",
        )
    return path


def test_an_ods_workbook(tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(
        f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>"
        for row in [("id", "text"), ("01", "first text"), ("02", "second text")]
    )
    sheet = f'<table:table table:name="March">{rows}</table:table>'
    corpus = tk.read(open_document(tmp_path / "t.ods", "spreadsheet", sheet))
    assert (corpus.ids, corpus.texts) == (["01", "02"], ["first text", "second text"])


def test_other_zipped_documents_are_not_taken_for_workbooks_or_archives(tmp_path):
    open_document(tmp_path / "a.odt", "text", "<text:p>a letter</text:p>")
    for name, parts in {
        "a.pptx": ["[Content_Types].xml", "ppt/presentation.xml"],
        "a.epub": ["mimetype", "META-INF/container.xml"],
    }.items():
        with zipfile.ZipFile(tmp_path / name, "w") as file:
            for part in parts:
                file.writestr(part, "<some>markup</some>")
    for path in tmp_path.iterdir():
        with pytest.raises(tk.InputError, match="save it as PDF"):
            tk.read(path)
    (tmp_path / "b.txt").write_text("a note")
    corpus = tk.read(tmp_path)
    assert (corpus.ids, len(corpus.skipped)) == (["b.txt"], 3)


def test_a_web_page_named_xls_is_named_as_such(tmp_path):
    (path := tmp_path / "export.xls").write_text("<table><tr><td>text</td></tr></table>")
    with pytest.raises(tk.InputError, match="web page, not a workbook"):
        tk.read(path)
