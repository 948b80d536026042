import csv
import gc
import gzip
import io
import json
import random
import tempfile
import tracemalloc

import polars as pl
import pytest
from click.testing import CliRunner
from polars.testing import assert_frame_equal

import textkin as tk
from textkin.api import predict as predictions
from textkin.cli import main
from textkin.corpus import charsets, keep_columns, output, pieces, raw, rows, write_table
from textkin.corpus.pieces import Pieces, Spool
from textkin.corpus.reader import read_batches
from textkin.learn.classify.cut_offs import CutOffs
from textkin.store.models import read_model

WORDS = ["parcel", "late", "café", 'a "b"', "x,y", "two\nlines", "refund", "card"]


def shrink(patch, n_bytes):
    """Make a file of a few kilobytes behave as one of many megabytes."""
    patch.setattr(raw, "BLOCK_BYTES", n_bytes)
    patch.setattr(charsets, "_EVIDENCE_BYTES", n_bytes)
    patch.setattr(rows, "_LARGE_BYTES", 0)
    patch.setattr(rows, "_HEADER_BYTES", 1)
    patch.setattr(pieces, "HELD_BYTES", n_bytes)
    patch.setattr(output, "HELD_BYTES", n_bytes)
    patch.setattr(pieces, "_PARTITION_ROWS", max(n_bytes // 40, 16))
    patch.setattr(predictions, "_CHUNK_BYTES", n_bytes)


def table(n_rows, n_words=9):
    rng = random.Random(0)
    texts = [" ".join(rng.choices(WORDS, k=rng.randrange(n_words))) for _ in range(n_rows)]
    ids = [f"{row % (n_rows - 20):03}" for row in range(n_rows)]
    return pl.DataFrame(
        {"id": ids, "text": texts, "label": rng.choices("ab", k=n_rows), "cost": range(n_rows)}
    )


def outcome(read):
    try:
        corpus = read()
    except tk.InputError as error:
        return str(error)
    columns = corpus.columns
    return corpus.ids, corpus.texts, corpus.labels, corpus.skipped, columns.schema, columns.rows()


def in_pieces(path, monkeypatch):
    """What the file gives, having checked that small pieces on disk give what one in memory does."""
    expected = outcome(lambda: tk.read(path))
    with monkeypatch.context() as patch, Spool(spills=True) as spool:
        shrink(patch, 200)
        assert outcome(lambda: read_batches(spool, path).whole()) == expected, path.read_bytes()
    return expected


def random_delimited(rng, separator):
    names = rng.choice([("id", "text", "label"), ("Ticket ID", "Body"), ("text",), ("id", "", "text")])
    out = io.StringIO()
    out.write(rng.choice(["", "", "Tickets of March\n\n"]))
    writer = csv.writer(out, delimiter=separator, lineterminator=rng.choice(["\n", "\r\n"]))
    writer.writerows([names] if rng.random() < 0.8 else [])
    for row, text in enumerate(table(25)["text"]):
        cells = {"id": rng.choice([row, row // 2, ""]), "Ticket ID": row, "label": rng.choice("ab"), "": ""}
        writer.writerow(cells.get(name, text) for name in names)
    return out.getvalue()


def random_json_lines(rng):
    values = rng.sample([1, 2.5, 3.0, 2**60, float("nan"), True, None, "s", [1, "a"], [], {"k": 1}, {}], 2)
    turn = rng.randrange(25)
    records = (
        {"id": rng.choice([row, row // 2]), "text": text, **({"x": values[row > turn]} if row % 7 else {})}
        for row, text in enumerate(table(25)["text"])
    )
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "txt", "jsonl", "json"])
def test_untidy_and_damaged_files_read_alike_in_pieces(suffix, save, monkeypatch):
    rng, n_read = random.Random(suffix), 0
    for _ in range(30):
        text = random_json_lines(rng) if "json" in suffix else random_delimited(rng, ",\t"[suffix == "tsv"])
        damage = ['"', '""', ' "', "\n", "\r", ",", "\t", "{", "]", "\n{}\n".format(text.partition("\n")[0])]
        for extra in rng.choices(damage, k=rng.choice([0, 1, 3])):
            at = rng.randrange(len(text))
            text = text[:at] + extra + text[at:]
        n_read += not isinstance(in_pieces(save(f"t.{suffix}", text), monkeypatch), str)
    assert n_read > 15


def test_a_block_is_cut_only_where_more_text_cannot_change_its_rows():
    rng = random.Random(0)
    for _ in range(3000):
        start, rest = ("".join(rng.choices(["x", " ", ",", '"', '""', "\n", "\r"], k=8)) + "\n" for _ in "ab")
        text, end = start + rest, rows._end_of_sure_rows(start, ",")
        parts = [*rows.split_rows(text[:end], ","), *rows.split_rows(text[end:], ",")]
        assert [row for _, row in parts] == [row for _, row in rows.split_rows(text, ",")], text


def test_ids_repeated_far_apart_are_numbered(save, monkeypatch, caplog):
    typed = ["7", "", "7#2", *map(str, range(100, 200)), "7", "#2", "7#2", " 7"]
    path = save("t.csv", "id,text\n" + "".join(f"{id},some words\n" for id in typed))
    ids = in_pieces(path, monkeypatch)[0]
    assert ids == ["7", "#2", "7#2", *typed[3:-4], "7#3", "#2#2", "7#2#2", "7#4"]
    assert caplog.text.count("'#2', '7#3', '#2#2' and 2 more") == 2


@pytest.mark.parametrize(("last", "first_id"), [(999, "100"), (100, "1")])
def test_a_key_column_is_the_id_only_if_all_of_it_differs(last, first_id, save, monkeypatch):
    path = save(
        "t.csv", "Ticket ID,text\n" + "".join(f"{id},some words\n" for id in [*range(100, 200), last])
    )
    assert in_pieces(path, monkeypatch)[0][0] == first_id


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_the_first_accent_may_come_late(encoding, save, monkeypatch):
    texts = ["my parcel is late"] * 100 + ["The café’s crème brûlée never came"]
    assert in_pieces(save("t.csv", "\n".join(["text", *texts]).encode(encoding)), monkeypatch)[1] == texts


def test_a_wrong_encoding_names_the_line(save, monkeypatch):
    shrink(monkeypatch, 200)
    with pytest.raises(tk.InputError, match="byte e9 on line 102"):
        tk.read(
            save("t.csv", b"text\n" + b"my parcel is late\n" * 100 + b"caf\xe9 au lait"), encoding="utf-8"
        )


def test_files_of_a_folder_with_other_columns_and_types(tmp_path, monkeypatch):
    (folder := tmp_path / "in").mkdir()
    table(60).write_parquet(folder / "a.parquet")
    table(50).select("cost", Text="text", extra=1.5).write_csv(folder / "b.csv")
    (folder / "c.parquet").write_bytes((folder / "a.parquet").read_bytes()[:-9])
    ids, *_, skipped, schema, cells = in_pieces(folder, monkeypatch)
    assert (len(ids), [where for where, _ in skipped]) == (110, ["c.parquet"])
    assert (schema.names()[3:], cells[59][3:], cells[60][3:]) == (
        ["cost", "extra", "file"],
        ("59", None, "a.parquet"),
        ("0", "1.5", "b.csv"),
    )


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path, frame = tmp_path_factory.mktemp("model") / "a.textkin", table(200)
    tk.save(tk.KNNClassifier().fit(frame["text"], frame["label"]), path)
    return path


def saved_as(form, frame, folder):
    """The arguments and the standard input that give `predict` this table."""
    text = frame.write_csv()
    if form == "stdin":
        return ["-"], gzip.compress(frame.write_ndjson().encode())
    if form == "folder":
        (folder := folder / "parts").mkdir(exist_ok=True)
        for number, part in enumerate(frame.iter_slices(len(frame) // 3)):
            part.write_parquet(folder / f"{number}.parquet")
        return [str(folder)], None
    path = folder / form
    if form in ("t.parquet", "t.jsonl"):
        write_table(frame, path)
        return [str(path)], None
    content, options = {
        "t.csv": (text.encode(), []),
        "t.tsv.gz": (gzip.compress(frame.write_csv(separator="\t").encode()), []),
        "export": (f"Tickets of March\n\n{text}".encode("cp1252"), ["--format=csv", "--encoding=cp1252"]),
    }[form]
    path.write_bytes(content)
    return [str(path), *options], None


def predict(model, arguments, piped, *options):
    return CliRunner().invoke(
        main, ["predict", str(model), *arguments, *options], piped, catch_exceptions=False
    )


FORMS = ["t.csv", "t.tsv.gz", "export", "t.jsonl", "t.parquet", "folder", "stdin"]


@pytest.mark.parametrize("form", FORMS)
def test_predict_in_pieces_writes_what_the_whole_corpus_gives(form, model, tmp_path, monkeypatch):
    arguments, piped = saved_as(form, table(150), tmp_path)
    if piped:
        (tmp_path / "piped").write_bytes(piped)
    corpus = tk.read(
        tmp_path / "piped" if piped else arguments[0], encoding="cp1252" if arguments[1:] else None
    )
    whole = keep_columns(
        predictions._table(read_model(model), CutOffs({}, 0.6), True, corpus.docs, corpus.ids), corpus
    )
    for suffix in ("csv", "jsonl", "parquet"):
        write_table(whole, tmp_path / f"whole.{suffix}")

    shrink(monkeypatch, 2000)
    options = ["--explain", "--min-confidence=0.6", "--keep-columns"]
    assert predict(model, arguments, piped, *options).stdout_bytes == (tmp_path / "whole.csv").read_bytes()
    for suffix in ("csv", "jsonl", "parquet"):
        predict(model, arguments, piped, *options, "-o", tmp_path / f"out.{suffix}")
    for suffix in ("csv", "jsonl"):
        assert (tmp_path / f"out.{suffix}").read_bytes() == (tmp_path / f"whole.{suffix}").read_bytes()
    assert_frame_equal(pl.read_parquet(tmp_path / "out.parquet"), whole)


@pytest.mark.parametrize("form", FORMS)
def test_predict_holds_no_more_of_a_longer_input(form, model, tmp_path, monkeypatch):
    """Python's memory is traced. That of polars is not, so the frames alive are weighed at each trip to disk."""
    shrink(monkeypatch, 40_000)
    monkeypatch.setattr(pieces, "_PARTITION_ROWS", 200)
    monkeypatch.setattr("textkin.corpus.delimited._SAMPLE_BYTES", 5000)
    monkeypatch.setattr("textkin.corpus.reader._TELLING_BYTES", 5000)
    monkeypatch.setattr("textkin.api.scoring._STEP", 20)
    monkeypatch.setattr(
        predictions,
        "_table",
        lambda *given: pl.DataFrame({"id": given[-1], "prediction": given[-2], "confidence": 1.0}),
    )
    weights = []

    def weighing(method):
        def weighed(*arguments):
            alive = (one for one in gc.get_objects() if type(one) in (pl.DataFrame, pl.Series))
            weights.append(sum(one.estimated_size() for one in alive))
            return method(*arguments)

        return weighed

    def peaks(n_rows):
        frame = table(n_rows).with_columns(pl.col("text") + " and so on" * 200 + pl.col("id"))
        arguments, piped = saved_as(form, frame, tmp_path)
        weights.clear()
        gc.freeze()  # Leaves only new objects to look through.
        tracemalloc.start()
        try:
            assert not predict(
                model, arguments, piped, "--keep-columns", "-o", tmp_path / "out.csv"
            ).exit_code
            return max(weights), tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
            gc.unfreeze()

    predict(model, *saved_as(form, table(3000), tmp_path))  # for the imports
    for name in ("_spill", "_load"):
        monkeypatch.setattr(Spool, name, weighing(getattr(Spool, name)))
    added = 600 * 2000
    for short, long in zip(peaks(150), peaks(750), strict=True):
        assert long - short < added / 3


def test_a_late_failure_prints_nothing_and_leaves_the_old_file(model, save, monkeypatch):
    shrink(monkeypatch, 2000)
    monkeypatch.setattr("textkin.corpus.limits.DOCUMENT_CHARACTERS", 1000)
    data, out = save("t.csv", table(200).write_csv() + f"last,{'word ' * 300},a,1\n"), save("out.csv", "old")
    for options in ([], ["-o", out]):
        result = predict(model, [str(data)], None, *options)
        assert (result.exit_code, result.stdout, out.read_text()) == (1, "", "old")
        assert "t.csv: document 'last' has 1,500 characters" in result.stderr


def test_a_full_temporary_folder_is_named_and_skips_no_file(model, tmp_path, monkeypatch):
    class Full(io.BytesIO):
        def write(self, data):
            raise OSError(28, "No space left on device")

    shrink(monkeypatch, 2000)
    monkeypatch.setattr(tempfile, "TemporaryFile", Full)
    result = predict(model, *saved_as("folder", table(300), tmp_path))
    assert result.exit_code == 1
    assert "(No space left on device); set TMPDIR" in result.stderr


def test_cut_and_sample_do_not_depend_on_the_frames():
    whole, rng = pl.DataFrame({"n": range(2000)}), random.Random(0)
    for _ in range(20):
        ends = sorted(rng.choices(range(2001), k=8))
        run = Spool().store(whole[start:stop] for start, stop in zip([0, *ends], [*ends, 2000], strict=True))
        step = rng.choice([100, 333, 2000, 5000])
        assert [frame.rows() for frame in run.cut(step)] == [
            frame.rows() for frame in whole.iter_slices(step)
        ]
        assert run.sample().equals(Pieces.of(whole).sample())
