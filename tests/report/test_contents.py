"""What the pages say, against figures worked out by other means."""

import json
import re

import numpy as np
import pytest
import scipy.sparse as sp
from report_corpus import IDS, LABELS, TEXTS, cells, numbers, parse
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist
from sklearn import metrics

import textkin as tk
from textkin.report import charts, documents, layout
from textkin.report.pages import cluster, figures


def test_the_ranking_is_the_studys_table(tmp_path):
    study = tk.compare(TEXTS, LABELS, measures=["cosine", "smtp", tk.measures.Euclidean()], folds=3)
    study.to_html(tmp_path / "a.html")
    page = parse(tmp_path / "a.html")
    assert study.summary()[0].startswith(page.css_first("h1").text())
    for task in ("classify", "cluster"):
        table = study.table.filter(task=task)
        scores = numbers(row[1:2] for row in cells(page, f"#{task}"))
        assert scores[:, 0] == pytest.approx(table[table["ranked_by"][0]].to_list(), abs=5.1e-4)
    rates = study.table.filter(task="classify").select("sensitivity", "specificity", "efficiency", "accuracy")
    assert numbers(row[1:] for row in cells(page, "#rates")) == pytest.approx(rates.to_numpy(), abs=5.1e-4)

    truth = np.array(LABELS)[study.classified_rows]
    found = [
        study.data.targets.classes[np.concatenate(result.trial.predictions)]
        for result in study.results["classify"]
        if not result.trial.learner.is_baseline
    ]
    shown = numbers(row[1:] for row in cells(page, "#confusions"))
    assert np.array_equal(shown, metrics.confusion_matrix(truth, found[0]))
    differing = sorted(study.classified_rows[(found[0] != found[1]) | (found[0] != found[2])])
    assert differing and [int(node.text()) for node in page.css("#disagreements .id")] == differing
    assert [len(page.css(f"#{name} .plot")) for name in ("two-classes", "probabilities", "timings")] == [
        3,
        3,
        1,
    ]

    again = eval(page.css_first("#repeat code").text(), {"tk": tk, "docs": TEXTS, "labels": LABELS})
    assert again.table.drop("seconds").equals(study.table.drop("seconds"))


def test_two_classes_have_a_positive_one_and_their_mean_distances(tmp_path):
    rng = np.random.default_rng(0)
    labels = np.array(["common"] * 40 + ["rare"] * 20)
    rows = rng.normal(size=(60, 4)) + (labels == "rare")[:, None]
    study = tk.compare(rows, labels, learners="knn", measures="euclidean", folds=3)
    study.to_html(tmp_path / "a.html")
    truth = labels[study.classified_rows] == "rare"
    found = np.concatenate(study.trials[0].predictions) == 1
    shown = numbers(row[1:3] for row in cells(parse(tmp_path / "a.html"), "#rates"))
    assert shown[0] == pytest.approx([found[truth].mean(), 1 - found[~truth].mean()], abs=5.1e-4)

    training = study.plan.rounds["classify"][0][0]
    distances, member = cdist(rows[training], rows[training]), labels[training, None] == ["common", "rare"]
    wanted = distances @ member / (member.sum(axis=0) - member)
    means = figures.two_classes(study, study.results["classify"])["panels"][0]["means"]
    assert np.sort(means, axis=0) == pytest.approx(np.sort(wanted, axis=0), abs=1e-5)


def test_the_train_page_follows_the_held_out_probabilities(pages):
    model, page = tk.load(pages / "model"), parse(pages / "train.html")
    found, confidence = (
        model.classes_[model.validation_proba_.argmax(axis=1)],
        model.validation_proba_.max(axis=1),
    )
    wanted = metrics.classification_report(LABELS, found, output_dict=True)
    for name, *scores in cells(page, "#classes"):
        size, *shares = numbers([scores])[0]
        assert size == wanted[name]["support"]
        assert shares == pytest.approx(
            [100 * wanted[name][s] for s in ("precision", "recall", "f1-score")], abs=0.051
        )
    for threshold, *shown in cells(page, "#confidence"):
        right = (found == LABELS)[confidence >= (0 if threshold == "any" else float(threshold.split()[-1]))]
        assert numbers([shown])[0] == pytest.approx(
            [len(right), len(right) / 0.6, 100 * right.mean()], abs=0.051
        )
    suspects = [node.text() for node in page.css("#suspects .id")]
    assert suspects[0] == IDS[0] and sorted(suspects) == sorted(np.array(IDS)[found != LABELS])
    counts = metrics.confusion_matrix(LABELS, found) * (1 - np.eye(3))
    shown = [int(node.text().split()[0]) for node in page.css(".pairs .note")]
    assert shown == sorted(counts[counts > 0], reverse=True)


