import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from texts import make_corpus

import textkin as tk
from textkin.api import stream as stream_module
from textkin.cli import main, stream_lines
from textkin.learn.cluster.stream_index import GrowingIndex
from textkin.store.stream_state import State
from textkin.text.language import WordRules

TEXTS, LABELS = make_corpus(150)
RECORDS = [
    {"id": f"{row:04}", "text": f"The {text} is in my word{row // 4}"} for row, text in enumerate(TEXTS)
]


def lines(records):
    return b"".join(r + b"\n" if isinstance(r, bytes) else json.dumps(r).encode() + b"\n" for r in records)


def run(state, records, *options):
    return CliRunner().invoke(
        main, ["stream", str(state), *options], input=lines(records), catch_exceptions=False
    )


def answers(state, records, *options):
    result = run(state, records, *options)
    assert result.exit_code == 0, result.stderr
    return [json.loads(line) for line in result.stdout_bytes.splitlines()]


def clusters(state, texts, *options):
    return [answer["cluster"] for answer in answers(state, texts, *options)]


def stored(state, table):
    with closing(sqlite3.connect(state)) as connection:
        return connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return answers(tmp_path_factory.mktemp("stream") / "state", RECORDS)


def test_the_topics_are_found(unbroken):
    assert [answer["id"] for answer in unbroken] == [record["id"] for record in RECORDS]
    found = [answer["cluster"] for answer in unbroken]
    assert tk.clustering_scores(LABELS, found)["nmi"] > 0.85
    assert [answer["cluster"] for answer in unbroken if answer["new"]] == list(range(max(found) + 1))


@pytest.mark.parametrize(
    "texts",
    [
        ["My invoice is in the wrong name", "My parcel is in the depot", "Wrong invoices", "Lost parcels"],
        ["Die Rechnung ist falsch", "Die Lieferung ist weg", "Falsche Rechnungen", "Zwei Lieferungen"],
        ["发票金额错误", "包裹还没有到", "发票错误", "包裹丢了"],
    ],
    ids=["english", "german", "chinese"],
)
def test_the_very_first_documents_group_by_their_content_words(state, texts):
    assert clusters(state, texts) == [0, 1, 0, 1]


def test_a_late_topic_gets_a_cluster_of_its_own(state):
    found = clusters(state, [*RECORDS, "zebra giraffe safari", "safari lion zebra"])
    assert found[-1] == found[-2] > max(found[:-2])


def test_growing_the_index_equals_building_it_and_unknown_terms_count():
    rules, texts = WordRules(None, [], None), ["apple", *(record["text"] for record in RECORDS[:40])]
    grown, built = GrowingIndex(texts[:9], 9, rules), GrowingIndex(texts, 9, rules)
    for text in texts[9:]:
        grown.add(grown.vector(text))
    for text in texts[::7]:
        assert grown.scores(grown.vector(text)).tobytes() == built.scores(built.vector(text)).tobytes()
    assert grown.scores(grown.vector("apple lawsuit filed"))[0] == pytest.approx(3**-0.5)
    whole = GrowingIndex(texts, len(texts), rules)
    expected = tk.pairwise(texts, vectorizer=tk.Vectorizer("sublinear"))
    np.testing.assert_allclose([whole.scores(whole.vector(text)) for text in texts], expected, atol=1e-6)


@pytest.mark.parametrize("chunk", [1, 7, 300])
def test_answers_do_not_depend_on_how_the_input_arrives(chunk, state, unbroken, monkeypatch):
    monkeypatch.setattr(stream_lines, "_CHUNK_BYTES", chunk)
    assert answers(state, RECORDS[:60]) == unbroken[:60]


def test_stopping_and_resuming_changes_nothing(state, unbroken):
    cuts = [0, 1, 2, 6, 7, 23, 24, 25, 100, 150]
    assert [a for part in map(slice, cuts, cuts[1:]) for a in answers(state, RECORDS[part])] == unbroken


@pytest.mark.parametrize("with_ids", [True, False])
def test_a_replay_adds_nothing_and_answers_the_same(state, with_ids):
    records = [*RECORDS[:30], {"id": "copy", "text": RECORDS[0]["text"]}, {"id": "empty", "text": None}]
    records = records if with_ids else [{"text": record["text"]} for record in records]
    first = answers(state, records)
    assert answers(state, records) == first
    assert first[-2]["cluster"] == first[0]["cluster"]
    assert (first[-1]["cluster"], first[-1]["score"]) == (-1, None)
    assert (stored(state, "members"), stored(state, "answers")) == (30, 31 + with_ids)


def test_answers_come_as_documents_do_and_survive_a_kill(state, unbroken):
    command = [sys.executable, "-m", "textkin", "stream", state]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        try:
            for record, expected in zip(RECORDS[:5], unbroken, strict=False):
                process.stdin.write(lines([record]))
                assert json.loads(process.stdout.readline()) == expected
            second = run(state, RECORDS)
            process.stdin.write(lines(RECORDS[5:]))
            seen = [process.stdout.readline() for _ in range(35)]
        finally:
            process.kill()
        n_answered = 5 + len(seen) + process.stdout.read().count(b"\n")
    assert (second.exit_code, second.stdout) == (1, "")
    assert "in use by another process" in second.stderr
    assert stored(state, "answers") >= n_answered
    assert answers(state, RECORDS) == unbroken


