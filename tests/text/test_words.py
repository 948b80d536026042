import random
import re
import unicodedata
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
import Stemmer

from textkin.text import scan
from textkin.text.counts import count_terms
from textkin.text.spans import Lexicon, Spans, merge
from textkin.text.tokens import tokenize


def sentences(texts, **settings):
    tokens = tokenize(texts, **settings)
    cut = [" ".join(tokens.terms[i] for i in tokens.ids[a:b]) for a, b in pairwise(tokens.sentence_starts)]
    return [cut[a:b] for a, b in pairwise(tokens.doc_starts)]


def words(text):
    return " ".join(sentences([text])[0])


def bag(text, **settings):
    counts, terms = count_terms([text], **settings)
    return dict(zip(terms, counts.toarray()[0], strict=True))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Plan A, error 4; snake_case e-mail", "plan a error 4 snake_case e mail"),
        ("Ann's dog can't 'go', we'll see. Grade 'B'", "ann dog can't go we ll see grade b"),
        ("Ann’s dog can’t, don´t", "ann dog can't don't"),
        ("L’été d'Émile", "été émile"),
        ("ＦＵＬＬ ﬁne Acme™", "full fine acme"),
        ("STRASSE Straße İstanbul", "strasse strasse istanbul"),
        ("Привет, МИР — «да»", "привет мир да"),
        ("مرحبـــا، كَتَبَ", "مرحبا كتب"),
        ("हिन्दी भाषा में", "हिन्दी भाषा में"),
        ("한국어 문장", "한국어 문장"),
        ("\ufeffco\u00adoperate a\u200bb c\u00a0d", "cooperate a b c d"),
        ("one\0two \ud800three\udfff \u0301four", "one two three four"),
        ("good👍🏽👍 ❤️ ©", "good 👍 👍 ❤"),
        ("新iPhone手机", "新 iphone 手 机"),
    ],
    ids=range(14),
)
def test_words(text, expected):
    assert words(text) == expected


@pytest.mark.parametrize("form", ["NFD", "NFKC", "NFKD"])
def test_unicode_forms_and_cases_agree(form):
    text = "Crème brûlée Việt Йод ΟΔΟΣ ΐ 한국어 がぎ ｶﾞ क़िला น้ำ ǆ x²"
    assert bag(unicodedata.normalize(form, text)) == bag(text) == bag(text.upper()) == bag(text.lower())


def test_folding_by_table_agrees_with_folding_whole_texts():
    rng = random.Random(3)
    characters = [c for c in map(chr, range(0x80, 0x10000)) if unicodedata.decomposition(c) or c.isupper()]
    characters = [c for c in characters if c not in "´™"]  # read as ' and a space, on purpose
    characters = rng.sample(characters, 3000) + list("aI .가\u1100\u1161\u11a8\u0301\u0323\ufe0f") * 200
    texts = ["".join(rng.choices(characters, k=4)) for _ in range(3000)]
    assert sentences(texts) == sentences([unicodedata.normalize("NFKD", text) for text in texts])


def test_scripts_without_spaces_give_characters_and_pairs():
    assert bag("中国人，中国ok") == {"中": 2, "国": 2, "人": 1, "中国": 2, "国人": 1, "ok": 1}
    assert set(bag("猫がカー")) == {"猫", "が", "カ", "ー", "猫が", "がカ", "カー"}
    assert set(bag("ที่นี่ ดี")) == {"ที่", "นี่", "ที่นี่", "ดี"}
    assert set(bag("中国", ngram_range=(1, 2))) == {"中", "国", "中 国"}
    assert set(bag("中国a", analyzer="char", ngram_range=(2, 2))) == {" 中", "中国", "国 ", " a", "a "}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("One two. Three! Four? Five", ["one two", "three", "four", "five"]),
        ("hard\nwrapped\r\nlines\rhere", ["hard wrapped lines here"]),
        ("title\n\nbody\r\n \t\r\nmore\r\rlast", ["title", "body", "more", "last"]),
        ("pi is 3.14 at a.com", ["pi is 3 14 at a com"]),
        ('He said "go." (Then left.) “Why?” End… Yes', ["he said go", "then left", "why", "end", "yes"]),
        ("你好。再见！好？是", ["你 好", "再 见", "好", "是"]),
        ("एक। दो كيف؟ نعم", ["एक", "दो كيف", "نعم"]),
        ("... !", []),
    ],
)
def test_sentences(text, expected):
    assert sentences([text]) == [expected]


