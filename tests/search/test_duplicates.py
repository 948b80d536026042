import logging
import math
import random

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import textkin as tk
from textkin.measures import Points
from textkin.measures.lookup import get_measure
from textkin.runtime.jit import kernel
from textkin.search import duplicates as module
from textkin.search.edits import Alignment, edit_score
from textkin.search.wording import read_wording

TICKET = (
    "The tracking page says my parcel left the warehouse nine days ago, but it has not moved since. "
    "Can you ask the courier where it is?"
)
CHINESE = "我上周在网上订购的台灯今天送到了，包装盒被压坏，灯罩也碎了，请尽快安排换货。"
WORDS = [
    a + b + c for a in ("ba", "ke", "li", "mo", "ru") for b in ("da", "fe", "gi", "po") for c in "klmnrstvxz"
]


def babble(rng, n_words):
    return " ".join(rng.choices(WORDS, k=n_words))


FOOTER = "\n\n" + babble(random.Random(0), 200) + "."


def targets(docs, **settings):
    """By a score. The default, which has none, is tested in test_repeats.py."""
    if settings.get("measure") is None and not hasattr(docs, "shape"):
        settings = {"threshold": 0.8} | settings
    return tk.duplicates(docs, **settings).duplicate_of.tolist()


@pytest.mark.parametrize(
    ("text", "edited"),
    [
        (TICKET, TICKET.upper().replace(" ", " \r\n ")),
        (TICKET, TICKET.replace("warehouse", "warehuose")),
        (TICKET, TICKET.replace("nine days", "nine  days").replace(",", "")),
        ("Hi team, " + TICKET, "Dear Sir or Madam,\n" + TICKET + "\nKind regards"),
        (TICKET, TICKET + " I need it by the weekend."),
        (TICKET, "The wait is getting long. " + TICKET),
        (TICKET, TICKET + "\nSent from my Phone 12"),
        (TICKET, " ".join(reversed(TICKET.split(". ")))),
        ("My card has been blocked", "my card has been blokced!"),
        ("to be or not to be", "To be, or not to be"),
        ("Thanks!", " thanks! "),
        (":-)", ":-)"),
        (CHINESE, CHINESE.replace("包装", "包妆")),
        (CHINESE, "您好！" + CHINESE + "我很着急。"),
        (FOOTER, FOOTER.replace(WORDS[0], "other")),
    ],
)
def test_light_edits_are_duplicates(text, edited):
    assert text != edited or text == ":-)"
    assert targets([text, "Something else altogether", edited]) == [-1, -1, 0]
    assert targets([edited, text]) == [-1, 0]


@pytest.mark.parametrize(
    ("text", "other"),
    [
        (f"Order 10442. {TICKET}", f"Order 10443. {TICKET}"),
        ("Please cancel order 10442" + FOOTER, "Please cancel order 10443" + FOOTER),
        (TICKET, TICKET.replace("not ", "")),
        (TICKET, TICKET.replace("Can", "Can't")),
        (TICKET, TICKET.replace("nine", "five")),
        (TICKET, TICKET.replace("courier", "driver")),
        (TICKET + " It cost 1,000 euros.", TICKET + " It cost 1,000,000 euros."),
        (TICKET + " It cost $50.", TICKET + " It cost €50."),
        ("The balance of my account is 50 today", "The balance of my account is -50 today"),
        ("How do I sort a list in C++", "How do I sort a list in C#"),
        ("Move my money from savings to checking", "Move my money from checking to savings"),
        ("How do I get a card", "How do I get a virtual card"),
        ("Hello Kitty backpack, red", "Hello Kitty lunchbox, red"),
        ("it is what it is", "what is it"),
        (":-)", ":-("),
        ("Hello", "Thanks"),
        ("Where is my latest invoice?" + FOOTER, "The lamp arrived broken today." + FOOTER),
        (CHINESE, CHINESE.replace("送到", "没送到")),
        ("江西师范大学高考录取结果查询系统开通", "山西师范大学高考录取结果查询系统开通"),
    ],
)
def test_different_messages_are_kept(text, other):
    assert targets([text, other]) == targets([other, text]) == [-1, -1]


