"""A fitted model keeps its stems when the stemmer changes."""

import pickle
import random
from types import SimpleNamespace

import pytest
import Stemmer
from numpy.testing import assert_array_equal

import textkin as tk
from textkin.measures.csmtp import CSMTP
from textkin.text.language import WordRules, WordSettings
from textkin.text.stems import Stems

TEXTS = [
    "the universities are charging their students for cards",
    "a university charged the student",
    "the universe and its planets are expanding",
    "this planet is in the studies of a comet",
]
NEW = [*TEXTS, "comets expanded", "a card charges", "universes and strangers", "studying planning"]
REAL = Stemmer.Stemmer
UPGRADES = {
    "merges two stems": lambda word, stem: "univers" if word.startswith("univers") else stem,
    "renames every stem": lambda word, stem: stem + "q",
    "keeps plurals": lambda word, stem: word if word.endswith("s") else stem,
}


def upgrade(monkeypatch, change):
    def stemmer(language, cache):
        return SimpleNamespace(stemWord=lambda word: change(word, REAL(language).stemWord(word)))

    monkeypatch.setattr(Stemmer, "Stemmer", stemmer)


@pytest.mark.parametrize("change", UPGRADES.values(), ids=UPGRADES)
def test_a_saved_vectorizer_keeps_its_rows(change, monkeypatch, tmp_path):
    fitted = tk.Vectorizer(stem="english").fit(TEXTS)
    expected, pickled = fitted.transform(NEW).toarray(), pickle.dumps(fitted)
    tk.save(fitted, tmp_path / "model")
    upgrade(monkeypatch, change)
    assert tk.Vectorizer(stem="english").fit(TEXTS).vocabulary_ != fitted.vocabulary_
    tk.save(tk.load(tmp_path / "model"), tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == (tmp_path / "model").read_bytes()
    for loaded in tk.load(tmp_path / "model"), pickle.loads(pickled):
        assert_array_equal(loaded.transform(NEW).toarray(), expected)


@pytest.mark.parametrize("measure", ["cosine", "phrase", "suffix-tree", CSMTP(lexicon={})], ids=str)
def test_a_saved_classifier_keeps_its_answers(measure, monkeypatch, tmp_path):
    settings = WordSettings("english", ["cards"])
    fitted = tk.KNNClassifier(3, measure=measure, vectorizer=settings).fit(TEXTS, list("aabb"))
    expected = fitted.predict_proba(NEW)
    tk.save(fitted, tmp_path / "model")
    upgrade(monkeypatch, UPGRADES["renames every stem"])
    assert_array_equal(tk.load(tmp_path / "model").predict_proba(NEW), expected)


def test_stems_outlive_their_stemmer(monkeypatch):
    rules = WordRules.of_language("english")
    rules.stems_of(["cats", "cat", "car", "dog", "studies"])
    assert rules.stems.table == {"\n": "0car 2t 0dog", "es\n": "0studi", "s\n": "0cat"}
    upgrade(monkeypatch, lambda word, stem: word)
    loaded = Stems("english")
    loaded.table = rules.stems.table
    assert loaded(["studies", "dogs", "birds"]) == ["studi", "dog", "birds"]


def test_the_table_holds_any_words():
    rng = random.Random(0)
    words = {
        "".join(rng.choices(["nation", "al", "ies", "7", " ", "é"], k=rng.randint(1, 6))) for _ in range(500)
    }
    fitted, loaded = Stems("english"), Stems("english")
    expected = dict(zip(words, fitted(list(words)), strict=True))
    loaded.table = fitted.table
    assert dict(zip(*loaded.fitted(), strict=True)) == expected
