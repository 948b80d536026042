"""Each member against a plain refit, fold by fold."""

from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special, stats
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.naive_bayes import MultinomialNB
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from textkin.learn.classify.auto.blend import Role, fit_blend
from textkin.learn.classify.auto.characters import RunCounter
from textkin.learn.classify.auto.lanes import HalfTable
from textkin.learn.classify.auto.linear import fit_bayes, fit_ratio_svm, fit_svm
from textkin.learn.classify.auto.recipe import EFFORTS, _length_within, text_plans
from textkin.learn.classify.auto.similarity import fit_kernel_ridge, fit_neighbours
from textkin.learn.classify.auto.task import Sample, Task
from textkin.text import scan
from textkin.text.language import WordSettings

N_CLASSES, N_FOLDS = 7, 5  # two blocks of lanes, the second part full


def make_task(truth, multilabel=False):
    folds = np.random.default_rng(0).permutation(len(truth)) % N_FOLDS
    return Task(truth, multilabel, folds, N_FOLDS, seed=0, n_jobs=1)


@pytest.fixture
def sample():
    random = np.random.default_rng(0)
    labels = random.choice(N_CLASSES, 210, p=np.arange(3, 10) / 42)
    counts = random.poisson(random.gamma(0.25, 0.5, (N_CLASSES, 120))[labels])
    rows = sparse.csr_array(counts.astype(np.float32))
    return Sample(rows, make_task(labels[:, None] == np.arange(N_CLASSES)))


def refits(sample, model, held_out):
    """For each fold and then the final model: training rows, their classes, rows to score, our scores."""
    rows, labels = sample.rows.toarray().astype(float), sample.task.truth.argmax(axis=1)
    for fold in range(N_FOLDS):
        held = sample.task.folds == fold
        yield rows[~held], labels[~held], rows[held], held_out[held]
    yield rows, labels, rows, model.scores(sample.rows)


def term_weights(rows, labels, purity_power, idf_power):
    present = rows > 0
    df = present.sum(axis=0)
    by_class = np.array(
        [present[labels == k].sum(axis=0) / present[labels == k].sum() for k in range(N_CLASSES)]
    )
    by_class *= df / by_class.sum(axis=0).clip(min=1e-30)
    purity = 1 - stats.entropy(by_class + 1 / N_CLASSES, base=N_CLASSES)
    idf = 1 + np.log((1 + len(rows)) / (1 + df))
    return purity.clip(min=1e-3) ** purity_power * idf**idf_power * (df > 0)


def liblinear(cost):
    return LinearSVC(C=cost, intercept_scaling=0.1**0.5, tol=1e-7, max_iter=10_000)


def test_svm_matches_liblinear_on_weights_learned_without_the_fold(sample):
    fitted = fit_svm(sample, cost=2.0, purity=0.5, idf=0.5, tolerance=1e-5)
    for rows, labels, queries, scores in refits(sample, *fitted):
        weights = term_weights(rows, labels, 0.5, 0.5)
        peer = liblinear(2.0).fit(normalize(rows * weights), labels)
        assert_allclose(scores, peer.decision_function(normalize(queries * weights)), atol=0.01)


def test_ratio_svm_is_near_liblinear_on_log_count_ratios(sample):
    for rows, labels, queries, scores in refits(sample, *fit_ratio_svm(sample)):
        known = rows.any(axis=0)
        rows, queries = rows[:, known] > 0, queries[:, known] > 0
        for k in (0, N_CLASSES - 1):
            inside, outside = rows[labels == k].sum(axis=0) + 1, rows[labels != k].sum(axis=0) + 1
            ratios = np.log(inside / inside.sum() / (outside / outside.sum()))
            peer = liblinear(1.0).fit(normalize(rows * ratios), labels == k)
            assert_allclose(scores[:, k], peer.decision_function(normalize(queries * ratios)), atol=0.1)


def test_bayes_matches_scikit_learn_up_to_a_constant_per_row(sample):
    for rows, labels, queries, scores in refits(sample, *fit_bayes(sample, 0.02, purity=1, idf=0.5)):
        weights = term_weights(rows, labels, 1, 0.5)
        rows, queries = (normalize((part * weights)[:, weights > 0]) for part in (rows, queries))
        peer = MultinomialNB(alpha=0.02, fit_prior=False).fit(rows, labels)
        assert_allclose(special.log_softmax(scores, axis=1), peer.predict_log_proba(queries), atol=0.02)


