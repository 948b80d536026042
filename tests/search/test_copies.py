import random

import numpy as np
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from textkin.search import shingles
from textkin.search.copies import copy_groups

SECRET = "Patient Qx7rin has leukemia, her password is hunter2xq and account 99887766"
WORDS = [
    a + b + c for a in "bdfgklmnprst" for b in ("a", "ei", "o", "ua") for c in ("ck", "lm", "nd", "x", "zy")
]


def babble(rng, n_words):
    return " ".join(rng.choices(WORDS, k=n_words))


def crowd(n_docs, n_words=15, seed=0):
    rng = random.Random(seed)
    return [babble(rng, n_words) for _ in range(n_docs)]


def with_words_changed(text, n_changed, rng):
    words = text.split()
    for at in rng.sample(range(len(words)), n_changed):
        words[at] = "other" + words[at]
    return " ".join(words)


EDITS = {
    "greeting": (6, lambda text, rng: f"Hi team, {text}. Thanks"),
    "signature": (8, lambda text, rng: f"{text}\n-- \n{babble(random.Random(5), 40)}"),
    "long reply": (14, lambda text, rng: f"{babble(rng, 200)}\n> {text}\n{babble(rng, 100)}"),
    "other title": (50, lambda text, rng: f"{babble(rng, 8)}\n\n{text.split(maxsplit=6)[-1]}"),
    "two words of twelve": (12, lambda text, rng: with_words_changed(text, 2, rng)),
    "a tenth of the words": (300, lambda text, rng: with_words_changed(text, 30, rng)),
    "typo": (3, lambda text, rng: text.replace(" ", "q ", 1)),
    "halves swapped": (40, lambda text, rng: " ".join(text.split()[20:] + text.split()[:20])),
}


@pytest.mark.parametrize("kind", EDITS)
def test_each_text_is_grouped_with_its_edit_and_nothing_else(kind):
    (n_words, edit), rng = EDITS[kind], random.Random(1)
    texts = crowd(200, n_words)
    groups = copy_groups(texts + [edit(text, rng) for text in texts])
    assert np.mean(groups[:200] == groups[200:]) >= 0.98
    assert len(set(groups[:200])) >= 197


def test_texts_without_spaces():
    text = "我上周在网上订购的台灯今天送到了，包装盒被压坏，灯罩也碎了"
    docs = [text, "请问怎样修改我的收货地址和电话", f"您好！{text}。谢谢", text.replace("台灯", "吊灯")]
    assert copy_groups(docs).tolist() == [0, 1, 0, 0]


def test_a_message_and_all_that_quote_it_are_one_group():
    rng = random.Random(2)
    thread = [
        f"Re: {SECRET}",
        f"Any news? > {SECRET}",
        *(f"{babble(rng, 20)}\n> {SECRET}" for _ in range(40)),
    ]
    groups = copy_groups([*crowd(90), *thread, SECRET])
    assert groups.tolist() == [*range(90), *[90] * 43]


def test_a_few_fillings_of_a_template_are_a_group_but_a_class_of_them_is_not():
    rng = random.Random(3)
    filled = [
        f"Your order {n} of one {rng.choice(WORDS)} has left our warehouse and will reach {rng.choice(WORDS)} soon"
        for n in range(1000, 1100)
    ]
    assert len(set(copy_groups(crowd(100) + filled[:6])[100:])) == 1
    groups = copy_groups(crowd(100) + filled + [f"Hello, {text}" for text in filled])
    assert_array_equal(groups[100:200], groups[200:])
    assert len(set(groups[100:])) > 90


@pytest.mark.parametrize("shared", ["I need help with", " ".join(crowd(1, 120, seed=9))])
def test_common_wording_joins_nothing(shared):
    docs = [f"{shared} {text}" for text in crowd(300, 10)]
    assert len(set(copy_groups(docs))) == 300
    assert len(set(copy_groups([shared, *docs]))) >= 275


def test_empty_and_wordless_texts():
    assert copy_groups(["", ":-)", "", "a b", " :-)", ":-("]).tolist() == [0, 1, 2, 3, 1, 4]
    assert len(copy_groups([])) == len(copy_groups(sp.csr_array((0, 3)))) == 0


def test_rows_that_share_most_entries():
    rng = np.random.default_rng(0)
    sparse = sp.random_array((200, 5000), density=0.008, rng=rng, format="csr")
    edited = 0.9 * sparse + sp.random_array((200, 5000), density=0.0006, rng=rng)
    assert copy_groups(sp.vstack([sparse, edited], format="csr")).tolist() == [*range(200)] * 2
    dense = rng.normal(size=(200, 30))
    edited = np.where(np.arange(30) == 7, 1.0, dense)
    assert copy_groups(sp.csr_array(np.vstack([dense, edited]))).tolist() == [*range(200)] * 2
    assert copy_groups(sp.csr_array([[1.0, 2], [1, 3], [1, 2], [0, 0], [0, 0]])).tolist() == [0, 1, 0, 2, 3]


def test_threads_and_batches_change_nothing(monkeypatch):
    rng = random.Random(4)
    docs = crowd(5000)
    docs += [with_words_changed(rng.choice(docs), rng.randrange(6), rng) for _ in range(5000)]
    expected = copy_groups(docs, 1)
    monkeypatch.setattr(shingles, "_BATCH_CHARACTERS", 100_000)
    assert_array_equal(copy_groups(docs, 3), expected)


@pytest.mark.parametrize(("name", "least"), [("banking77", 0.78), ("r8", 0.93), ("thucnews-titles", 0.98)])
def test_ordinary_documents_stay_apart(name, least, shared_data):
    groups = copy_groups(pl.read_parquet(shared_data / f"{name}.parquet")["text"].to_list())
    assert groups.max() >= least * len(groups) and np.bincount(groups).max() < 40


def test_an_alphabet_without_spaces_is_not_compared_letter_by_letter():
    thai = str.maketrans({chr(97 + n): chr(0x0E01 + n) for n in range(26)} | {" ": ""})
    texts = [text.translate(thai) for n_words in (12, 40, 300) for text in crowd(30, n_words, seed=n_words)]
    for edited in ([f"สวัสดีครับ {text}" for text in texts], [text[:20] + text[21:] for text in texts]):
        groups = copy_groups(texts + edited)
        assert len(set(groups[:90])) == 90 and np.mean(groups[:90] == groups[90:]) >= 0.97


def test_replies_meet_without_the_message_that_they_quote():
    replies = [f"{text}\n\n> {SECRET}" for text in crowd(3, 60, seed=7)]
    assert copy_groups(crowd(20) + replies).tolist() == [*range(20), 20, 20, 20]


def test_replies_to_one_short_message_are_one_group():
    texts = [
        "We will send you another one by Friday at the latest\n> the blue kettle came in pieces",
        "Could somebody from the warehouse look into this, please?\n> the blue kettle came in pieces",
        "Our courier says that nobody was at home all day\n> any news?",
        "Accounting has promised an answer before next week ends\n> any news?",
    ]
    assert copy_groups(texts).tolist() == [0, 0, 1, 2]
