from pathlib import Path

import numpy as np
import pytest
from scipy.special import rel_entr
from sklearn.feature_extraction.text import CountVectorizer

import textkin as tk
from textkin.measures import CSMTP, SMTP, Measure, PairwiseAdaptive, VectorMeasure, catalogue

TICKETS = tk.read(Path(__file__).parents[2] / "examples" / "tickets.csv")
ROWS = np.array([[3.0, 1, 0, 2, 5, 0], [1, 1, 4, 0, 2, 0], [2, 0, 1, 1, 7, 1]])
A, B = ROWS[:2]
P, R = A / A.sum(), B / B.sum()
SHARED = (A > 0) & (B > 0)
SIGMAS = np.nanstd(np.where(ROWS > 0, ROWS, np.nan), axis=0).clip(1e-9)
FREQUENCIES = (ROWS > 0).sum(axis=0)
SATURATION = 1.2 * (0.25 + 0.75 * B.sum() / ROWS.sum(axis=1).mean())


def huang(a, b):
    w = (a * a + b * b) / (a + b)
    return (a * a * np.log(a / w) + b * b * np.log(b / w)) / (a + b)


class BrayCurtis(VectorMeasure):
    is_distance = True
    bounds = (0, 1)

    def term(a, b):
        return min(a, b)

    def finish(shared, x, y):
        return 1 - 2 * shared / (x + y)


class CosineOfShared(VectorMeasure):
    def term(a, b):
        return a * b, a * a, b * b

    def finish(sums, x, y):
        return sums[0] / np.sqrt(sums[1] * sums[2]) if sums[0] else 0.0


@pytest.mark.parametrize(
    ("measure", "parts"),
    [
        ("cosine", A * B),
        ("tanimoto", A * B),
        ("dice", A * B),
        ("pearson", A * B),
        ("it-sim", np.minimum(P, R) * np.log(3 / FREQUENCIES)),
        ("bm25", A * np.log1p((3.5 - FREQUENCIES) / (FREQUENCIES + 0.5)) * B / (B + SATURATION)),
        ("huang-kl", np.array([huang(a, b) if a and b else 0 for a, b in zip(A, B, strict=True)])),
        ("jaccard", 1.0 * SHARED),
        ("fuzzy", np.minimum(A, B)),
        ("euclidean", (A - B) ** 2),
        ("manhattan", np.abs(A - B)),
        ("jensen-shannon", rel_entr(P, (P + R) / 2) + rel_entr(R, (P + R) / 2)),
        (SMTP(0.1), SHARED * (0.6 + 0.5 * np.exp(-(((A - B) / SIGMAS) ** 2)))),
        (PairwiseAdaptive(2), A * B * [1, 0, 1, 0, 1, 0]),
        ("proportional-adaptive", A * B * [1, 0, 1, 0, 1, 0]),
        (BrayCurtis, np.abs(A - B)),
        (CosineOfShared, A * B),
    ],
    ids=lambda value: "" if isinstance(value, np.ndarray) else str(value),
)
def test_shares_follow_the_formula(measure, parts):
    found = tk.explain(ROWS, 0, 1, measure)
    expected = {f"x{column}": part / parts.sum() for column, part in enumerate(parts) if part}
    assert dict(zip(found.terms, found.shares, strict=True)) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("name", sorted(catalogue().keys() - {"embedding"}))
def test_every_measure_explains_its_own_score(name):
    measure = CSMTP(lexicon={"asked": "request"}) if name == "csmtp" else name
    found = tk.explain(TICKETS, "00003", "00051", measure)
    assert found.score == pytest.approx(tk.pairwise(TICKETS, measure=measure)[2, 50])
    assert found.shares.sum() == pytest.approx(1)
    assert (np.diff(found.shares) < 1e-9).all()
    assert tk.measures.get_measure(name).is_distance or "asked" in found.terms


def test_phrases_and_terms_split_the_score_as_it_is_blended():
    found = tk.explain(TICKETS, 2, 50, "phrase")
    terms_only = tk.explain(TICKETS, 2, 50, tk.measures.Phrase(blend=0)).score
    phrase_share = found.shares[found.terms.index("password reset")]
    assert (1 - phrase_share) * found.score == pytest.approx(0.3 * terms_only)


def test_a_distance_says_which_side_has_the_term():
    found = tk.explain(["red red fox den", "red hen den"], 0, 1, "euclidean", vectorizer=CountVectorizer())
    assert dict(zip(found.terms, found.found_in, strict=True)) == {
        "fox": "first",
        "hen": "second",
        "red": "both",
    }


@pytest.mark.parametrize(
    ("second", "measure"), [(1, "cosine"), (2, "cosine"), (2, "phrase"), (0, "jensen-shannon")]
)
def test_nothing_to_explain(second, measure):
    found = tk.explain(["red fox", "blue hen", ""], 0, second, measure)
    assert (found.score, found.terms, len(found.shares)) == (0, [], 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((0, 1, "embedding"), "not a sum over terms"),
        ((0, 1, Measure()), "not a sum"),
        (("3", "00051"), "no document with the id '3'"),
        ((0, 90), "no row 90"),
        ((-1, 0), "row number"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(tk.InputError, match=message):
        tk.explain(TICKETS, *arguments)
