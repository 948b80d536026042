"""What a page gives away, and what writing one may harm."""

import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from report_corpus import COMMANDS, FILE, LABELS, SECRETS, TEXTS, parse
from sklearn.exceptions import NotFittedError

import textkin as tk
from textkin.cli import main
from textkin.report.pages.anonymous import common_wording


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
