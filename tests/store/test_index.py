import json
import os
import random
import re
import signal
import sqlite3
import subprocess
import sys
import threading
import urllib.request
from contextlib import closing
from pathlib import Path
from wsgiref.simple_server import make_server

import polars as pl
import pytest
from click.testing import CliRunner
from polars.testing import assert_frame_equal

import textkin as tk
from textkin.api import index as index_module
from textkin.cli import main
from textkin.search import segment_search, segments
from textkin.store.index_file import IndexFile

EXAMPLES = Path(__file__).parents[2] / "examples"
TICKETS = tk.read(EXAMPLES / "tickets.csv", "body")
QUERIES = [*tk.read(EXAMPLES / "new-tickets.csv", "body").texts, "zzz", "", "charged charged twice qqq"]
VECTOR_MEASURES = [name for name, kind in tk.measures.catalogue().items() if kind.takes_rows]


def table(texts):
    return pl.DataFrame(
        {"id": list(texts), "text": list(texts.values())}, {"id": pl.String, "text": pl.String}
    )


def on_disk(path):
    """Read by another process, as closing a file would drop this one's locks on it."""
    return subprocess.check_output(["cat", *path.parent.glob(f"{path.name}*")])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "tickets.index"


@pytest.fixture
def index(path):
    with tk.Index(path) as index:
        index.add(TICKETS, columns="queue")
        yield index


@pytest.fixture
def small_segments(monkeypatch):
    for module in (segments, index_module):
        monkeypatch.setattr(module, "MOST_DOCUMENTS", 16)


@pytest.mark.parametrize("seed", range(3))
def test_after_any_changes_results_are_those_of_the_texts(path, seed, small_segments, monkeypatch):
    draw, live = random.Random(seed), {}
    with tk.Index(path) as index:
        for step in range(12):
            ids = [str(id) for id in draw.sample(range(70), draw.choice([1, 1, 5, 30]))]
            for id in ids:
                live.pop(id, None)
            if step % 3 == 2:
                index.remove(ids)
            else:
                live |= (added := {id: draw.choice([*TICKETS.texts, "", "the"]) for id in ids})
                index.add(
                    tk.Corpus(ids, list(added.values()), None, None, table(added), [], ["text"], None, "id")
                )
            assert (len(index), index.read().ids) == (len(live), list(live))
            # Odd steps read only the queries' postings, as a large index would.
            monkeypatch.setattr(segment_search, "_DOCUMENTS_PER_QUERY", 0 if step % 2 else 500)
            if any(live.values()):
                expected = tk.similar(table(live), query=QUERIES, measure="bm25")
                assert_frame_equal(tk.similar(index, query=QUERIES), expected)


@pytest.mark.parametrize("measure", VECTOR_MEASURES)
def test_every_measure_on_counts_scores_as_on_the_file(path, measure, small_segments):
    with tk.Index(path) as index:
        index.add(TICKETS)
        assert_frame_equal(
            tk.similar(QUERIES, to=index, measure=measure), tk.similar(QUERIES, to=TICKETS, measure=measure)
        )


def test_a_measure_on_texts_reads_them(index):
    assert_frame_equal(
        tk.similar(QUERIES, to=index, measure="phrase"), tk.similar(QUERIES, to=TICKETS, measure="phrase")
    )


@pytest.mark.parametrize("per_query", [0, 500])
@pytest.mark.parametrize("measure", ["bm25", "cosine"])
def test_where_filters_before_the_best_are_cut(index, measure, per_query, monkeypatch):
    monkeypatch.setattr(segment_search, "_DOCUMENTS_PER_QUERY", per_query)
    queues = dict(zip(TICKETS.ids, TICKETS.column("queue"), strict=True))
    everything = index.nearest("my order was charged twice", 90, measure)
    wanted = [match for match in everything if queues[match[0]] == "shipping"][:3]
    assert wanted != everything[:3]
    assert index.nearest("my order was charged twice", 3, measure, where={"Queue": " SHIPPING"}) == wanted
    assert index.nearest("charged", where={"queue": "none"}) == []
    with pytest.raises(tk.InputError, match="keeps no column 'team'; it keeps 'queue'"):
        index.nearest("charged", where={"team": "a"})