def test_no_answer_is_written_before_it_is_stored(state, unbroken, monkeypatch):
    record = State.record

    def fail_late(self, id, *rest):
        if id == RECORDS[25]["id"]:
            raise sqlite3.OperationalError("database or disk is full")
        record(self, id, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(stream_module, "_RECORDS_PER_COMMIT", 10)
        patch.setattr(State, "record", fail_late)
        result = run(state, RECORDS)
    assert result.exit_code == 1
    assert len(result.stdout.splitlines()) == stored(state, "answers") == stored(state, "members") == 20
    assert answers(state, RECORDS) == unbroken


def test_a_known_id_with_another_text_is_reported(state):
    records = [
        {"id": 7, "text": "red apple"},
        {"id": "7", "text": "blue sky"},
        {"id": 7, "text": "red apple"},
    ]
    first, clash, again = answers(state, records)
    assert first == again == {"id": 7, "cluster": 0, "score": 1.0, "new": True}
    assert clash["cluster"] is None
    assert "different text" in clash["error"]


def test_bad_lines_are_reported_and_the_rest_go_on(state, monkeypatch):
    monkeypatch.setattr(stream_lines, "LINE_BYTES", 200_000)
    bad = [b"{oops", b"[1]", b'"caf\xe9"', b"[" * 99_999, b"x" * 500_000, {"a": "x", "b": "y"}, {"text": {}}]
    result = run(state, [b'\xef\xbb\xbf"apple pie"\r', *bad, b"  ", {"id": "\ud83d", "Body": "apple \ud83d"}])
    found = [json.loads(line) for line in result.stdout.splitlines()]
    assert [answer["cluster"] for answer in found] == [0, *[None] * len(bad), 0]
    assert [answer["line"] for answer in found[1:-1]] == list(range(2, 2 + len(bad)))
    assert (result.exit_code, result.stderr.count("Skipped line")) == (0, len(bad))
    assert run(state, bad).exit_code == 1


def test_fields_are_joined_kept_and_remembered(state):
    record = {"ref": "a", "Subject": "apple", "note": "pie", "score": 5}
    assert run(state, [record], "--text", "typo").exit_code == 1
    (first,) = answers(
        state, [record], "--text", "subject", "--text", "note", "--id", "ref", "--keep-columns"
    )
    assert first == {"id": "a", "cluster": 0, "new": True, **record, "score": 1.0, "input_score": 5}
    assert clusters(state, [record, {"ref": "b", "note": "pie"}]) == [0, 0]


def test_a_state_keeps_its_threshold(state):
    assert clusters(state, ["apple pie", "apple tart"], "--threshold", "0.9") == [0, 1]
    assert clusters(state, ["apple cake"]) == [2]
    assert "started with --threshold 0.9" in run(state, [], "--threshold", "0.2").stderr


def test_a_file_that_is_no_state_is_never_touched(tmp_path):
    (tmp_path / "data.jsonl").write_bytes(lines(RECORDS))
    (tmp_path / "short").write_bytes(b"x")
    with closing(sqlite3.connect(tmp_path / "other.db")) as connection:
        connection.execute("CREATE TABLE mine (x)")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for path in before:
        assert "not a stream's state" in run(path, RECORDS[:2]).stderr
    assert run(tmp_path, RECORDS[:2]).exit_code == 1
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("change", "message"),
    [("PRAGMA user_version = 99", "format version 99"), ("UPDATE members SET cluster = 999", "damaged")],
)
def test_a_newer_or_damaged_state_is_refused(state, change, message):
    answers(state, RECORDS[:3])
    with closing(sqlite3.connect(state, isolation_level=None)) as connection:
        connection.execute(change)
    result = run(state, RECORDS[3:5])
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr


def test_a_subject_stands_in_for_a_blank_text(state):
    ticket = {"id": 1, "subject": "Refund for my card please, it was charged twice", "body": ""}
    later = {"id": 2, "subject": "Hi", "body": "My card was charged twice, so refund it please"}
    assert clusters(state, [ticket, later]) == [0, 0]
    assert clusters(state.with_name("named"), [ticket], "--text", "body") == [-1]


def test_another_format_is_refused_once(state):
    result = run(state, [b"id,text", *(b"%d,a late parcel" % row for row in range(50))])
    assert (result.exit_code, result.stdout, len(result.stderr.splitlines())) == (1, "", 1)
    assert "wants JSON Lines" in result.stderr


def test_several_files_are_one_stream(state, unbroken, tmp_path):
    for name, records in (("a", RECORDS[:9]), ("b", RECORDS[9:20])):
        (tmp_path / name).write_bytes(lines(records))
    assert answers(state, [], str(tmp_path / "a"), str(tmp_path / "b")) == unbroken[:20]


def test_the_twin_goes_on_rightly_after_an_interrupted_add(state, unbroken, monkeypatch):
    def record(self, id, *rest):
        if id == "0030":
            raise KeyboardInterrupt
        usual(self, id, *rest)

    usual = State.record
    with tk.Stream(state) as stream:
        stream.add(RECORDS[:20])
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(State, "record", record)
            stream.add(RECORDS[20:40])
        assert stream.add(RECORDS[:40]).to_dicts() == unbroken[:40]
    assert tk.Stream(state).add([]).columns == ["id", "cluster", "score", "new"]


@pytest.mark.parametrize("name", ["v1.state", "v2.state"])
def test_states_of_every_version_still_open(state, name):
    state.write_bytes((Path(__file__).parents[1] / "store" / "fixtures" / name).read_bytes())
    known, added = answers(state, [{"id": "b", "text": "wifi router"}, "a new router"])
    assert known == {"id": "b", "cluster": 1, "score": 1.0, "new": True}
    assert added["cluster"] == 1
