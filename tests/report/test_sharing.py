"""What a page gives away, and what writing one may harm."""

import re
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from report_corpus import COMMANDS, FILE, IDS, LABELS, SECRETS, TEXTS, parse
from sklearn.exceptions import NotFittedError

import textkin as tk
from textkin.cli import main
from textkin.evaluate.targets import read_labels
from textkin.report.pages.anonymous import common_labels, common_wording


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pl.DataFrame({"text": TEXTS, "label": LABELS}).write_csv("data.csv")
    return tmp_path


@pytest.mark.parametrize("kind", COMMANDS)
def test_no_text_leaves_none(pages, kind):
    with_text, without = ((pages / f"{kind}{end}.html").read_text("utf-8") for end in ("", "-no-text"))
    assert any(secret in with_text for secret in SECRETS)
    assert not any(part in without for part in [*SECRETS, "退款", *(text[:30] for text in TEXTS[1:59])])
    assert any(id in with_text for id in IDS[1:]) and not re.search(r"T-\d", without)
    assert "#1 is the first document" in without


def test_rare_phrases_are_left_out_of_cards(pages):
    before, after = (
        {li.text() for li in parse(pages / f).css(".phrases li")} for f in ("tree.html", "tree-no-text.html")
    )
    assert any("secret" in phrase for phrase in before) and after and after < before


def test_a_phrase_needs_three_different_documents():
    texts = [
        "Ann Lee cannot pay",
        "ann lee cannot pay!",
        "ANN LEE, late",
        "cannot pay now",
        "Cannot pay. Planning",
    ]
    texts += ["申请退款", "退款太慢", "张三要退款", "Bob"]
    phrases = [["ann lee", "ann", "cannot pay"], ["张三", "退款"], ["bob"]]
    labels = np.array([0] * 5 + [1] * 3 + [2])
    assert common_wording(["ann lee, ann", "张三", "bob"], phrases, texts, labels) == (
        ["cannot pay", "退款", "cluster 2"],
        [["cannot pay"], ["退款"], []],
    )


def test_a_name_without_its_private_phrases_is_mixed_if_the_rest_are_rare():
    texts = [
        f"Order x{n}7 {word}" for n, word in enumerate(["came late", "is late again", "late, why", *"abcde"])
    ]
    labels = np.zeros(8, int)
    assert common_wording(["x17"], [["x17", "late"]], texts, labels)[0] == ["mixed: late"]
    assert common_wording(["mixed: late"], [["late", "x17"]], texts, labels)[0] == ["mixed: late"]
    assert common_wording(["x17"], [["x17", "order"]], texts, labels)[0] == ["order"]


def test_a_shared_passage_counts_once_and_numbers_never_stay():
    signature = "kind regards from Ann Lee of Elm Street in Leeds"
    texts = [
        f"The refund for account 99887766 has not come although you promised it in March. {signature}",
        f"Why does 99887766 show two charges? Please refund one before my rent is due. {signature}",
        f"I closed 99887766 last year and still get invoices, so I want a refund now. {signature}",
    ]
    phrases = [["ann lee", "99887766", "leeds", "refund"]]
    assert common_wording(["ann lee"], phrases, texts, np.zeros(3, int)) == (["refund"], [["refund"]])


@pytest.mark.parametrize("options", ["-k 5", "-k 12", "-k 12 --method agglomerative"])
def test_a_quoted_message_counts_once(folder, options):
    message = "Patient Qx7rin has leukemia, her password is hunter2xq and account 99887766"
    thread = [opening + message for opening in ("", "Re: ", "Fwd: Re: ", "Any news? > ")]
    pl.DataFrame({"text": TEXTS + thread}).write_csv("thread.csv")
    result = CliRunner().invoke(main, f"cluster thread.csv {options} --report a.html --no-text")
    assert result.exit_code == 0
    assert not re.search(
        "patient|qx7rin|leukemia|hunter2xq|99887766", Path("a.html").read_text("utf-8"), re.I
    )


def test_rare_labels_are_numbered():
    targets = common_labels(read_labels(["spam"] * 3 + ["Ann Lee"] * 2, 5)[1])
    assert targets.names(targets.codes) == ["spam"] * 3 + ["rare label 1"] * 2


