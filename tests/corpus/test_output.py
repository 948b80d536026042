import csv
import datetime
import io
import os
import zipfile

import polars as pl
import pytest
from python_calamine import CalamineWorkbook

import textkin as tk
from textkin.corpus import check_destination, check_output, keep_columns, replacing, write_table, xlsx

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "{=1}", "<r><t>x</t></r>", "http://example.org"]
FRAME = pl.DataFrame({"id": ["007", "8"], "text": ['é, "b"\nc', "d\te"], "labels": [["x", "y,z"], []]})


def sheets(path):
    book = CalamineWorkbook.from_path(path)
    return [book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in book.sheet_names]


@pytest.mark.parametrize("name", ["t.csv", "t.TSV", "t.jsonl", "t.parquet", "t.xlsx"])
def test_every_format_reads_back(tmp_path, name):
    write_table(FRAME, tmp_path / name)
    corpus = tk.read(tmp_path / name)
    assert [corpus.ids, corpus.texts, corpus.labels] == [column.to_list() for column in FRAME]
    assert os.listdir(tmp_path) == [name]


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl", "t.parquet", "t.xlsx"])
@pytest.mark.parametrize("n_rows", [0, 1])
def test_any_column_type_is_writable(tmp_path, name, n_rows):
    moment = datetime.datetime(2024, 1, 2, 3, 4)
    values = [
        None,
        float("inf"),
        float("nan"),
        b"x",
        {"a": 1},
        [moment],
        moment,
        moment.time(),
        moment - moment,
    ]
    frame = pl.DataFrame({f"c{n}": [value] for n, value in enumerate(values)})
    frame = frame.with_columns(
        zoned=pl.col("c6").dt.replace_time_zone("UTC"), kind=pl.lit("k", pl.Categorical)
    )
    write_table(frame.head(n_rows), tmp_path / name)
    assert not n_rows or tk.read(tmp_path / name, text="kind").texts == ["k"]


def test_formulas_stay_text_in_csv(tmp_path, capsysbinary):
    numbers = ["-0.5", "+1", "-1e-3", "-"]
    frame = pl.DataFrame({"=name": FORMULAS + numbers}).with_columns(score=-0.5)
    write_table(frame, tmp_path / "t.csv")
    write_table(frame, None)
    written = (tmp_path / "t.csv").read_bytes()
    assert capsysbinary.readouterr().out == written
    texts, scores = zip(*csv.reader(io.StringIO(written.decode())), strict=True)
    assert list(texts) == ["'=name", *(f"'{text}" for text in FORMULAS[:6]), *FORMULAS[6:], *numbers]
    assert set(scores[1:]) == {"-0.5"}


def test_standard_output_that_takes_a_byte_at_a_time_gets_everything(monkeypatch):
    class Trickle(io.BytesIO):
        def write(self, data):
            return super().write(data[:1])

    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(out := Trickle(), encoding="ascii"))
    write_table(pl.DataFrame({"text": ["é"]}), None)
    assert out.getvalue() == "text\né\n".encode()


def test_formulas_stay_text_in_xlsx(tmp_path):
    frame = pl.DataFrame({"=name": FORMULAS}).with_columns(score=pl.lit(-0.1, pl.Float32), big=2**60)
    write_table(frame, path := tmp_path / "t.xlsx")
    assert sheets(path) == [[frame.columns, *([text, -0.1, str(2**60)] for text in FORMULAS)]]
    assert b"<f>" not in zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml")


def test_xlsx_limits_lose_nothing(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(xlsx, "SHEET_ROWS", 3)
    texts = ["ab" * 40_000, "short", "😀" * 20_000]
    write_table(pl.DataFrame({"text": texts}), path := tmp_path / "t.xlsx")
    rows = [row for sheet in sheets(path) for row in sheet[1:]]
    assert ["".join(row) for row in rows] == texts
    assert max(len(cell.encode("utf-16-le")) for row in rows for cell in row) <= 2 * 32_767
    assert len(caplog.records) == 2


def test_bad_destinations_are_refused(save, tmp_path):
    source = save("in/a/t.csv", "text\nwords\n")
    (tmp_path / "soft.csv").symlink_to(source)
    (tmp_path / "hard.csv").hardlink_to(source)
    for name in ("in/a/t.csv", "in/../in/a/t.csv", "soft.csv", "hard.csv"):
        for inputs in ([source], [None, "-", tmp_path / "in"]):
            with pytest.raises(tk.InputError, match="will not overwrite"):
                write_table(FRAME, tmp_path / name, inputs=inputs)
    assert source.read_text() == "text\nwords\n"
    with pytest.raises(tk.InputError, match="end its name with"):
        check_output(tmp_path / "t.doc")
    with pytest.raises(tk.InputError, match="no folder"):
        check_output(tmp_path / "absent/t.csv")
    with pytest.raises(tk.InputError, match="is a folder"):
        check_destination(tmp_path)
    check_output(tmp_path / "in/new.csv", [tmp_path / "in"])


def test_a_failed_write_leaves_the_old_file(save, tmp_path):
    path = save("model", "old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert (path.read_text(), os.listdir(tmp_path)) == ("old", ["model"])


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_replacing_keeps_links_and_permissions(save, tmp_path):
    path = save("model", "old")
    path.chmod(0o640)
    (link := tmp_path / "link").symlink_to(path)
    with replacing(link) as draft:
        draft.write_text("new")
    assert (path.read_text(), path.stat().st_mode & 0o777, link.is_symlink()) == ("new", 0o640, True)


def test_keep_columns(save):
    corpus = tk.read(save("t.csv", "ID,text,Score,input_Score\n1,first,a,b\n2,second,c,d\n"))
    kept = keep_columns(pl.DataFrame({"id": ["2", "2", "1"], "score": [3, 2, 1]}), corpus)
    assert kept.columns == ["id", "score", "text", "input_Score_2", "input_Score"]
    assert kept.rows()[1:] == [("2", 2, "second", "c", "d"), ("1", 1, "first", "a", "b")]
    assert keep_columns(kept.select("id").clear(), corpus).shape == (0, 4)


def test_keep_columns_with_repeated_ids(save):
    corpus = tk.read(save("t.csv", "id,text\n7,first\n7,second\n"))
    kept = keep_columns(pl.DataFrame({"id": corpus.ids}), corpus)
    assert kept.rows() == [("7", "7", "first"), ("7#2", "7", "second")]