@pytest.mark.parametrize("measure", ["learned", "learned-bm25"])
def test_a_large_index_reranks_with_vectors_that_it_stores(index, path, measure, monkeypatch):
    exact = dict(index.nearest(QUERIES[0], 90, measure))
    monkeypatch.setattr(index_module, "MOST_SCORED", 10)
    fits, fit = [], segment_search.SegmentSearch.vocabulary
    monkeypatch.setattr(
        segment_search.SegmentSearch, "vocabulary", lambda *given: fits.append(1) or fit(*given)
    )
    reranked = index.nearest(QUERIES[0], 90, measure)
    assert dict(reranked) == pytest.approx(
        {id: exact[id] for id, _ in index.nearest(QUERIES[0], 90)}, abs=1e-6
    )
    with tk.Index(path) as other:
        assert other.nearest(QUERIES[0], 90, measure) == reranked
        for n_added, n_fits in ((10, 1), (30, 2)):
            other.add(table({f"new {row}": f"{TICKETS.texts[row]} again" for row in range(n_added)}))
            assert other.nearest(QUERIES[0], 1, measure)
            assert len(fits) == n_fits


def test_rows_without_ids_never_replace_each_other(path):
    with tk.Index(path) as index:
        assert index.nearest("fox") == []
        index.add(["red fox", "blue hen"])
        assert index.add(["green frog", "red fox"])["replaced"].to_list() == [False, True]
        assert index.read().texts == ["blue hen", "green frog", "red fox"]


def test_removed_and_replaced_text_leaves_the_disk(path):
    draw = random.Random(0)
    live = {str(id): f"secret{id}x " + "filler words " * draw.choice([1, 20, 100, 1500]) for id in range(300)}
    with tk.Index(path) as index:
        for start in range(0, 320, 40):
            index.add(table(dict(list(live.items())[start : start + 40])))
        gone = []
        for step in range(10):
            gone += (ids := draw.sample(sorted(live.keys() - gone), 25))
            index.add(table(dict.fromkeys(ids, "replaced"))) if step % 2 else index.remove(ids)
            stored = {id.decode() for id in re.findall(rb"secret(\d+)x", on_disk(path))}
            assert stored == live.keys() - gone


KILLED = """
import os, signal, sys, textkin as tk
from textkin.store.index_file import IndexFile
index = tk.Index(sys.argv[1])
index.add(["a kept walrus"])
index.remove("00001")
IndexFile.write_settings = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
index.add([f"lost narwhal {number} " * 200 for number in range(3000)])
"""


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_kill_keeps_finished_changes_and_no_other(index, path):
    index.close()
    assert subprocess.run([sys.executable, "-c", KILLED, path]).returncode == -signal.SIGKILL
    with tk.Index(path) as index:
        assert index.read().texts == [*TICKETS.texts[1:], "a kept walrus"]
        assert (len(index.nearest("walrus")), index.nearest("narwhal")) == (1, [])
    assert b"narwhal" not in on_disk(path)