def test_the_cluster_page_has_true_neighbours_ratios_and_cohesion(tmp_path):
    model = tk.AutoClusterer(3).fit(TEXTS)
    model.to_html(tmp_path / "a.html", TEXTS)
    model.to_html(tmp_path / "bare.html")
    rows = model.representation_.transform(TEXTS).toarray()
    cosines, groups = rows @ rows.T, [model.labels_ == label for label in range(3)]
    means = np.array([[cosines[np.ix_(a, b)].mean() for b in groups] for a in groups])
    for page in map(parse, (tmp_path / "bare.html", tmp_path / "a.html")):
        assert [node.text() for node in page.css(".card h3")] == model.names_
        table = cells(page, "#cohesion")
        order = [model.names_.index(row[0]) for row in table]
        assert numbers(row[1:] for row in table) == pytest.approx(means[np.ix_(order, order)], abs=5.1e-4)
        sums = [f"ICS {means.trace():.3f}", f"ECS {np.triu(means, 1).sum():.3f}"]
        assert [node.text() for node in page.css("#cohesion b")] == sums

    data = json.loads(page.css_first("#data").text())
    assert data["texts"] == TEXTS and data["neighbours"][59] == []
    np.fill_diagonal(cosines, 0)
    for row, near in enumerate(data["neighbours"][:59]):
        assert [score for _, score in near] == pytest.approx(np.sort(cosines[row])[:-7:-1], abs=5.1e-4)
        assert [score for _, score in near] == pytest.approx(
            [cosines[row, other] for other, _ in near], abs=5.1e-4
        )
    threshold = np.percentile(cosines[:59, :59][np.triu_indices(59, 1)], 80)
    for card, group in zip(page.css(".card"), groups, strict=True):
        pairs = cosines[np.ix_(group, group)][np.triu_indices(group.sum(), 1)]
        assert float(card.css_first(".ratio b").text()) == pytest.approx(
            (pairs >= threshold).mean(), abs=0.011
        )
        for bar in card.css("rect"):
            if found := re.fullmatch(r"(.*)% of pairs: (.*) to (.*)", bar.attributes["data-tip"]):
                share, low, high = map(float, found.groups())
                assert share == pytest.approx(100 * ((pairs >= low) & (pairs < high)).mean(), abs=0.051)
    gaps = cdist(data["places"], data["places"]) + np.eye(60)
    assert (model.labels_[gaps.argmin(axis=1)] == model.labels_).mean() > 0.9


def test_a_sample_and_cut_texts_are_announced(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "MOST_DRAWN", 20)
    monkeypatch.setattr(documents, "_TEXT_BYTES", 900)
    tk.AutoClusterer(3).fit(TEXTS).to_html(tmp_path / "a.html", TEXTS)
    page = parse(tmp_path / "a.html")
    data, facts = json.loads(page.css_first("#data").text()), page.css_first(".facts").text()
    assert "sample of 20" in facts and f"cut at {data['cut_at']} characters" in facts
    assert len(data["ids"]) == 20 and len(json.dumps(data["texts"], ensure_ascii=False).encode()) <= 900
    for button in page.css(".card [data-document]"):
        assert data["ids"][int(button.attributes["data-document"])] == button.css_first(".id").text()


def test_small_clusters_are_judged_whole(monkeypatch):
    monkeypatch.setattr(cluster, "MOST_DRAWN", 50)
    labels = np.random.default_rng(0).permutation(np.repeat([0, 1, 2], [500, 4, 100]))
    assert np.bincount(labels[cluster._even_sample(labels)]).tolist() == [23, 4, 23]


def test_a_page_is_the_same_for_any_number_of_threads(tmp_path):
    for n_jobs in (1, 2):
        tk.AutoClusterer(3, n_jobs=n_jobs).fit(TEXTS).to_html(tmp_path / f"{n_jobs}.html", TEXTS)
    assert (tmp_path / "1.html").read_bytes() == (tmp_path / "2.html").read_bytes()


@pytest.mark.parametrize("n_leaves", [2, 7, 100])
def test_the_dendrogram_is_scipys_without_the_empty_document(n_leaves):
    model = tk.Agglomerative(3).fit(TEXTS)
    tree = charts.tree_top(model.linkage_matrix_, model.labels_, n_leaves)
    wanted = tk.Agglomerative(3).fit(TEXTS[:59]).linkage_matrix_
    sizes = np.bincount(hierarchy.cut_tree(model.linkage_matrix_, min(n_leaves, 59) + 1)[:59, 0])
    assert sorted(leaf.size for leaf in tree["leaves"]) == sorted(sizes)
    heights = sorted(joined.height for *_, joined in tree["joins"])
    assert heights == pytest.approx(wanted[1 - len(sizes) :, 2], abs=0.02)  # one more document moves idf