def test_stop_words_leave_sentence_ends_but_no_empty_sentence():
    texts = ["", "Cats ran to it. It is. The dogs bark", None, "the", "dog"]
    expected = [[], ["cat ran", "dog bark"], [], [], ["dog"]]
    assert sentences(texts, stop_words="english", stem="english") == expected


def test_a_stem_reads_as_its_commonest_word():
    tokens = tokenize(["Studies study studies running", "studying runs runs cat"], stem="english")
    assert [tokens.readable(term) for term in tokens.terms] == ["cat", "runs", "studies"]
    assert tokens.readable("studi run") == "studies runs"


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_random_text_agrees_with_regular_expressions(monkeypatch, n_jobs):
    monkeypatch.setattr(scan, "_BLOCK_CHARACTERS", 500)
    rng = random.Random(0)
    pieces = [
        "the",
        "Cats",
        "cat",
        "É",
        "жук",
        "abcdefgh",
        "ing",
        "7",
        " ",
        " ",
        " ",
        ". ",
        ".",
        ",",
        "\n",
        "\0",
    ]
    texts = ["".join(rng.choices(pieces, k=rng.randrange(60))).replace("\0", "\0,") for _ in range(300)]
    stem = Stemmer.Stemmer("english").stemWord
    expected = []
    for text in texts:
        parts = re.split(r"\.[\s\0]|\n\s*\n", text.lower())
        parts = [" ".join(stem(word) for word in re.findall(r"\w+", part) if word != "the") for part in parts]
        expected.append([part for part in parts if part])
    assert sentences(texts, stop_words=["The"], stem="english", n_jobs=n_jobs) == expected


def test_merging_sorts_strings_that_share_long_beginnings():
    rng = random.Random(1)
    beginnings = ["", "abcdefg", "abcdefgh", "abcdefghabcdefg", "abcdefghabcdefgh", "abcdefgh" * 3]
    parts = [
        [rng.choice(beginnings) + "".join(rng.choices("aé中 ", k=rng.randrange(7))) for _ in range(size)]
        for size in (3000, 0, 1, 2000)
    ]
    places, merged = merge([Spans.of(part) for part in parts])
    strings = merged.strings()
    assert strings == sorted({string for part in parts for string in part})
    assert [[strings[i] for i in place] for place in places] == parts


def test_a_lexicon_finds_what_a_dict_finds():
    rng = random.Random(4)
    known, asked = (
        ["x" * rng.randrange(28) + "".join(rng.choices("aé", k=rng.randrange(4))) for _ in range(300)]
        for _ in range(2)
    )
    numbers = {string: number for number, string in enumerate(dict.fromkeys(known))}
    assert Lexicon(Spans.of(known)).find(Spans.of(asked)).tolist() == [numbers.get(s, -1) for s in asked]
    assert Lexicon(Spans.of([])).find(Spans.of(["a", ""])).tolist() == [-1, -1]


def test_words_and_apostrophes_are_found_at_every_offset():
    for offset in range(130):
        assert bag("." * offset + "can't ÿ l'eau Ann's") == {"can't": 1, "ÿ": 1, "eau": 1, "ann": 1}


def test_a_large_vocabulary_is_counted_in_order():
    rng = np.random.default_rng(2)
    docs = [[f"w{n}" for n in rng.integers(20_000, size=size)] for size in (30_000, 3, 500)]
    counts, terms = count_terms([" ".join(doc) for doc in docs])
    for doc, (start, stop) in zip(docs, pairwise(counts.indptr), strict=True):
        row = zip([terms[i] for i in counts.indices[start:stop]], counts.data[start:stop], strict=True)
        assert list(row) == sorted(Counter(doc).items())


def test_extreme_documents():
    assert bag("spam " * 100_000) == {"spam": 100_000}
    giant = "ab" * 500_000
    assert bag(f"{giant} {giant}c {giant}", stem="english") == {giant: 2, giant + "c": 1}
    assert bag(giant, analyzer="char", ngram_range=(2, 2)) == {" a": 1, "ab": 500_000, "ba": 499_999, "b ": 1}
    assert bag("中" * 100_000) == {"中": 100_000, "中中": 99_999}
    assert bag("\ufa6c" * 100_000) == {"\U000242ee": 100_000, "\U000242ee" * 2: 99_999}  # grows when folded
    assert [len(term) for term in bag("x" + "\u0301\u0323" * 200_000)] == [400_001]


@pytest.mark.parametrize(("marked", "plain"), [("وَصَلَ الطَّرْدُ", "وصل الطرد"), ("שָׁלוֹם", "שלום"), ("أَنَا", "أنا")])
def test_optional_vowel_marks_make_no_difference(marked, plain):
    assert tokenize([marked]).terms == tokenize([plain]).terms