@pytest.mark.parametrize(
    ("middle", "edited", "is_duplicate"),
    [
        ("The tenant may sublet.", "The tenant may not sublet.", False),
        ("The rent is 900 a month.", "The rent is 950 a month.", False),
        ("It ends. 1,200.50.", "It ends. 3,400.75.", False),
        ("The tenant may sublet.", "The tenant may also sublet.", True),
        ("It ends.", "It ends. Sent from my Phone 12.", True),
    ],
)
def test_no_length_forgives_a_number_or_negation(middle, edited, is_duplicate):
    rng = random.Random(1)
    start, end = babble(rng, 2000), babble(rng, 2000)
    docs = [f"{start}. {middle} {end}", f"{start}. {edited} {end}"]
    assert targets(docs) == targets(docs[::-1]) == [-1, 0 if is_duplicate else -1]
    assert targets(docs, threshold=0.75) == [-1, 0]


def test_a_bare_footer_swallows_no_message():
    messages = ["", "Cancel it.", "Call me back.", "Where is my refund?", "Wrong size sent.", "Call me back!"]
    assert targets([message + FOOTER for message in messages]) == [-1, -1, -1, -1, -1, 2]


def test_two_common_words_are_no_typo():
    docs = ["Why was my card charged today", "Why was my card changed today"]
    assert targets([*docs, "charged or changed", "I changed it and was charged"]) == [-1] * 4


@pytest.mark.parametrize("measure", [None, "cosine", "euclidean"])
def test_empty_texts_are_all_kept(measure):
    docs = ["", None, "  ", "", "?!", "?!"]
    assert targets(docs, measure=measure, threshold=0.9) == [-1, -1, -1, -1, -1, 4]
    assert targets([], measure=measure, threshold=0.9) == []


def drifting(seed, n_docs):
    """Texts that are mostly edits of earlier ones, so that chains abound."""
    rng, docs = random.Random(seed), []
    while len(docs) < n_docs:
        words = (
            rng.choice(docs) if docs and rng.random() < 0.85 else babble(rng, rng.choice([3, 12, 90]))
        ).split()
        for _ in range(rng.randrange(4)):
            at = rng.randrange(len(words))
            typo = words[at][:-1] + rng.choice("abcdefgh")
            edits = [[typo], [words[at], "7"], [rng.choice(WORDS)], [words[at] + ".", babble(rng, 4) + "."]]
            words[at : at + 1] = rng.choice(edits)
        docs.append(" ".join(words))
    return docs


def by_definition(closeness, bar):
    """The rule, from a full matrix with the later document as the row."""
    found = np.full(len(closeness), -1)
    for row in range(1, len(found)):
        eligible = np.where(found[:row] < 0, closeness[row, :row], -np.inf)
        found[row] = eligible.argmax() if eligible.max() >= bar - 1e-12 else -1
    return found


@kernel(keep=False)
def all_edit_scores(wording, scratch, scores):
    for row in range(len(scores)):
        for other in range(row):
            scores[row, other] = edit_score(wording, row, other, scratch)


@pytest.mark.parametrize("threshold", [0.3, 0.6, 0.8, 0.95, 1])
def test_signatures_miss_no_pair(threshold):
    for seed in range(4):
        docs = drifting(seed, 300)
        scores = np.zeros((len(docs), len(docs)))
        all_edit_scores(read_wording(docs, 1), Alignment.for_length(1000), scores)
        found = tk.duplicates(docs, threshold)
        assert_array_equal(found.duplicate_of, by_definition(scores, threshold))
        rows = np.flatnonzero(found.duplicate_of >= 0)
        assert len(rows) > 10
        assert_allclose(found.scores[rows], scores[rows, found.duplicate_of[rows]])


@pytest.mark.parametrize(
    ("measure", "threshold"), [("cosine", 0.85), ("jaccard", 0.7), ("euclidean", 2.5), ("bm25", 20)]
)
def test_any_measure_follows_the_rule(measure, threshold, monkeypatch):
    monkeypatch.setattr(module, "_SMALL_GROUP", 20)
    docs, sign = drifting(5, 300), -1 if measure == "euclidean" else 1
    scores = tk.pairwise(docs, measure=measure)
    found = tk.duplicates(docs, threshold, measure)
    assert_array_equal(found.duplicate_of, by_definition(sign * scores, sign * threshold))
    rows = np.flatnonzero(found.duplicate_of >= 0)
    assert 10 < len(rows) < 290
    assert_allclose(found.scores[rows], scores[rows, found.duplicate_of[rows]])
    assert np.isnan(found.scores[found.kept]).all()