@pytest.mark.parametrize("width", [1, 31, 32, 77])
def test_svm_tables_widen_every_finite_half_exactly(width):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    table = np.resize(halves[np.isfinite(halves)], (2**16 // width, width))
    identity = sparse.eye_array(len(table), format="csr", dtype=np.float32)
    assert_array_equal(HalfTable(table).products(identity), table.astype(np.float32))
    rows = sparse.random_array((9, len(table)), density=0.01, format="csr", dtype=np.float32, random_state=0)
    assert_allclose(HalfTable(table).products(rows, squared=True), rows @ table.astype(float) ** 2, rtol=1e-5)
    with pytest.raises(ValueError, match="terms"):
        HalfTable(table[1:]).products(rows)


@pytest.mark.parametrize("shape", [(1, 1), (3, 2), (1, 32), (3, 11), (2, 40)])
def test_tables_of_about_one_vector_are_read_to_their_end(shape):
    table = np.arange(1, np.prod(shape) + 1, dtype=np.float16).reshape(shape)
    assert_array_equal(HalfTable(table).products(sparse.eye_array(len(table), format="csr")), table)


def test_kernel_ridge_held_out_scores_equal_refits(sample):
    def kernel(left, right):
        return np.expm1(4 * cosine_similarity(left, right)) / np.expm1(4) + 1

    for rows, labels, queries, scores in refits(sample, *fit_kernel_ridge(sample, "cosine", 4.0)):
        peer = KernelRidge(alpha=0.3, kernel="precomputed").fit(
            kernel(rows, rows), 2 * np.eye(N_CLASSES)[labels] - 1
        )
        assert_allclose(scores, peer.predict(kernel(queries, rows)), atol=1e-4)


def test_neighbours_match_a_dense_vote(sample):
    sample.rows.data += np.random.default_rng(0).random(sample.rows.nnz, np.float32)  # no ties
    for rows, labels, queries, scores in refits(sample, *fit_neighbours(sample, weigh_terms=False)):
        cosines = cosine_similarity(queries, rows)
        votes = cosines**3 * (cosines >= np.sort(cosines)[:, [-20]])
        assert_allclose(scores**2, normalize(votes, "l1") @ np.eye(N_CLASSES)[labels], atol=1e-4)


@pytest.mark.parametrize("multilabel", [False, True])
def test_blend_recovers_true_probabilities_and_ignores_noise(multilabel):
    random = np.random.default_rng(0)
    logits = 2 * random.normal(size=(6000, 4))
    offset = logits + np.array([1, 0, 0, -1])
    if multilabel:
        expected = special.expit(offset)
        truth = random.random(logits.shape) < expected
    else:
        expected = special.softmax(offset, axis=1)
        truth = random.multinomial(1, expected).astype(bool)
    scores = [part.astype(np.float32) for part in (logits / 50, random.normal(size=logits.shape), -logits)]
    blend, held_out = fit_blend(scores, make_task(truth, multilabel), np.ones(len(truth), bool), [Role()] * 3)
    assert blend.weights.min() >= 0
    assert blend.weights[1].sum() < 0.05 * blend.weights[0].sum()
    assert np.abs(held_out - expected).mean() < 0.02


def runs_of(text):
    runs = Counter()
    for word in text.lower().split():
        word = f" {word} "
        for run in (word[i:j] for i in range(len(word)) for j in range(i + 1, len(word) + 1)):
            runs[run] += 2 <= sum(1 + (character >= "\u2e80") for character in run) <= 5
    return +runs


@pytest.mark.parametrize("batch", [10, 10**6])
def test_character_runs_match_a_plain_count(batch, monkeypatch):
    monkeypatch.setattr(scan, "_BLOCK_CHARACTERS", batch)
    random = np.random.default_rng(0)
    texts = ["".join(random.choice(list("abAé?  \n中文😀"), random.integers(0, 30))) for _ in range(400)]
    fitted, new = list(map(runs_of, texts[:300])), list(map(runs_of, texts[300:]))
    kept = [run for run, df in Counter(run for runs in fitted for run in runs).items() if df >= 2]
    expected = np.array([[runs[run] for run in kept] for runs in fitted + new])
    counter = RunCounter(min_df=2, max_features=10**6)
    found = sparse.vstack([counter.fit_transform(texts[:300]), counter.transform(texts[300:])]).toarray()
    assert_array_equal(found[:, np.lexsort(found)], expected[:, np.lexsort(expected)])


def test_texts_are_cut_to_the_longest_length_that_fits():
    lengths = np.random.default_rng(0).integers(0, 5000, 200)
    assert _length_within(lengths, lengths.sum()) is None
    for total in (50_000, 300_000, lengths.sum() - 1):
        length = _length_within(lengths, total)
        assert lengths.clip(max=length).sum() <= total < lengths.clip(max=length + 1).sum()


def test_a_very_large_corpus_has_no_view_of_characters():
    def views(n_texts):
        return [
            plan.name
            for plan in text_plans(["word " * 40] * n_texts, 2, EFFORTS["normal"], WordSettings(), 1)
        ]

    assert views(400_000) == [*views(400_001), "characters"]
