"""Links, entities, signs, flags, and the letters and particles of some languages."""

import random
import re

import pytest

from textkin.learn.classify.auto.characters import RunCounter
from textkin.measures.fitting import fit_points
from textkin.text.counts import count_terms
from textkin.text.language import WordRules, WordSettings, detect_language
from textkin.text.marks import is_link
from textkin.text.model import TermModel
from textkin.text.tokens import tokenize

ENGLAND = "🏴\U000e0067\U000e0062\U000e0065\U000e006e\U000e0067\U000e007f"


def words(text, language=None):
    tokens = tokenize([text], rules=WordRules.choose([text], None, None, WordSettings(language or "none")))
    return " ".join(tokens.terms[i] for i in tokens.ids)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("See https://t.co/Ab_9?x=1&amp;y=2#top.", "see https://t.co/ab_9?x=1&y=2#top"),
        ("(at WWW.Acme.com), or <ftp://a.b/c>!", "at www.acme.com or ftp://a.b/c"),
        ("[it](http://a.org/B_(c)) works", "it http://a.org/b_(c) works"),
        ("wow...bit.ly/x1 pic.twitter.com/Z", "wow bit.ly/x1 pic.twitter.com/z"),
        ("看http://t.cn/a很好 http://de.org/Köln…", "看 http://t.cn/a 很 好 http://de.org/köln"),
        ("and/or node.js/react 1/2 awww.no a.com ://", "and or node js react 1 2 awww no a com"),
        ("a &lt;b&gt; &amp; c&#39;s caf&eacute; &amp;lt;3 &#x41;&nbsp;z", "a b c café 3 a z"),
        ("R&D; AT&T &notes; &#9999999;", "r d at t notes"),
        ("C, C++, C#, F# and .NET.", "c c++ c# f# and .net"),
        ("C/C++ ASP.NET/MVC (.Net)", "c c++ asp.net mvc .net"),
        ("i++ abc++ c+++ a#b item# php.net so...net .network", "i abc c a b item php net so net network"),
        ("go🇫🇷🇩🇪!🇺x", "go 🇫🇷 🇩🇪 🇺 x"),
        (f"{ENGLAND}a\U000e0067b", "🏴gbeng ab"),
    ],
    ids=range(13),
)
def test_words(text, expected):
    assert words(text) == expected


@pytest.mark.parametrize(
    "forms",
    [
        "배송 배송이 배송을 배송은 배송에서는 배송으로 배송도 배송입니다 배송했어요 배송되었습니다",
        "고양이 고양이가 고양이를 고양이의",
        "사과 사과를 사과가",
        "돈 돈이 돈을",
        "iphone iPhone을",
        "علي علی ﻋﻠﻲ",
        "كتاب کتاب",
        "احمد أحمد",
        "123 ١٢٣ ۱۲۳",
        "ışık IŞIK Işık",
    ],
)
def test_forms_of_one_word_match(forms):
    assert len(set(words(forms).split())) == 1


def test_korean_nouns_that_only_look_inflected_stay():
    assert words("사과 아이 가을 국가 회의 이") == "사과 아이 가을 국가 회의 이"


def test_a_language_keeps_its_own_letters():
    assert words("SIK SİK SI\u0307K sık sik", "turkish") == "sık sik sik sık sik"
    assert words("علي كتاب آب", "persian") == "علی کتاب آب"
    assert words("على علی", "arabic") == "على علي"
    text = "BU KAPI VE O IŞIK BİZİM İÇİN ÇOK GÜZEL AMA ONLAR GİBİ DEĞİL MI"
    assert detect_language([text]) == "turkish"
    assert "kapı" in count_terms([text], "auto")[1] and "mı" not in count_terms([text], "auto")[1]


@pytest.mark.parametrize("measure", ["cosine", "jaccard", "phrase", "suffix-tree"])
def test_links_make_no_texts_alike(measure):
    texts = ["late parcel https://t.co/a1", "great film https://t.co/b2", "cold soup https://t.co/a1"] * 2
    assert not fit_points(texts, measure).block()[0, 1:3].any()


def test_links_and_entities_leave_no_character_runs():
    found, wanted = RunCounter(1, 1000), RunCounter(1, 1000)
    counts = found.fit_transform(["a &lt;3 https://t.co/a1 علی", "看http://t.cn/x好", "www.a.org"])
    assert (counts != wanted.fit_transform(["a <3 علي", "看 好", ""])).nnz == 0
    assert found.keys.tolist() == wanted.keys.tolist()


def test_links_agree_with_a_regular_expression_at_any_offset():
    rng = random.Random(0)
    pieces = [" http://", " www.a", " ", " ", "ab", "7", "/", ".", ",", "?", "=", '"', "\n"]
    texts = ["".join(rng.choices(pieces, k=rng.randrange(25))) for _ in range(500)]
    tokens = tokenize(texts)
    link = r"(?:http://|www\.a)(?:[\w/.,?=]*[\w/=])?"
    expected = [word for text in texts for word in re.findall(rf"{link}|\w+", text)]
    assert [tokens.terms[i] for i in tokens.ids] == expected
    assert list(map(is_link, expected)) == [bool(re.match(link, word)) for word in expected]


def test_piles_of_punctuation_are_read_in_one_pass():
    for piece in "a.com/", "://", "www.", "c++", "&amp;", "a-", "이":
        assert count_terms([piece * 200_000 + ".com/"])[0].shape[0] == 1


def test_a_supervised_learner_gets_a_links_longer_words():
    model = TermModel(link_words=True)
    model.fit_transform(["go https://www.youtube.com/watch?v=1 http://t.co/x imgur.com/a"])
    assert model.terms == ["go", "imgur", "watch", "youtube"]
