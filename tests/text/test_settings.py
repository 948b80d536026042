"""A named language, ignored words, and stop words of several parts."""

import numpy as np
import pytest

from textkin.errors import InputError
from textkin.learn.classify.auto.characters import RunCounter
from textkin.measures.csmtp import CSMTP
from textkin.measures.fitting import fit_points
from textkin.text.counts import count_terms
from textkin.text.language import WordRules, WordSettings
from textkin.text.model import TermModel

TEXTS = [
    "Acme refunded the invoices. Kind regards, Ann",
    "A refund for a kind customer of ACME's shop",
    "regards to the parcel. Kind",
    "regards and refunds",
]
CLEAN = ["the invoices. Ann", "A for a kind customer of shop", TEXTS[2], "regards and"]
SETTINGS = WordSettings("English", ["acme", "Refund", "kind regard"])


@pytest.mark.parametrize(
    "measure",
    ["cosine", "bm25", "phrase", "suffix-tree", "topic-map", CSMTP(lexicon={"shop": "store"})],
    ids=str,
)
def test_ignored_words_are_as_good_as_deleted(measure):
    found, wanted = fit_points(TEXTS, measure, SETTINGS), fit_points(CLEAN, measure, WordSettings("english"))
    assert list(found.space.representation.terms) == list(wanted.space.representation.terms)
    np.testing.assert_allclose(found.block(found.space.encode(TEXTS, True)), wanted.block())


def test_a_named_language_replaces_detection():
    def terms(language):
        model = TermModel(stop_words="auto", stem="auto", word_settings=WordSettings(language))
        model.fit_transform(["the cats of this town and their owners are in it"] * 3)
        return model.language, model.terms

    assert terms(None) == terms("english") == ("english", ["cat", "owner", "town"])
    assert terms("none")[0] is None and {"the", "cats"} <= set(terms("none")[1])


def test_ignored_words_leave_no_character_runs():
    rules = WordRules.choose(TEXTS, None, None, SETTINGS)
    assert rules.without_ignored([*TEXTS, ""]) == [*CLEAN, ""]
    found, wanted = RunCounter(1, 10_000, SETTINGS), RunCounter(1, 10_000)
    assert (found.fit_transform(TEXTS) != wanted.fit_transform(CLEAN)).nnz == 0
    assert (found.transform(TEXTS) != wanted.transform(CLEAN)).nnz == 0


def test_a_stop_word_of_several_parts_goes_as_a_phrase():
    counts, terms = count_terms(["Send an E-Mail", "e mail, or mail", "vitamin e", "mail"], ["e-mail", "an"])
    assert terms == ["e", "mail", "or", "send", "vitamin"]
    assert counts.sum(axis=0).tolist() == [1, 2, 1, 1, 1]
    assert count_terms(["的配送很快"], ["配送"])[1] == ["很", "很快", "快", "的"]


@pytest.mark.parametrize("settings", [{"language": "klingon"}, {"ignore": [3]}, {"ignore": ["--"]}])
def test_bad_settings_are_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        WordSettings(**settings)


def test_what_has_no_words_ignores_none():
    for docs, measure in (np.eye(2), "cosine"), (TEXTS, "embedding"):
        with pytest.raises(InputError, match="takes no ignore="):
            fit_points(docs, measure, WordSettings(ignore="acme"))
