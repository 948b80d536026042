import logging

import polars as pl
import pytest

from textkin.text.counts import count_terms
from textkin.text.detection import detect_language, stop_lists
from textkin.text.model import TermModel
from textkin.text.tokens import tokenize

SAMPLES = {
    "english": "The parcel that I ordered has been lost, and we would like to have a refund for it.",
    "german": "Das Paket, das ich bestellt habe, ist nicht da, und wir warten auf eine Antwort.",
    "french": "Le colis que nous avons commandé est perdu, et je voudrais une réponse dans la semaine.",
    "spanish": "El paquete que he pedido no ha llegado, y los clientes esperan una respuesta del vendedor.",
    "portuguese": "O pacote que eu pedi não chegou, e os clientes estão à espera de uma resposta da loja.",
    "italian": "Il pacco che ho ordinato non è arrivato, e gli altri sono in attesa della risposta.",
    "dutch": "Het pakket dat ik heb besteld is niet aangekomen, en wij wachten op een antwoord van hem.",
    "russian": "Посылка, которая была отправлена, уже потеряна, и мы хотим, чтобы вы вернули это.",
    "ukrainian": "Посилка, яка була надіслана, вже загублена, і ми хочемо, щоб ви повернули це, якщо вона є.",
    "finnish": "Se ei ole tullut, ja hän ei tiedä, että tämä on myös rikki, mutta ei toimi eikä ei auta.",
    "hindi": "मेरा पार्सल अभी तक नहीं आया है और मैं इस के लिए पैसे वापस चाहता हूँ।",
    "arabic": "الطرد الذي طلبته من المتجر لم يصل إلى البيت في الموعد وقد كان هذا مزعجا",
}


@pytest.mark.parametrize("language", SAMPLES)
def test_auto_follows_the_language(language):
    texts = ["", SAMPLES[language]]
    model = TermModel(stop_words="auto", stem=True)
    model.fit_transform(texts)
    assert model.language == language
    stem = None if language == "ukrainian" else language  # Snowball has no stemmer for it
    assert model.terms == count_terms(texts, stop_words=language, stem=stem)[1]


@pytest.mark.parametrize(
    "texts",
    [
        [],
        ["plan a", "plan b", "in the box"],
        ["oil price rise market share profit"] * 50,
        ["我的包裹还没有到，请退款"],
        [SAMPLES["english"], SAMPLES["german"]] * 20,
        ["Kifurushi changu hakijafika na ninataka pesa za ununuzi wa bidhaa ya jana"] * 20,
    ],
)
def test_weak_or_mixed_evidence_changes_nothing(texts):
    assert detect_language(texts) is None
    assert count_terms(texts, "auto", "auto")[1] == count_terms(texts)[1]


def test_the_choice_is_reported_and_holds_for_later_texts(caplog):
    model = TermModel(stop_words="auto", stem="auto")
    with caplog.at_level(logging.INFO, "textkin"):
        model.fit_transform([SAMPLES["english"]])
    assert "english" in caplog.text
    rows = model.transform(["the parcels"], keep_unseen=True)
    assert [model.terms[i] for i in rows.indices] == ["parcel"]
    rules = tokenize([SAMPLES["english"]], "auto", "auto").rules
    assert tokenize(["the parcels"], rules.stop_words, rules.stem).terms == ["parcel"]


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("english", "cannot call bill system not no never nor without can't don't isn't off up down"),
        ("german", "nicht kein keine nie ohne"),
        ("french", "ne pas jamais sans non"),
        ("spanish", "no nunca sin ni"),
        ("russian", "не нет ни без"),
    ],
)
def test_content_words_and_negations_survive(language, text):
    assert count_terms([text], stop_words=language)[1] == sorted(text.split())


def test_every_listed_stop_word_is_one_token():
    for language, words in stop_lists().items():
        assert tokenize(list(words)).ids.shape == (len(words),)
        assert count_terms([" ".join(words)], language)[1] == []


def test_given_stop_words_match_in_any_spelling():
    assert count_terms(["Café don't stay"], stop_words={"CAFE\u0301", "Don’t"})[1] == ["stay"]


@pytest.mark.parametrize(
    ("corpus", "language"),
    [("banking77", "english"), ("bbc", "english"), ("webkb", None), ("thucnews-titles", None)],
)
def test_real_corpora(shared_data, corpus, language):
    assert detect_language(pl.read_parquet(shared_data / f"{corpus}.parquet")["text"].to_list()) == language
