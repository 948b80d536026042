import itertools
import pickle
import subprocess
import sys

import numpy as np
import pytest
from oracles import WORKED, literal, random_counts
from texts import LABELS, TEXTS

import textkin as tk
from textkin.learn.cluster.histogram_rule import MAX_MEMBERSHIPS


def distinct_counts(seed):
    rows = np.unique(random_counts(seed, n_docs=60), axis=0)
    return np.random.default_rng(seed).permutation(rows[rows.any(axis=1)])


def literal_shc(scores, threshold, overlap, reassign):
    def ratio(members):
        pairs = list(itertools.combinations(members, 2))
        return sum(scores[pair] >= threshold for pair in pairs) / len(pairs) if pairs else 1

    def closest(doc, options):
        return max(options, key=lambda c: scores[doc, list(clusters[c] - {doc})].mean())

    clusters = []
    for doc in range(len(scores)):
        changes = [(ratio(members), ratio(members | {doc})) for members in clusters]
        takers = [
            c for c, (old, new) in enumerate(changes) if new >= old or (new > 0.5 and old - new < 0.2 - 1e-12)
        ]
        for c in takers if overlap or not takers else [closest(doc, takers)]:
            clusters[c].add(doc)
        if not takers:
            clusters.append({doc})
    for doc in list(range(len(scores))) * 5 * reassign:
        own = [c for c, members in enumerate(clusters) if doc in members]
        for c in own:
            options = [
                o for o, rest in enumerate(clusters) if o not in own and doc not in rest
                and ratio(rest | {doc}) >= ratio(rest)
            ]  # fmt: skip
            if options and ratio(clusters[c] - {doc}) > ratio(clusters[c]):
                clusters[closest(doc, options)].add(doc)
                clusters[c].remove(doc)
    owners = [[c for c, members in enumerate(clusters) if doc in members] for doc in range(len(scores))]
    labels = [closest(doc, own) if len(own) > 1 else own[0] for doc, own in enumerate(owners)]
    return clusters, labels, [ratio(members) for members in clusters]


def members(model):
    return [set(np.flatnonzero(column)) for column in model.memberships_.toarray().T]


def test_growing_the_corpus_in_stages_changes_nothing(monkeypatch):
    rows = distinct_counts(0)
    expected = tk.SHC(overlap=True).fit(rows)
    monkeypatch.setattr("textkin.evaluate.blocks._PANEL", 7)
    assert members(tk.SHC(overlap=True).fit(rows)) == members(expected)


def test_worked_example():
    model = tk.SHC(0.4, overlap=True).fit(WORKED)
    assert members(model) == [{0, 2}, {1, 2}, {3}]
    assert model.labels_.tolist() == [0, 1, 0, 2]


@pytest.mark.parametrize("reassign", [False, True])
@pytest.mark.parametrize("overlap", [False, True])
@pytest.mark.parametrize(("measure", "sign"), [("cosine", 1), ("jensen-shannon", -1)])
def test_agrees_with_the_literal_rule(measure, sign, overlap, reassign):
    rows = distinct_counts(3)
    model = tk.SHC(measure=measure, overlap=overlap, reassign=reassign).fit(rows)
    scores = sign * literal(measure, rows, rows)
    assert sign * model.threshold_ == pytest.approx(np.percentile(scores[np.triu_indices(len(rows), 1)], 80))
    clusters, labels, ratios = literal_shc(scores, sign * model.threshold_ - 1e-11, overlap, reassign)
    assert members(model) == clusters
    assert model.labels_.tolist() == labels
    np.testing.assert_allclose(model.histogram_ratios_, ratios)


@pytest.mark.parametrize("overlap", [False, True])
def test_batches_give_the_clusters_of_one_pass(overlap):
    rows = np.vstack([random_counts(1), random_counts(1)[:9]])
    model = tk.SHC(0.3, overlap=overlap)
    for batch in np.array_split(rows, 7):
        model.partial_fit(batch)
    assert members(model) == members(tk.SHC(0.3, overlap=overlap).fit(rows))


def test_words_first_seen_in_a_later_batch_count():
    model = tk.SHC()
    for text in ["", "apple pie", "apple pie", "car engine", "apple tart", "car wheel engine"]:
        model.partial_fit([text])
    assert model.labels_.tolist() == [-1, 0, 0, 1, 0, 1]


@pytest.mark.parametrize("measure", ["it-sim", "pearson", "euclidean"])
def test_earlier_labels_stay_while_the_weights_change(measure):
    model, before = tk.SHC(measure=measure), np.empty(0, int)
    for text in ["the", "apple", "the apple", "apples", "apples apple", *TEXTS[:20]]:
        labels = model.partial_fit([text]).labels_
        assert (labels[:-1] == before)[before >= 0].all()
        before = labels


@pytest.mark.parametrize("measure", ["cosine", "phrase"])
def test_a_fitted_model_takes_more_documents(measure):
    model = tk.SHC(measure=measure).fit(TEXTS[:30])
    before = model.labels_.tolist()
    assert model.partial_fit([*TEXTS[30:], TEXTS[4]]).labels_[:30].tolist() == before
    assert model.labels_[-1] == before[4]


def test_fit_keeps_no_text():
    assert TEXTS[0].encode() not in pickle.dumps(tk.SHC().fit(TEXTS))


def test_a_refused_batch_changes_nothing():
    model = tk.SHC().fit(TEXTS[:30])
    with pytest.raises(tk.InputError, match="fitted on are texts"):
        model.partial_fit([[1.0, 2.0]])
    assert tk.clustering_scores(LABELS, model.partial_fit(TEXTS[30:]).labels_)["purity"] > 0.9


def test_a_document_joins_only_the_closest_of_very_many_clusters():
    rows = np.vstack([np.eye(40), np.arange(1, 41)])
    joined = tk.SHC(0.001, overlap=True).fit(rows).memberships_[[40]].indices
    assert joined.tolist() == list(range(40 - MAX_MEMBERSHIPS, 40))


def test_the_rule_does_not_import_scikit_learn():
    code = "import sys, textkin.learn.cluster.histogram_rule; assert 'sklearn' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
