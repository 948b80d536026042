"""From names to a router: `classes`, `suggest`, `labels` and `precision`."""

import logging
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

import textkin as tk
from textkin.cli import main
from textkin.corpus import write_table
from textkin.corpus.label_sheets import AT_RANDOM, with_sheets
from textkin.evaluate.targets import Targets
from textkin.learn.classify.auto.names import as_documents
from textkin.learn.classify.cut_offs import cut_offs
from textkin.search.copies import copy_groups

EXAMPLES = Path(__file__).parents[3] / "examples"
QUEUES = EXAMPLES / "queues.csv"
TICKETS = tk.read(EXAMPLES / "tickets.csv").columns.select(
    "id", "queue", text=pl.col("subject") + ". " + pl.col("body")
)
PILE, TRUTH = TICKETS.drop("queue"), dict(TICKETS.select("id", "queue").iter_rows())


@pytest.fixture(autouse=True)
def remarks(caplog):
    caplog.set_level(logging.INFO, "textkin")


def filled(sheet):
    return sheet.with_columns(label=pl.col("id").replace_strict(TRUTH))


def accuracy(result):
    return (tk.predict(result, PILE)["prediction"] == TICKETS["queue"]).mean()


def sheet_of(**labels):
    return pl.DataFrame({"id": [id.removeprefix("_") for id in labels], "label": list(labels.values())})


def test_names_come_apart():
    names = ["sci.space", "card_arrival", "AskHistorians", "iPad", "other"]
    words = {name: [] for name in names[:4]} | {"iPad": ["tablet"]}
    assert as_documents(names, words) == ["sci space", "card arrival", "Ask Historians", "i Pad, tablet", ""]


def test_names_alone_sort_the_pile_and_claim_no_score(tmp_path, caplog):
    result = tk.train(PILE, classes=QUEUES, class_weight="balanced")
    assert accuracy(result) > 0.9
    assert "No held-out score" in result.summary and "only ranks" in result.summary
    result.save(tmp_path / "a.textkin")
    result.to_html(tmp_path / "a.html", text=False)
    assert tk.predict(tmp_path / "a.textkin", PILE, explain=True).equals(
        tk.predict(result, PILE, explain=True)
    )
    assert "only ranks" in caplog.text
    with pytest.raises(tk.InputError, match="held-out predictions"):
        tk.predict(result, PILE, precision=0.9)


@pytest.mark.parametrize("n_labels", [1, 3, 40])
def test_a_class_with_only_a_name_is_found_beside_labelled_ones(n_labels):
    labels = filled(PILE).filter(pl.col("label") != "shipping").select("id", "label")[:n_labels]
    found = tk.predict(tk.train(PILE, classes=QUEUES, labels=labels), PILE, explain=True)["prediction"]
    assert (found.filter(TICKETS["queue"] == "shipping") == "shipping").mean() > 0.8


def test_labels_overrule_a_misleading_name():
    swapped = {"billing": "parcel, courier", "shipping": "invoice, refund", "account": "", "technical": ""}
    assert accuracy(tk.train(PILE, classes=swapped, labels=filled(PILE)[:24].drop("text"))) > 0.85


def test_names_that_no_document_has(caplog):
    with pytest.raises(tk.InputError, match="any class's name"):
        tk.train(PILE, classes=["zebra", "quokka"])
    tk.train(PILE, classes=["parcel", "invoice", "quokka"])
    assert "No document has a word of 'quokka'" in caplog.text


def test_a_class_that_was_labelled_first_does_not_swallow_the_others():
    labels = filled(PILE).filter(
        pl.int_range(pl.len()).over("label") < 1 + 17 * (pl.col("label") == "billing")
    )
    result = tk.train(PILE, labels=labels.drop("text"))
    assert accuracy(result) > 0.9 and tk.predict(result, PILE)["confidence"].max() < 0.8
    assert "only one class has more" in result.summary


