import zipfile

import pytest

import textkin as tk
from textkin.text import wordnet


@pytest.fixture
def real():
    try:
        return wordnet.load_wordnet()
    except tk.InputError as error:
        pytest.skip(str(error))


def test_first_senses_of_inflected_nouns(real):
    words = ["cars", "automobile", "geese", "churches", "physicians", "bank", "quickly", "s1"]
    expected = ["car.n.01", "car.n.01", "goose.n.01", "church.n.01", "doctor.n.01", "bank.n.01", None, None]
    assert list(map(real.concept, words)) == expected


def test_synonyms_that_training_never_saw_match(real):
    scores = tk.pairwise(["physician automobile"], ["doctors cars", "river boats"], "csmtp")
    assert scores.tolist() == [[0.5, 0]]


def test_a_zipped_copy_serves(tmp_path):
    with zipfile.ZipFile(tmp_path / "wordnet.zip", "w") as archive:
        archive.writestr("wordnet/index.noun", "  licence\nox n 1 0 1 0 00000000\nsteer n 1 0 1 0 00000000\n")
        archive.writestr("wordnet/data.noun", "00000000 05 n 02 ox 0 steer 0 000 | cattle\n")
        archive.writestr("wordnet/noun.exc", "oxen ox\n")
    measure = tk.measures.CSMTP(lexicon=tmp_path / "wordnet.zip")
    assert tk.pairwise(["oxen", "steers"], measure=measure)[0, 1] == 0.5


def test_a_missing_wordnet_says_how_to_get_it(monkeypatch, tmp_path):
    monkeypatch.setattr(wordnet, "_usual_places", lambda: [tmp_path])
    with pytest.raises(tk.InputError, match="apt-get install wordnet-base"):
        tk.pairwise(["car"], measure="csmtp")
    with pytest.raises(tk.InputError, match="is no WordNet folder"):
        tk.pairwise(["car"], measure=tk.measures.CSMTP(lexicon=tmp_path))
