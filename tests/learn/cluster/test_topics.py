"""Two levels, the sheet of topics, and topics that cut across groups."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from sklearn.metrics import adjusted_rand_score

import textkin as tk
from textkin.cli import main
from textkin.corpus import write_table
from textkin.learn.cluster.auto import signature

SUBJECTS = ["refund", "parcel", "password", "printer", "holiday"]


def corpus(sizes, seed=0):
    """Each subject has 12 words of its own, and two halves with 6 more each. 60 words are common to all."""
    rng, rows = np.random.default_rng(seed), []

    def some(stem, n, size):
        return [f"{stem}{chr(97 + i // 6)}{chr(97 + i % 6)}x" for i in rng.integers(n, size=size)]

    for subject, size in zip(SUBJECTS, sizes, strict=False):
        for row in range(size):
            half = subject + ("up", "down")[row % 2]
            words = [subject, *some(subject, 12, 5), *some(half, 6, 2), *some("any", 60, 4)]
            rows.append((" ".join(rng.permutation(words)), subject, half))
    return pl.DataFrame(rows, ["text", "subject", "half"], orient="row").sample(
        fraction=1, shuffle=True, seed=0
    )


DATA = corpus([100, 90, 80, 70])


@pytest.fixture(scope="module")
def first():
    return tk.cluster(DATA, k=4, seed=5)


def renamed(sheet, names):
    return sheet.with_columns(pl.col("cluster").replace_strict(names, default=pl.col("name")).alias("name"))


def with_row(sheet, **cells):
    return pl.concat([sheet, pl.DataFrame([cells])], how="diagonal")


def test_subtopics_nest_and_are_predicted_by_a_saved_model(first, tmp_path):
    table = first.table
    assert table.columns == ["id", "cluster", "name", "score", "subcluster", "subname"]
    assert adjusted_rand_score(DATA["subject"], table["cluster"]) == 1
    assert table.select("cluster", "subcluster", "subname").n_unique() == table["subname"].n_unique() > 7
    assert adjusted_rand_score(DATA["half"], table["subcluster"]) > 0.7
    first.save(tmp_path / "m.textkin")
    assert tk.predict(tmp_path / "m.textkin", DATA).select("subcluster", "subname").equals(table[:, 4:])


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_rounds_of_renaming_and_merging_move_nothing(suffix, tmp_path, monkeypatch):
    monkeypatch.setattr(signature, "_CELL", 400)
    start = result = tk.cluster(DATA, k=9, seed=7)  # more than there are, so that another fit would differ
    assert "signature_2" in start.topics.columns
    rounds = [
        ({0: "=first", 6: "Both", 3: "both "}, {6: 3}),
        ({1: "both"}, {6: 1, 3: 1}),
        ({1: "2024"}, {6: 1, 3: 1}),
    ]
    for seed, (names, moves) in enumerate(rounds):
        write_table(renamed(result.topics, names).reverse(), path := tmp_path / f"{seed}.{suffix}")
        result = tk.cluster(DATA, topics=path, seed=seed)
        assert result.table["cluster"].equals(start.table["cluster"].replace(moves))
        assert result.table[:, 4:].equals(start.table[:, 4:])
    assert result.model.names_[:4] == ["=first", "2024", start.model.names_[2], ""]
    result.save(tmp_path / "m.textkin")
    answers = tk.predict(tmp_path / "m.textkin", DATA, explain=True)
    assert answers["prediction"].to_list() == result.table["cluster"].to_list()
    assert answers["confidence"].is_between(0, 1).all()
    apart = result.topics.with_columns(name=pl.int_range(pl.len()).cast(pl.String))
    assert tk.cluster(DATA, topics=apart).table["cluster"].equals(start.table["cluster"])


def test_words_split_a_topic_and_the_split_can_be_renamed(first):
    result = tk.cluster(DATA, topics=with_row(first.topics, name="Up", words="parcelupaax, parcelupabx"))
    moved = result.table["cluster"] != first.table["cluster"]
    assert result.table.filter(moved).select("cluster", "name").unique().rows() == [(4, "Up")]
    assert (DATA["half"].filter(moved) == "parcelup").mean() > 0.9 and moved.sum() > 20
    again = tk.cluster(DATA, topics=renamed(result.topics, {4: "Higher"}))
    assert again.table["cluster"].equals(result.table["cluster"])


def test_a_word_added_to_a_row_draws_its_documents(first):
    words = pl.when(cluster=0).then(pl.col("words") + ", parcelupaax").otherwise("words")
    table = tk.cluster(DATA, topics=first.topics.with_columns(words=words)).table
    assert table.filter(DATA["text"].str.contains("parcelupaax"))["cluster"].unique().to_list() == [0]


def test_a_deleted_topic_gives_up_only_its_own_documents(first):
    labels = tk.cluster(DATA, topics=first.topics.filter(pl.col("cluster") != 3)).table["cluster"]
    assert ((labels != first.table["cluster"]) == (first.table["cluster"] == 3)).all()


@pytest.mark.parametrize("sizes", [[20, 60, 60, 200], [30, 60, 0, 100, 50]])
def test_new_data_keeps_known_topics_and_adds_only_what_is_new(first, sizes):
    data = corpus(sizes, seed=1)
    result = tk.cluster(data, topics=renamed(first.topics, dict(enumerate(SUBJECTS))))
    known = data["subject"] != "holiday"
    assert result.table["name"].filter(known).to_list() == data["subject"].filter(known).to_list()
    assert result.topics["name"][:4].to_list() == SUBJECTS[:4]
    assert (result.table["cluster"].filter(~known) >= 4).all()
    assert (result.topics.height > 4) == (not known.all())
    assert tk.cluster(data, topics=result.topics, seed=9).table.equals(result.table)


def test_a_list_of_names(caplog):
    table = tk.cluster(DATA, topics=["Printer", "Refund", "Zebra"]).table
    for name in ("Printer", "Refund"):
        assert ((table["name"] == name) == (DATA["subject"] == name.lower())).all()
    assert "No document holds 'Zebra'" in caplog.text


def test_a_matrix_has_a_sheet_too():
    counts = tk.Vectorizer("tf", None).fit_transform(DATA["text"].to_list())
    start = tk.cluster(counts, k=7, seed=3)
    assert tk.cluster(counts, topics=start.topics).table.equals(start.table)


def test_bad_sheets_and_settings(first):
    for settings, message in [
        ({"topics": first.topics.with_columns(pl.col("signature").str.head(-8))}, "cut short"),
        ({"topics": first.topics.with_columns(signature=pl.lit("é"))}, "cut short"),
        ({"topics": first.topics.with_columns(cluster=-2)}, "give a number"),
        ({"topics": first.topics, "method": "kmeans"}, "for the method auto"),
        ({"per": "week"}, "needs a column of dates"),
        ({"by": "nothing"}, "no column 'nothing'"),
        ({"over": "subject"}, "should hold dates"),
    ]:
        with pytest.raises(tk.InputError, match=message):
            tk.cluster(DATA, **settings)


@pytest.fixture(scope="module")
def airlines():
    """Every text has its airline's handle and signature. Gamma has most of the parcels, and printers grow."""
    rng, data = np.random.default_rng(0), corpus([200, 200, 200, 200])
    is_parcel, is_printer = ((data["subject"] == name).to_numpy() for name in ("parcel", "printer"))
    groups = np.where(
        is_parcel & (rng.random(800) < 0.7), "gamma", rng.choice(["alpha", "beta", "gamma"], 800)
    )
    texts = [
        f"{g}air {text} {g}hub{rng.choice(list('bcd'))} {g}care {g}team {g}club {g}miles {g}app {g}desk"
        f" {g}crew {g}lounge {g}gold {g}line {g}help {g}bot"
        for g, text in zip(groups, data["text"], strict=True)
    ]
    days = (120 * np.where(is_printer, rng.random(800) ** 0.4, rng.random(800))).astype(int).tolist()
    dates = [(date(2024, 1, 1) + timedelta(day)).strftime("%d %b %Y") for day in days]
    return data.with_columns(text=pl.Series(texts), airline=pl.Series(groups), sent=pl.Series(dates))