def test_a_matrix_is_compared_by_cosine():
    assert targets(np.array([[1, 0], [0, 1], [3, 0.1], [0, 0], [0, 0]])) == [-1, -1, 0, -1, -1]


def test_copies_make_few_pairs_under_a_measure(monkeypatch):
    n_pairs, within = [], Points.within

    def counted(*arguments, **settings):
        n_pairs.append(len((pairs := within(*arguments, **settings)).left))
        return pairs

    monkeypatch.setattr(Points, "within", counted)
    assert (
        targets([f"{TICKET} {n}" for n in range(20_000)], measure="jaccard", threshold=0.8)[1:]
        == [0] * 19_999
    )
    assert sum(n_pairs) < 20 * 20_000


@pytest.fixture
def size_rule(monkeypatch, caplog):
    monkeypatch.setattr(module, "MOST_EXACT", 100)
    monkeypatch.setattr(module, "_CHECKED_AT_ONCE", 300)
    caplog.set_level(logging.INFO, "textkin")


def assert_nearly_exact(docs, threshold, measure):
    """Judged by the full matrix: what is reported is right, and few kept documents have a match."""
    found, sign = tk.duplicates(docs, threshold, measure), -1 if get_measure(measure).is_distance else 1
    scores, rows = tk.pairwise(docs, measure=measure), np.flatnonzero(found.duplicate_of >= 0)
    others = found.duplicate_of[rows]
    assert (others < rows).all() and np.isin(others, found.kept).all()
    assert_allclose(found.scores[rows], scores[rows, others], atol=1e-9)
    assert (sign * found.scores[rows] >= sign * threshold - 1e-12).all()
    n_missed = (
        np.tril(sign * scores[np.ix_(found.kept, found.kept)] >= sign * threshold, -1).any(axis=1).sum()
    )
    recall = len(rows) / (len(rows) + n_missed)
    assert min(recall, found.recall) >= 0.95
    assert found.recall == pytest.approx(recall, abs=0.02)
    return found


@pytest.mark.parametrize(
    ("measure", "threshold"),
    [("cosine", 0.85), ("smtp", 0.7), ("manhattan", 0.4), ("jensen-shannon", 0.15), ("euclidean", 2.5)],
)
def test_the_size_rule_under_a_measure(measure, threshold, size_rule, caplog):
    docs = ["", *drifting(6, 1500)]
    exact = tk.duplicates(docs, threshold, measure, exact=True)
    assert exact.recall == 1 and "To save time" not in caplog.text
    found = assert_nearly_exact(docs[1:], threshold, measure)
    assert f"found about {math.floor(1000 * found.recall) / 10:g}% of the duplicates" in caplog.text
    assert np.mean(found.duplicate_of[exact.duplicate_of[1:] >= 0] >= 0) >= 0.95
    assert_array_equal(tk.duplicates(docs[1:], threshold, measure, n_jobs=1), found)
    assert targets(docs, threshold=threshold, measure=measure)[0] == -1


def test_the_size_rule_on_dense_signed_rows(size_rule, caplog):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(1000, 64))
    rows = np.vstack([rows, -rows[:200], rows[:300] + rng.normal(0, 0.3, (300, 64))])
    found = assert_nearly_exact(rows, 0.9, "cosine")
    assert np.mean(found.duplicate_of[1200:] == np.arange(300)) > 0.98
    assert "more widely" not in caplog.text


def test_a_search_that_misses_too_much_widens(size_rule, caplog):
    rng = random.Random(0)
    assert_nearly_exact([babble(rng, 20) for _ in range(1500)], 0.4, "cosine")
    assert "more widely" in caplog.text