def test_suggestions_from_nothing_are_varied_and_no_copies():
    copies = PILE.with_columns(id="copy" + pl.col("id"), text=pl.col("text") + " Thanks.")
    pile = pl.concat([PILE, copies])
    first = tk.suggest(pile, n=12)
    assert first.columns == ["id", "text", "label", "guess", "reason"]
    assert first.equals(tk.suggest(pile, n=12, jobs=1))
    first = first.with_columns(label=pl.col("id").str.strip_prefix("copy").replace_strict(TRUTH))
    assert first["label"].n_unique() == 4 and (first["reason"] == AT_RANDOM).sum() == 4
    second = tk.suggest(pile, labels=first, n=200)
    assert second["guess"].null_count() == 0
    both = pl.concat([first["id"], second["id"]]).str.strip_prefix("copy")
    groups = dict(zip(TRUTH, copy_groups(PILE["text"].to_list()), strict=True))
    assert sorted(groups[id] for id in both) == sorted(set(groups.values()))


def test_the_score_is_taken_on_the_random_rows():
    sheet = filled(tk.suggest(PILE, classes=QUEUES, n=40))
    result = tk.train(PILE, labels=sheet, classes=QUEUES)
    fair = result.table.join(sheet.filter(reason=AT_RANDOM), on="id")
    assert f"{(fair['label'] == fair['prediction']).mean():.1%} (±" in result.summary
    assert "on the 12 that are a fair sample" in result.summary
    assert "picked at random" in tk.train(PILE, labels=sheet.filter(pl.col("reason") != AT_RANDOM)).summary


def test_a_wrong_label_is_suggested_once(caplog):
    labels = pl.concat([sheet_of(_00001="shipping"), filled(PILE)[1:70].drop("text")])
    sheet = tk.suggest(PILE, labels=labels, n=10).filter(pl.col("reason").str.contains("wrongly"))
    assert sheet.select("id", "guess").rows() == [("00001", "billing")]
    assert "stopped helping" in caplog.text
    assert "00001" not in tk.suggest(PILE, labels=[labels, sheet_of(_00001="shipping")], n=10)["id"]


