import pickle

import pytest
from numpy.testing import assert_array_equal

import textkin as tk
from textkin.measures import fit_points

DOCS = ["red fox den", "red hen", "blue hen coop", "blue fox"]
LABELS = ["fox", "hen", "hen", "fox"]
USES = {
    "encode": lambda points, other: points.space.encode(other),
    "nearest": lambda points, other: points.nearest(other, 1),
    "within": lambda points, other: points.within(other, threshold=0.1),
    "block": lambda points, other: points.block(other),
    "predict": lambda points, other: tk.KNNClassifier(1).fit(points, LABELS).predict(other),
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
@pytest.mark.parametrize(
    ("docs", "measure", "message"),
    [
        (DOCS, "dice", "under dice, not cosine"),
        ([text.replace("red", "zebra") for text in DOCS], "cosine", "other documents"),  # as many terms
        ([*DOCS, "red"], "cosine", "other documents"),  # the same terms, with another idf
    ],
)
def test_points_of_another_space_are_refused(use, docs, measure, message):
    with pytest.raises(tk.InputError, match=message):
        use(fit_points(DOCS, "cosine"), fit_points(docs, measure))


def test_points_pass_only_under_their_own_measure_and_rows():
    points = fit_points(DOCS, "smtp")
    assert fit_points(points, "smtp") is points
    with pytest.raises(tk.InputError, match=r"under smtp, not smtp\(penalty=0.5\)"):
        tk.KMeans(2, "smtp(penalty=0.5)").fit(points)
    with pytest.raises(tk.InputError, match="no vectorizer"):
        tk.nearest(points, measure="smtp", vectorizer=tk.Vectorizer())


@pytest.mark.parametrize("name", sorted(tk.measures.catalogue().keys() - {"embedding", "csmtp"}))
def test_a_copy_of_the_space_will_do(name):
    points = fit_points(DOCS, name)
    assert_array_equal(points.block(pickle.loads(pickle.dumps(points))), points.block())