def test_topics_cut_across_groups_and_real_differences_are_reported(airlines):
    assert adjusted_rand_score(airlines["airline"], tk.cluster(airlines, k=4).table["cluster"]) > 0.5
    result = tk.cluster(airlines, k=4, by="Airline", over="sent", per="month")
    assert adjusted_rand_score(airlines["subject"], result.table["cluster"]) > 0.98
    assert not result.table["name"].str.contains("alpha|beta|gamma").any()
    assert tk.predict(result, airlines)["prediction"].to_list() == result.table["cluster"].to_list()
    label = dict(zip(airlines["subject"], result.table["cluster"], strict=True))
    assert result.breakdown.filter(column="airline", value="gamma", verdict="more")["cluster"].to_list() == [
        label["parcel"]
    ]
    assert set(result.breakdown.filter(trend="growing")["cluster"]) == {label["printer"]}
    assert "gamma has more of" in result.summary and "is growing" in result.summary
    for by in (None, "airline", "half"):
        assert (
            tk.cluster(airlines, topics=result.topics, by=by).table["cluster"].equals(result.table["cluster"])
        )


def test_a_page_without_text_hides_rare_values_and_ids(airlines, tmp_path):
    values = ["Ann Secret"] * 4 + ["ACC-4711"] * 200 + ["bob@example.org"] * 200 + ["<b>Sales"] * 396
    data = airlines.with_columns(owner=pl.Series(values))
    sheet = renamed(tk.cluster(data, k=3).topics, {0: "Our own name"})
    result = tk.cluster(data, topics=sheet, by="owner", over="sent")
    for text in (True, False):
        result.to_html(tmp_path / "page.html", text=text)
        page = (tmp_path / "page.html").read_text()
        assert [word in page for word in ("Ann Secret", "ACC-4711", "bob@example")] == [text] * 3
        assert all(
            part in page for part in ("&lt;b&gt;Sales", "Our own name", 'id="trends"', "data-subtopic=")
        )


def test_the_command_writes_a_sheet_once_and_then_only_reads_it(tmp_path, monkeypatch):
    def run(*arguments):
        return CliRunner().invoke(main, ["cluster", "data.csv", *arguments])

    monkeypatch.chdir(tmp_path)
    DATA.write_csv("data.csv")
    assert "Wrote the topics to t.csv" in run("--topics", "t.csv").stderr
    renamed(pl.read_csv("t.csv"), {0: "Mine"}).write_csv("t.csv")
    edited = (tmp_path / "t.csv").read_bytes()
    assert ",0,Mine," in run("--topics", "t.csv", "--by", "half", "--breakdown", "b.csv").stdout
    assert pl.read_csv("b.csv").height == 4 * 8
    for option in ("-o", "--save-topics", "--breakdown"):
        assert "will not overwrite t.csv" in run("--topics", "t.csv", "--by", "half", option, "t.csv").stderr
    assert "two outputs" in run("--topics", "new.csv", "-o", "new.csv").stderr
    assert (tmp_path / "t.csv").read_bytes() == edited