def test_axes_enclose_their_values_with_distinct_ticks():
    rng = np.random.default_rng(0)
    for _ in range(200):
        values = 10.0 ** rng.integers(-6, 6) * (rng.normal() + rng.choice([0, 1e-3, 1]) * rng.normal(size=3))
        for axis, shown in (
            (charts.Axis.linear("", values), values),
            (charts.Axis.seconds("", abs(values)), abs(values)),
        ):
            assert all(0 <= axis(value) <= 100 for value in shown)
            assert 2 <= len(set(axis.ticks.values())) == len(axis.ticks) <= 8


def test_neighbouring_clusters_differ_in_colour():
    middles = np.random.default_rng(0).random((135, 2))
    colours = np.array(layout.pick_colours(middles))
    assert (colours != colours[(cdist(middles, middles) + np.eye(135)).argmin(axis=1)]).all()


ROWS = np.random.default_rng(0).poisson(0.7, (60, 12))
SEVERAL = [[label, "long"] if len(text) > 90 else [label] for text, label in zip(TEXTS, LABELS, strict=True)]
ODD_LABELLED = {
    "counts": (sp.csr_array(ROWS), LABELS),
    "signed": (ROWS - 0.5, np.arange(60) % 2),
    "several labels": (TEXTS, SEVERAL),
    "four documents": (["aa bb", "cc dd", "ee ff", "gg hh"], [True, True, False, False]),
    "lone classes": (TEXTS[:8], list("aabcdefg")),
    "nothing shared": ([f"word{chr(97 + row)}" for row in range(12)], list("ab") * 6),
}


@pytest.mark.parametrize(("docs", "labels"), ODD_LABELLED.values(), ids=ODD_LABELLED)
def test_odd_labelled_data_gets_a_page(tmp_path, docs, labels):
    study = tk.compare(docs, labels, task="classify", measures=["cosine", "euclidean"], folds=2)
    study.to_html(tmp_path / "a.html")
    model = tk.AutoClassifier("fast").fit(docs, labels)
    model.to_html(tmp_path / "b.html", docs)
    score = "no held-out score" if model.validation_score_ is None else f"{model.validation_score_:.1%}"
    assert score in parse(tmp_path / "b.html").css_first("h1").text()
    assert not re.search(
        r"\b(nan|inf|None\b(?! <i>|:))", "".join(parse(tmp_path / n).body.html for n in ("a.html", "b.html"))
    )


def test_one_label_that_documents_have_or_lack_is_scored_as_that_label(tmp_path):
    labels = [["billing"] * (label == "billing") for label in LABELS]
    model = tk.AutoClassifier("fast").fit(TEXTS, labels)
    model.to_html(tmp_path / "a.html")
    (row,) = cells(parse(tmp_path / "a.html"), "#classes")
    assert (row[1], row[4]) == (str(LABELS.count("billing")), f"{model.validation_score_:.1%}")


ODD = {
    "one document": ["alone here"],
    "two": ["aa bb", "cc dd"],
    "copies": ["the same words"] * 30,
    "all empty": ["", " ", ""],
    "lone surrogate": [*TEXTS[:9], "invoice \ud83d"],
    "matrix": ROWS,
    "signed": ROWS - 0.5,
}


@pytest.mark.parametrize("docs", ODD.values(), ids=ODD)
def test_odd_documents_get_a_cluster_page(tmp_path, docs):
    model = tk.AutoClusterer().fit(docs)
    for given, text in (docs, True), (docs, False), (None, False):
        model.to_html(tmp_path / "a.html", given, text=text)
        page = parse(tmp_path / "a.html")
        assert len(page.css(".card")) == model.n_clusters_
        assert not re.search(
            r"\b(nan|NaN|inf|Infinity)\b", re.sub("(?s)<script type=.module.*", "", page.body.html)
        )


def test_a_large_map_is_laid_out_by_learned_neighbours(tmp_path, monkeypatch):
    from texts import make_corpus

    from textkin.report import layout

    texts, given = make_corpus(300)[0], []
    model = tk.AutoClusterer(3).fit(texts)
    monkeypatch.setattr(
        layout, "place_documents", lambda links, labels: given.append(links) or np.ones((300, 2))
    )
    model.to_html(tmp_path / "page.html", texts)
    np.testing.assert_array_equal(given[0], tk.nearest(texts, k=15, measure="learned").indices)
