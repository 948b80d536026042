import logging

import polars as pl
import pytest

import textkin as tk

TICKETS = """Ticket ID,Link,Subject,Details,Queue
T-1,https://example.org/tickets/first/of/many/long/links,Card,My card has not come yet,cards
T-2,https://example.org/tickets/second/of/many/long/links,Login,,
T-3,https://example.org/tickets/third/of/many/long/links,,I was charged twice today, Billing
"""


def test_columns_are_found_and_announced(save, caplog):
    with caplog.at_level(logging.INFO, "textkin"):
        corpus = tk.read(save("t.csv", TICKETS))
    assert corpus.texts == corpus.docs == ["My card has not come yet", "", "I was charged twice today"]
    assert (corpus.ids, corpus.labels, corpus.matrix) == (["T-1", "T-2", "T-3"], None, None)
    assert "text from 'Details', ids from 'Ticket ID'" in caplog.text


def test_named_columns_match_in_any_case_and_are_joined(save):
    corpus = tk.read(save("t.csv", TICKETS), ["subject", "DETAILS"], "queue", "ticket_id")
    assert corpus.texts == ["Card\n\nMy card has not come yet", "Login", "I was charged twice today"]
    assert corpus.labels == ["cards", None, "Billing"]


def test_repeated_and_blank_ids_stay_apart(save):
    corpus = tk.read(save("t.csv", "id,text\n7,a\n7,b\n7#2,c\n,d\n7,e\n"))
    assert corpus.ids == ["7", "7#3", "7#2", "#4", "7#4"]
    assert corpus.column("ID").to_list() == ["7", "7", "7#2", None, "7"]


def test_labels_are_as_typed(save):
    corpus = tk.read(save("t.csv", "text,label\na,01\nb,1.0\nc,NA\0\nd,None\ne,cafe\u0301\nf,café\u00a0\n"))
    assert corpus.labels == ["01", "1.0", "NA", "None", "café", "café"]


def test_typed_parquet_columns(tmp_path):
    frame = pl.DataFrame(
        {"id": [1, 2], "text": ["a b", None], "y": [1.0, float("nan")], "labels": [[3, 4], None]}
    )
    frame.write_parquet(path := tmp_path / "t [1].parquet")
    corpus = tk.read(path)
    assert (corpus.ids, corpus.texts, corpus.labels) == (["1", "2"], ["a b", ""], [["3", "4"], []])
    assert tk.read(path, label="y").labels == ["1", None]


@pytest.mark.parametrize(
    ("name", "content", "options", "cause"),
    [
        ("t.csv", "", {}, "is empty"),
        ("t.csv", "\ufeff\n", {}, "is empty"),
        ("t.csv", "id,text\n", {}, "header but no rows"),
        ("t.csv", "text\n", {}, "no documents"),
        ("t.csv", "Ticket,Customer wrote,Queue\n", {}, "header but no rows"),
        ("t.csv", TICKETS, {"text": "Body"}, "no column 'Body'; the columns are 'Ticket ID', 'Link'"),
        ("t.csv", "id,label\n1,a\n", {}, "no column looks like text"),
        ("t.csv", "id,text\n1,\n", {}, "every row is blank"),
        ("t.csv", "text,TEXT\na,b\n", {"text": "Text"}, "type it exactly"),
        ("t.csv", "id,text,label\n1,a,b,c\n2,a,b,c\n", {}, "line 2 does not fit"),
        ("t.csv", TICKETS, {"format": "rtf"}, "unknown format"),
        ("t.csv", TICKETS, {"sheet": 2}, "no sheets"),
        ("t.csv.gz", b"\x1f\x8b\x08\0\0", {}, "not a readable compressed file"),
        ("t.parquet", "PAR1 cut short", {}, "not a readable Parquet"),
        ("t.xlsx", b"PK\x03\x04 cut short", {}, "not a readable zip"),
        ("t.png", b"\x89PNG\r\n\x1a\n" + bytes(range(256)), {}, "not text"),
        ("t.rtf", r"{\rtf1\ansi Hello}", {}, "RTF"),
        ("t.doc", b"\xd0\xcf\x11\xe0" + bytes(600), {}, "save it as .docx"),
    ],
)
def test_bad_input_gets_one_line(save, name, content, options, cause):
    with pytest.raises(tk.InputError, match=cause) as error:
        tk.read(save(name, content), **options)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize("path", ["absent.csv", ""])
def test_missing_file(path):
    with pytest.raises(tk.InputError, match="no such file"):
        tk.read(path)


@pytest.mark.parametrize(("name", "label"), [("r8", "label"), ("webkb", "label"), ("banking77", "label")])
def test_real_parquet_files(shared_data, name, label):
    path = shared_data / f"{name}.parquet"
    corpus, frame = tk.read(path), pl.read_parquet(path)
    assert [corpus.ids, corpus.texts, corpus.labels] == [
        frame[name].to_list() for name in ("id", "text", label)
    ]


def test_a_cell_of_html_gives_its_visible_text(save):
    page = '<div style="color:#333"><p>Card &amp; bank</p><p>Thanks</p></div>'
    prose = ["<div> is not centred", "why use <p>", "<person> wrote to <place>"]
    corpus = tk.read(save("t.csv", pl.DataFrame({"id": list("abcd"), "text": [page, *prose]}).write_csv()))
    assert corpus.texts == ["Card & bank\n\nThanks", *prose]
    assert corpus.column("text")[0] == page


@pytest.mark.parametrize("name", ["Nr.", "Numéro", "Номер", "Ticket number", "#"])
def test_a_column_of_distinct_numbers_by_another_name_is_the_id(name, tmp_path):
    (tmp_path / "a.csv").write_text(f"{name},text\n007,the printer jams\n009,no signal\n", "utf-8")
    assert tk.read(tmp_path / "a.csv").ids == ["007", "009"]


def test_the_label_cannot_be_part_of_the_text(tmp_path):
    (tmp_path / "a.csv").write_text("body,queue\nthe printer jams,print\n")
    with pytest.raises(tk.InputError, match="both text and label"):
        tk.read(tmp_path / "a.csv", text=["body", "queue"], label="Queue")


def test_a_model_is_not_read_as_documents(tmp_path):
    tk.save(tk.Vectorizer().fit(["one text"]), tmp_path / "a.textkin")
    with pytest.raises(tk.InputError, match="it is a textkin model"):
        tk.read(tmp_path / "a.textkin")


def test_a_column_named_like_a_pattern_is_refused(save):
    with pytest.raises(tk.InputError, match="rename the column"):
        tk.read(save("t.csv", "id,^x$\n1,My card has not come yet\n"))
