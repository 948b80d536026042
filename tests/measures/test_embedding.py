import json
import pickle
import socket

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import textkin as tk
from textkin.measures import Embedding, fit_points
from textkin.text import model_hub, onnx_model

MODEL = "Xenova/all-MiniLM-L6-v2"
TEXTS = [
    "The doctor prescribed antibiotics.",
    "A physician gave her medicine for an infection.",
    "Shares fell sharply on Monday.",
    "The stock market had a bad start to the week.",
]


@pytest.fixture(scope="module")
def folder():
    try:
        return Embedding(MODEL).download()
    except tk.InputError as error:
        pytest.skip(str(error))


@pytest.fixture
def model(folder):
    model = onnx_model.load_model(MODEL, download=False)
    model._cache.clear()
    return model


@pytest.fixture
def copy(folder, tmp_path):
    (tmp_path / "tokenizer.json").symlink_to(folder / "tokenizer.json")
    (tmp_path / "model.onnx").symlink_to(folder / "onnx" / "model.onnx")
    return tmp_path


@pytest.fixture
def offline(monkeypatch):
    attempts = []

    def refuse(*arguments, **_):
        attempts.append(arguments)
        raise OSError("no network")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(pytest.importorskip("huggingface_hub"), "snapshot_download", refuse)
    return attempts


def test_paraphrases_are_nearest_without_a_network(model, offline):
    assert tk.nearest(TEXTS, k=1, measure=Embedding(MODEL)).indices.ravel().tolist() == [1, 0, 3, 2]
    assert not offline


def test_agrees_with_a_padded_batch_and_masked_mean(model):
    encoded = [model.tokenizer.encode(text).ids for text in TEXTS]
    ids = np.array([row + [0] * (20 - len(row)) for row in encoded])
    feeds = {"input_ids": ids, "attention_mask": (ids > 0).astype(np.int64), "token_type_ids": 0 * ids}
    sums = (model.session.run(None, feeds)[0] * (ids > 0)[..., None]).sum(axis=1)
    rows = sums / np.linalg.norm(sums, axis=1, keepdims=True)
    assert_allclose(tk.pairwise(TEXTS, measure=Embedding(MODEL)), rows @ rows.T, atol=1e-5)


def test_the_end_of_a_long_document_counts(model):
    start = "The committee met again to talk about the agenda. " * 60
    docs = [start + TEXTS[0] * 50, start + TEXTS[2] * 50]
    scores = tk.pairwise([TEXTS[1], TEXTS[3]], docs, Embedding(MODEL))
    assert scores[0, 0] > scores[0, 1] + 0.05 and scores[1, 1] > scores[1, 0] + 0.05


def test_a_vector_depends_on_neither_batch_nor_threads(model):
    rng, words = np.random.default_rng(0), " ".join(TEXTS).split()
    texts = [" ".join(rng.choice(words, size)) for size in (1, 2, 7, 30) for _ in range(12)]
    together = model.embed(texts, 2)
    model._cache.clear()
    assert_array_equal(together, np.vstack([model.embed([text], 1) for text in texts]))


def test_a_model_whose_output_depends_on_its_batch_runs_each_text_alone(folder, monkeypatch):
    run = onnx_model.OnnxModel._run
    monkeypatch.setattr(onnx_model.OnnxModel, "_run", lambda self, w: [v + len(w) for v in run(self, w)])
    model = onnx_model.OnnxModel(folder)
    assert_array_equal(model._embed(["red fox", "blue sky"], 1)[0], model._embed(["red fox"], 1)[0])


def test_endless_repetition(model):
    docs = ["rain " * 100_000, "rain " * 99_999]
    assert tk.pairwise(docs, measure=Embedding(MODEL))[0, 1] > 0.999


def test_texts_without_a_known_token_are_blank(model):
    points = fit_points(["", " \n", None, "🦩", "rain \ud800", "[UNK]"], Embedding(MODEL))
    assert points.blank.tolist() == [True, True, True, True, False, False]
    assert (tk.pairwise(["", ""], measure=Embedding(MODEL)) == 0).all()


def test_a_text_is_embedded_once_and_the_cache_is_bounded(model, monkeypatch):
    seen, embed = [], model._embed
    monkeypatch.setattr(model, "_embed", lambda texts, n_jobs: seen.extend(texts) or embed(texts, n_jobs))
    fit_points(TEXTS[:3] * 2, Embedding(MODEL)).space.encode(TEXTS)
    assert sorted(seen) == sorted(TEXTS)
    monkeypatch.setattr(onnx_model, "_CACHE_BYTES", 2 * model.fingerprint.nbytes)
    assert model.embed(TEXTS, 1).any(axis=1).all() and len(model._cache) == 2


def test_learners_pickles_and_model_files(model, tmp_path):
    knn = tk.KNNClassifier(n_neighbors=1, measure=Embedding(MODEL)).fit(TEXTS, list("aabb"))
    tk.save(knn, tmp_path / "model")
    for twin in pickle.loads(pickle.dumps(knn)), tk.load(tmp_path / "model"):
        assert twin.predict(["hospital", "investors"]).tolist() == ["a", "b"]
    labels = tk.KMeans(2, Embedding(MODEL)).fit(TEXTS).labels_
    assert labels[0] == labels[1] != labels[2] == labels[3]


def test_a_folder_serves_and_a_changed_model_is_refused(copy):
    points = fit_points(TEXTS, Embedding(copy))
    assert_array_equal(points.block(), tk.pairwise(TEXTS, measure=Embedding(MODEL)))
    (copy / "1_Pooling").mkdir()
    (copy / "1_Pooling" / "config.json").write_text(json.dumps({"pooling_mode_cls_token": True}))
    with pytest.raises(tk.InputError, match="has changed since fitting"):
        points.space.encode(TEXTS)


def test_a_fitted_model_never_downloads(model, offline):
    space = fit_points(TEXTS, Embedding(MODEL)).space
    space.representation.model = "someone/else"
    with pytest.raises(tk.InputError, match=r"'someone/else@\w{40}', which is not on this machine"):
        space.encode(TEXTS)
    assert not offline


def test_unusable_models_are_named(copy, offline, caplog):
    (copy / "model.onnx").unlink()
    with pytest.raises(tk.InputError, match=r"needs tokenizer\.json"):
        fit_points(TEXTS, Embedding(copy))
    (copy / "model.onnx").write_text("not a model")
    with pytest.raises(tk.InputError, match="cannot use the sentence model"):
        fit_points(TEXTS, Embedding(copy))
    with pytest.raises(tk.InputError, match="neither a folder nor"):
        fit_points(TEXTS, Embedding(copy / "absent"))
    assert not offline
    with pytest.raises(tk.InputError, match="downloading it failed: no network"):
        fit_points(TEXTS, Embedding("someone/else"))
    assert "Downloading the sentence model someone/else" in caplog.text


def test_a_missing_extra_names_its_command(monkeypatch):
    monkeypatch.setattr(model_hub, "find_spec", lambda name: None)
    with pytest.raises(tk.InputError, match=r'pip install "\.\[embed\]"'):
        tk.pairwise(TEXTS, measure="embedding")