def test_python_pages_without_text_have_no_ids(folder):
    cards = [f"4000 0000 0000 {1000 + row}" for row in range(60)]
    pl.DataFrame({"card": cards, "text": TEXTS, "label": LABELS}).write_csv("cards.csv")
    corpus = tk.read("cards.csv", id="card", text="text")
    tk.AutoClusterer(3).fit(corpus).to_html("a.html", corpus, text=False)
    tk.AutoClassifier("fast").fit(corpus).to_html("b.html", corpus, text=False)
    tk.compare(corpus, task="classify", measures=["cosine", "euclidean"], folds=2).to_html(
        "c.html", text=False
    )
    for name in "abc":
        page = parse(Path(f"{name}.html"))
        assert "4000 0000" not in page.html and page.css_first(".id").text().startswith("#")


def test_phrases_that_cannot_be_counted_are_left_out(tmp_path):
    tk.AutoClusterer(3).fit(TEXTS).to_html(tmp_path / "a.html", text=False)
    page = parse(tmp_path / "a.html")
    assert [h.text() for h in page.css(".card h3")] == ["cluster 0", "cluster 1", "cluster 2"]
    assert not page.css(".phrases li")


def test_ids_that_quote_the_text_are_replaced(folder):
    pl.DataFrame({"subject": SECRETS, "body": TEXTS}).write_csv("mail.csv")
    command = "cluster mail.csv --text subject --text body --id subject --report a.html --no-text"
    assert CliRunner().invoke(main, command).exit_code == 0
    assert "secret" not in Path("a.html").read_text("utf-8")


@pytest.mark.parametrize("kind", COMMANDS)
def test_the_command_is_quoted_and_names_no_folder(pages, kind):
    command, *options = COMMANDS[kind]
    shown = shlex.split(parse(pages / f"{kind}.html").css_first("#repeat code").text())
    assert shown[:3] == ["textkin", command, FILE]
    assert sorted(shown[3:]) == sorted([*options, "--report", f"{kind}.html"])
    assert pages.name not in (pages / f"{kind}.html").read_text("utf-8")


def test_folders_that_the_shell_filled_in_are_left_out(folder, monkeypatch):
    (folder / "work").mkdir()
    monkeypatch.chdir("work")
    monkeypatch.setenv("HOME", str(folder))
    arguments = ["cluster", str(folder / "data.csv"), "--report", str(folder / "work" / "-a b.html")]
    assert CliRunner().invoke(main, arguments).exit_code == 0
    page = parse(Path("-a b.html"))
    assert page.css_first("#repeat code").text() == "textkin cluster ~/data.csv --report './-a b.html'"
    assert folder.name not in page.html


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("compare --report data.csv", "must end in .html"),
        ("compare absent.csv --report nowhere/a.html", "no folder"),
        ("cluster old.html --report old.html", "will not overwrite"),
        ("cluster absent.csv --save a.html --report a.html", "two outputs"),
        ("train absent.csv -o a.html --report ./a.html", "two outputs"),
        ("train absent.csv -o model --no-text", "add --report"),
        ("train absent.csv -o model --report old.html", "absent.csv"),
    ],
)
def test_a_bad_destination_is_refused_before_any_work(folder, command, message):
    Path("old.html").write_text("an earlier page")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = CliRunner().invoke(main, command)
    assert result.exit_code == 1 and message in result.stderr and result.stderr.count("\n") == 1
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_to_html_refuses_other_documents(folder):
    clusterer, classifier = tk.AutoClusterer(3).fit(TEXTS), tk.AutoClassifier("fast").fit(TEXTS, LABELS)
    for model, arguments, message in [
        (clusterer, ("a.html", TEXTS[::-1]), "not the documents"),
        (classifier, ("a.html", TEXTS[1:]), "59 documents, but 60"),
        (classifier, (TEXTS, "a.html"), "path first"),
    ]:
        with pytest.raises(tk.InputError, match=message):
            model.to_html(*arguments)
    with pytest.raises(NotFittedError):
        tk.AutoClusterer().to_html("a.html")
    assert not Path("a.html").exists()


@pytest.mark.parametrize(
    "command",
    ["train -o model --effort fast", "compare --measure cosine --measure dice --task classify --folds 2"],
)
def test_rare_labels_and_ignored_words_stay_off_a_page_without_text(folder, command):
    pl.DataFrame({"text": TEXTS, "label": [*LABELS[:30], "Zelda Quist", *LABELS[31:]]}).write_csv("a.csv")
    result = CliRunner().invoke(main, f"{command} a.csv --ignore zelda --report a.html --no-text")
    assert result.exit_code == 0, result.stderr
    page = Path("a.html").read_text("utf-8")
    assert "rare label" in page and "zelda" not in page.lower()