def test_readers_go_on_while_one_writer_works(index, path, monkeypatch):
    is_writing, may_finish, write = threading.Event(), threading.Event(), IndexFile.write_settings

    def slowly(*given):
        write(*given)
        is_writing.set()
        may_finish.wait(60)

    monkeypatch.setattr(IndexFile, "write_settings", slowly)
    (writer := threading.Thread(target=index.add, args=[["a walrus"]])).start()
    try:
        assert is_writing.wait(60)
        assert (len(index), index.nearest("walrus")) == (90, [])
        info = subprocess.check_output([sys.executable, "-m", "textkin", "index", "info", path], text=True)
        assert '"documents": 90' in info
    finally:
        may_finish.set()
        writer.join()
    assert len(index.nearest("walrus")) == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("PRAGMA user_version = 2", "format version 2"),
        ("UPDATE postings SET content = randomblob(length(content))", "damaged"),
        ("UPDATE segments SET head = substr(head, 9)", "damaged"),
        ("UPDATE documents SET content = CAST('x' || content AS BLOB)", "damaged"),
        ("DELETE FROM documents", "damaged"),
        ("UPDATE settings SET json = '[]'", "damaged"),
        ("DROP TABLE postings", "no such table"),
    ],
)
def test_a_damaged_or_newer_file(index, path, change, message):
    index.close()
    with closing(sqlite3.connect(path, autocommit=True)) as connection:
        connection.execute(change)
    with pytest.raises(tk.InputError, match=message):
        tk.similar(path, query="refund")


def test_a_cut_or_foreign_file(index, path):
    index.close()
    path.write_bytes(path.read_bytes()[:50_000])
    with pytest.raises(tk.InputError, match="malformed"):
        tk.similar(path, query="refund")
    (path := path.with_name("table")).write_text("id,text\n1,hello\n")
    with pytest.raises(tk.InputError, match="not a textkin index, and was left as it is"):
        tk.Index(path)
    assert path.read_text() == "id,text\n1,hello\n"


def test_another_stemmer_indexes_the_texts_again(index, path, monkeypatch):
    expected = index.nearest("charged twice")
    monkeypatch.setattr(index_module.Stemmer, "version", lambda: "99")
    with closing(sqlite3.connect(path, autocommit=True)) as connection:
        connection.execute("DELETE FROM postings")
    with tk.Index(path) as upgraded:
        assert upgraded.nearest("charged twice") == expected


def test_a_version_1_index_still_opens(path):
    path.write_bytes((Path(__file__).parent / "fixtures" / "v1.index").read_bytes())
    with tk.Index(path) as index:
        assert index.read().columns.rows() == [
            ("a", "My card was charged twice", "billing"),
            ("c", "The parcel is late", "shipping"),
        ]
        assert [id for id, _ in index.nearest("a late parcel", where={"queue": "shipping"})] == ["c"]
        index.add(table({"d": "A second parcel"}))
        assert {id for id, _ in index.nearest("parcel")} == {"c", "d"}


def test_the_commands(path):
    def run(*arguments):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
        return result.stdout

    run("index", "add", path, EXAMPLES / "tickets.csv", "--keep-columns")
    run("index", "remove", path, "00005", "00006")
    assert '"documents": 88' in run("index", "info", path)
    found = pl.read_csv(
        run("similar", path, "--query", "order", "--where", "queue=shipping", "--keep-columns").encode()
    )
    assert set(found["other_queue"]) == {"shipping"}
    marked = pl.read_csv(run("dedupe", EXAMPLES / "tickets.csv", "--to", path).encode(), infer_schema=False)
    assert marked["duplicate_of"].is_null().arg_true().to_list() == [4, 5]


def test_the_manuals_web_handler(index, path, monkeypatch):
    monkeypatch.chdir(path.parent)
    page, handler = (EXAMPLES.parent / "docs" / "indexes.md").read_text("utf-8"), {}
    exec(page.partition("## Seen before?")[2].partition("```python")[2].partition("```")[0], handler)

    def post(text):
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            address, text.encode()
        ) as reply:
            return json.load(reply)

    with make_server("127.0.0.1", 0, handler["application"]) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            assert post(f"Hello, {TICKETS.texts[4]}") == {"seen_before": True, "ids": ["00005"]}
            assert post("A walrus ate my narwhal") == {"seen_before": False, "ids": []}
            index.add(table({"new": "A walrus ate my narwhal"}))
            assert post("A walrus ate my narwhal")["ids"] == ["new"]
        finally:
            server.shutdown()