def test_what_no_sketch_can_find_ends_in_an_exact_search(size_rule):
    rows = 1000 + np.random.default_rng(0).normal(size=(1500, 3))
    found = tk.duplicates(rows, 0.2, "euclidean")
    assert found.recall == 1
    assert_array_equal(found, tk.duplicates(rows, 0.2, "euclidean", exact=True))


def test_copies_are_found_in_a_crowd_of_one_template(size_rule, caplog):
    docs = [f"{FOOTER} n{n}" for n in range(1000)]
    assert targets(docs + docs, measure="smtp", threshold=1) == [-1] * 1000 + list(range(1000))
    assert "more widely" not in caplog.text


def test_a_large_family_of_edited_copies_is_not_boilerplate():
    rng, words = random.Random(0), FOOTER.split()[:60]
    docs = [FOOTER[: len(" ".join(words)) + 2]]
    for _ in range(8000):
        edited = words.copy()
        for at in rng.sample(range(len(words)), 2):
            edited[at] += rng.choice("abcdefghijklmnopqrstuvwxyz")
        docs.append(" ".join(edited))
    assert read_wording(docs, 1).worths[0] == 60


def test_a_crowd_is_reported_and_its_exact_copies_are_found(caplog):
    rng = random.Random(0)
    docs = [f"user {''.join(rng.choices('abcdefghijkl', k=12))} has signed in" for _ in range(1100)]
    with caplog.at_level(logging.INFO, "textkin"):
        assert targets(docs + docs) == [-1] * 1100 + list(range(1100))
    assert "To save time" in caplog.text


@pytest.mark.parametrize(("n_hidden", "least_found"), [(200, 190), (2, 0)])
def test_a_crowd_hides_at_most_a_twentieth_of_the_duplicates(n_hidden, least_found, caplog):
    rng = random.Random(0)
    names = ["".join(rng.choices("abcdefghijkl", k=12)) for _ in range(2000)]
    docs = [f"user {name} has signed in" for name in names + [f"{name}z" for name in names[:n_hidden]]]
    docs += docs[:400]
    with caplog.at_level(logging.INFO, "textkin"):
        exact = tk.duplicates(docs, 0.8, exact=True).duplicate_of
        assert exact.tolist() == [-1] * 2000 + [*range(n_hidden), *range(400)]
        assert not caplog.text
        found = tk.duplicates(docs, 0.8).duplicate_of
    assert np.count_nonzero(found[2000:-400] >= 0) >= least_found
    assert np.mean(found[2000:] == exact[2000:]) >= 0.95
    assert ("To save time" in caplog.text) == (n_hidden == 2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"threshold": 80}, "threshold must be"),
        ({"threshold": 0}, "threshold must be"),
        ({"threshold": 80, "measure": "cosine"}, "threshold for cosine"),
        ({"measure": "euclidean"}, "no default threshold"),
        ({"measure": "bm25"}, "no default threshold"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(tk.InputError, match=message):
        tk.duplicates([TICKET], **settings)


@pytest.mark.parametrize(
    ("middle", "edited", "n_shared", "cost"),
    [
        ("parcel", "parcle", 1, 1),
        ("", "quickly", 0, 3),
        (".", ". Here are just eight more words to read.", 0, 5),
        ("我的台灯坏了", "我的抬灯坏了", 6, 6),
        ("lamp", "chair", 0, 10),
        ("", "not", 0, 61),
        ("a b c d e", "v w x y z", 0, 98),
        ("1042", "1043", 0, 126),
        ("a b c d e f", "d e f a b c", 6, 2),
    ],
)
def test_the_documented_costs(middle, edited, n_shared, cost):
    start, end = " ".join(WORDS[:20]), " ".join(WORDS[20:40])
    found = tk.duplicates([f"{start} {middle} {end}", f"{start} {edited} {end}"], 0.1)
    assert found.scores[1] == pytest.approx((40 + n_shared) / (40 + n_shared + cost))


def test_turkish_capitals_hide_no_duplicate():
    assert targets(["ışık yanmıyor", "IŞIK YANMIYOR"]) == [-1, 0]


def test_the_edit_score_reads_the_words_of_a_link():
    assert (
        targets(["See https://example.com/a1", "See https://example.com/b2", "See www.example.org/c3"])
        == [-1] * 3
    )