def test_the_workbook_has_a_drop_down_and_is_not_written_over(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    PILE.write_csv("pile.csv")
    command = ["suggest", "pile.csv", "--classes", str(QUEUES), "-n", "5", "-o", "a.xlsx"]
    assert CliRunner().invoke(main, command).exit_code == 0
    with zipfile.ZipFile("a.xlsx") as book:
        rule = book.read("xl/worksheets/sheet1.xml").decode().partition("<dataValidation ")[2]
    assert 'sqref="C2:C6"' in rule and "classes!$A$1:$A$4" in rule and "showErrorMessage" not in rule
    write_table(filled(tk.read("a.xlsx").columns), "a.xlsx")
    assert "has labels filled in" in CliRunner().invoke(main, command).stderr
    assert sum(map(bool, with_sheets(tk.read(PILE), "a.xlsx", None).corpus.labels)) == 5


def test_sheets_survive_a_spreadsheet_and_override_in_order(tmp_path, caplog):
    (tmp_path / "a.csv").write_text("ID;Label\n1; Shipping \n 2.0;new\n3;\n4;NEW\n999;billing\n")
    given = with_sheets(
        tk.read(TICKETS, label="queue"), [tmp_path / "a.csv", sheet_of(_00002="account")], None
    )
    assert given.corpus.labels[:4] == ["shipping", "account", "account", "new"]
    assert np.flatnonzero(given.corrected).tolist() == [0, 1, 3] and not given.picked.any()
    assert "'999'" in caplog.text and "'Shipping', 'NEW' for 'shipping', 'new'" in caplog.text
    with pytest.raises(tk.InputError, match="none of its ids"):
        with_sheets(tk.read(PILE), sheet_of(x="billing"), None)
    with pytest.raises(tk.InputError, match="needs the columns"):
        with_sheets(tk.read(PILE), PILE, None)


def test_a_label_for_each_text_is_shown_its_place():
    texts, labels = TICKETS["text"].to_list(), TICKETS["queue"]
    for name in ("label", "labels"):
        for given in (labels, labels.to_list(), labels.to_numpy()):
            with pytest.raises(tk.InputError, match="in one table"):
                tk.train(texts, **{name: given})
    assert accuracy(tk.train({"text": texts, "label": labels.to_list()})) == 1


@pytest.mark.parametrize("learner", ["knn", "rocchio", "similarity-nb", "mlknn"])
def test_learned_terms_are_no_stop_words(learner):
    model = tk.train(TICKETS, label="queue", learner=learner, measure="learned")
    terms = tk.predict(
        model, ["Can I get the payment for my subscription refunded to my card?"], explain=True
    )
    assert set(terms["terms"][0].split(", ")[:3]) <= {"payment", "subscription", "refunded", "card"}


def test_a_sheet_may_hold_lists_of_labels():
    given = with_sheets(tk.read(PILE), [sheet_of(_1=["a", "b"], _2=[]), sheet_of(_3="A")], None)
    assert given.corpus.labels[:4] == [["a", "b"], [], ["a"], None]


def test_an_id_without_its_zeros_is_not_guessed(caplog):
    corpus = tk.read(pl.DataFrame({"id": ["07", "007", "8"], "text": ["one", "two", "three"]}))
    assert with_sheets(corpus, sheet_of(_7="a", _8="b"), None).corpus.labels == [None, None, "b"]
    assert "'7'" in caplog.text
    told = sheet_of(_7="a", _8="b").with_columns(text=pl.Series(["two", "four"]), guess=None, reason=None)
    assert with_sheets(corpus, told, None).corpus.labels == [None, "a", "b"]
    assert "no rows have moved: '8'" in caplog.text


def test_corrected_predictions_come_out_right_and_so_does_their_like():
    text = "The parcel with the courier is late, and the delivery tracking shows a customs fee"
    data = pl.concat([TICKETS, pl.DataFrame({"id": ["new"], "text": [text]})], how="diagonal")
    predicted = tk.predict(tk.train(TICKETS, label="queue"), data[-1:])
    assert predicted["prediction"][0] == "shipping"
    result = tk.train(data, label="queue", labels=predicted.with_columns(prediction=pl.lit("billing")))
    alike = [text, "My parcel is late and the tracking shows a customs fee"]
    assert tk.predict(result, alike)["prediction"].to_list() == ["billing"] * 2
    assert accuracy(result) == 1 and "on the 90 that are a fair sample" in result.summary


def test_cut_offs_hold_on_new_rows_for_each_class():
    def draw(seed):
        random = np.random.default_rng(seed)
        codes, confidence = random.integers(2, size=20_000), random.uniform(0.5, 1, 20_000)
        is_right = random.random(20_000) < confidence ** np.where(codes, 2, 0.5)
        return codes, confidence, is_right

    codes, confidence, is_right = draw(0)
    model = SimpleNamespace(
        targets_=Targets(np.array(["a", "b"]), np.where(is_right, codes, 1 - codes)),
        validation_proba_=np.where(codes[:, None] == [0, 1], confidence[:, None], 1 - confidence[:, None]),
        scored_=slice(None),
        decide=lambda chances: chances.argmax(axis=1),
    )
    own = cut_offs(model, 0.9).own
    codes, confidence, is_right = draw(1)
    for code, name in enumerate("ab"):
        assert is_right[(codes == code) & (confidence >= own[name])].mean() == pytest.approx(0.9, abs=0.015)


@pytest.mark.parametrize("learner", [None, "rocchio"])
def test_precision_from_a_file_keeps_the_best_guess_and_prints_a_score(learner, tmp_path, caplog):
    tk.train(TICKETS, label="queue", learner=learner).save(tmp_path / "a.textkin")
    new = pl.DataFrame(
        {"text": [PILE["text"][0], "the of my and", ""], "queue": ["billing", None, "account"]}
    )
    found = tk.predict(tmp_path / "a.textkin", new, precision=0.9, min_confidence=0.3)
    assert found.columns == ["id", "prediction", "confidence", "best_guess"]
    assert found["prediction"].to_list()[::2] == found["best_guess"].to_list()[::2] == ["billing", None]
    assert "50.0% on 2 labelled rows, and 100.0% on the 1 that were answered" in caplog.text
    with pytest.raises(tk.InputError, match="fewer than 200"):
        tk.predict(tmp_path / "a.textkin", new, precision=0.99)


def test_a_strange_text_gets_a_low_confidence():
    strange = [
        "Whisk the eggs with flour and milk, then fry the pancakes in butter",
        "asdf qwer card zxcv lkjh",
    ]
    for result in tk.train(TICKETS, label="queue"), tk.train(PILE, classes=QUEUES):
        assert tk.predict(result, strange)["confidence"].fill_null(0).max() < 0.3
        assert (
            tk.predict(result, EXAMPLES / "new-tickets.csv", text=["subject", "body"])["confidence"].min()
            > 0.7
        )
