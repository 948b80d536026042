import multiprocessing
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from oracles import DISTANCES, ranked
from scipy.spatial.distance import cdist
from sklearn.preprocessing import normalize

import textkin as tk
from textkin.engine import coarse_tiles, elementary, results, tiles
from textkin.runtime.jit import kernel
from textkin.runtime.threads import run_blocks


def zipf_counts(n_docs, length, seed=0):
    """Sorted by topic, as real corpora often are, with a run of copies."""
    rng = np.random.default_rng(seed)
    terms = rng.zipf(1.25, (n_docs, length)) % 3000
    terms[:, ::3] = (terms[:, ::3] + np.arange(n_docs)[:, None] // 400 * 50) % 3000
    terms = terms if length > 2 else rng.integers(300, size=terms.shape)
    terms[rng.integers(n_docs, size=60)] = terms[7]
    return sp.csr_array(
        (np.ones(terms.size), (np.arange(n_docs).repeat(length), terms.ravel())), (n_docs, 3000)
    )


@pytest.mark.parametrize(
    "name", ["cosine", "jaccard", "smtp", "euclidean", "pearson", "jensen-shannon", "huang-kl"]
)
@pytest.mark.parametrize("length", [2, 4, 130])
def test_screening_loses_nothing_across_many_tiles_and_batches(name, length, monkeypatch):
    monkeypatch.setattr(tiles, "_CACHE_BYTES", 5000)
    monkeypatch.setattr(coarse_tiles, "TILE_SIZE", 700)
    counts, checked = zipf_counts(2500, length), np.arange(0, 2500, 41)
    scores = tk.pairwise(counts[checked], counts, name)
    allowed = (checked[:, None] != np.arange(2500)) & (name in DISTANCES or scores != 0)
    expected = ranked(scores, allowed, 10, name in DISTANCES)
    found = tk.nearest(counts, measure=name)
    assert_array_equal(found.indices[checked], expected[0])
    assert_allclose(found.scores[checked], expected[1], atol=1e-9)


@pytest.mark.parametrize("dense", [False, True])
def test_any_thread_count_gives_the_same_bytes(dense):
    rows = np.random.default_rng(0).normal(size=(2500, 60)) if dense else zipf_counts(2500, 130)

    def everything(n_jobs):
        found = *tk.nearest(rows, n_jobs=n_jobs), *tk.pairs(rows, 0.9 - dense / 2, n_jobs=n_jobs)
        model = tk.KMeans(5, n_init=2, n_jobs=n_jobs).fit(rows)
        return [part.tobytes() for part in (*found, tk.pairwise(rows, n_jobs=n_jobs), model.cluster_centers_)]

    assert everything(1) == everything(2) == everything(5)


def test_counts_past_16_and_31_bits():
    n_docs = 70_000
    rows = sp.csr_array((np.full(n_docs, 2**33), np.arange(n_docs) % 69_000, np.arange(n_docs + 1)))
    indices, scores = tk.nearest(rows, rows[[999, 69_999, 66_000]], k=2, measure="fuzzy")
    assert indices.tolist() == [[999, 69_999], [999, 69_999], [66_000, -1]] and scores[0, 1] == 1
    assert tk.pairwise(rows[:2], measure="manhattan")[0, 1] == 2**34


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 5e-6), (np.float64, 1e-13)])
def test_compiled_log_and_exp(dtype, tolerance):
    @kernel(keep=False)
    def both(x, y, logs, exps):
        for i in range(len(x)):
            logs[i], exps[i] = elementary.log(x[i]), elementary.exp(y[i])

    x, y = np.geomspace(1e-30, 1e30, 5001).astype(dtype), np.linspace(-60, 60, 5001).astype(dtype)
    logs, exps = np.empty_like(x), np.empty_like(y)
    both(x, y, logs, exps)
    assert_allclose(logs, np.log(x.astype(float)), rtol=tolerance)
    assert_allclose(exps, np.exp(y.astype(float)), rtol=tolerance)


def search(n_jobs=2):
    return tk.nearest(zipf_counts(1500, 10), n_jobs=n_jobs).indices.tobytes()


def test_calls_from_several_threads():
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(search, [2] * 8)) == {search(1)}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork")
@pytest.mark.filterwarnings("ignore:This process")
def test_a_fork_after_use():
    expected = search()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(search).get(120) == expected


def test_an_error_in_one_block_stops_the_others():
    started, failed = [], threading.Event()

    def work(block):
        started.append(block)
        if block == 1:
            failed.set()
            raise KeyError
        failed.wait(30)
        run_blocks(lambda _: threading.Event().wait(0.01), range(3000), 2)

    with pytest.raises(KeyError):
        run_blocks(work, range(100), 2)
    assert len(started) < 5


COUNT_COMPILATIONS = """
from numba.core import event
with event.install_recorder("numba:run_pass") as passes:
    import textkin as tk
    docs = ["red apple pie", "green apple", "red wine", "white wine"] * 2
    for name in ("cosine", "smtp"):
        tk.nearest(docs, measure=name), tk.pairs(docs, 0.3, name), tk.KMeans(2, name).fit(docs)
print(len(passes.buffer))
"""


def test_a_second_process_compiles_nothing():
    runs = [
        subprocess.run([sys.executable, "-c", COUNT_COMPILATIONS], capture_output=True, text=True)
        for _ in range(2)
    ]
    assert runs[1].stdout.strip() == "0", runs[1].stderr


@pytest.mark.parametrize("name", ["cosine", "euclidean", "smtp"])
def test_a_template_that_ties_every_pair(name):
    n_docs = 3000
    rows = sp.hstack([np.ones((n_docs, 50)), sp.eye_array(n_docs)])
    indices = tk.nearest(rows, k=3, measure=name).indices
    assert indices[:3].tolist() == [[1, 2, 3], [0, 2, 3], [0, 1, 3]] and (indices[3:] == [0, 1, 2]).all()


@pytest.mark.parametrize(("name", "threshold"), [("cosine", 0.9), ("jensen-shannon", 1), ("phrase", 0.1)])
def test_too_many_pairs_are_refused(name, threshold, monkeypatch):
    monkeypatch.setattr(results, "MAX_PAIRS", 1000)
    assert len(tk.pairs(["the same words"] * 40, threshold, name).left) == 780
    with pytest.raises(tk.InputError, match="over 1,000 pairs"):
        tk.pairs(["the same words"] * 50, threshold, name)


@pytest.mark.parametrize("name", ["euclidean", "manhattan", "pearson"])
@pytest.mark.parametrize("weights", ["counts", "unit rows", "signed queries"])
def test_short_rows_find_neighbours_that_share_no_term(name, weights, monkeypatch):
    monkeypatch.setattr(tiles, "_CACHE_BYTES", 1000)
    rng = np.random.default_rng(0)
    rows = sp.random_array((1500, 1200), density=0.002, rng=rng, format="csr")
    rows.data = np.ceil(3 * rows.data)
    rows = normalize(rows, "l1") if weights == "unit rows" else rows
    queries = -rows[:200] if weights == "signed queries" else None
    metric = {"euclidean": "euclidean", "manhattan": "cityblock", "pearson": "correlation"}[name]
    scores = cdist((rows[:200] if queries is None else queries).toarray(), rows.toarray(), metric)
    scores = (1 - scores if name == "pearson" else scores).round(10)
    allowed = np.isfinite(scores) & (queries is not None or ~np.eye(200, 1500, dtype=bool))
    expected, found = ranked(scores, allowed, 12, name in DISTANCES), tk.nearest(rows, queries, 12, name)
    assert_allclose(found.scores[:200], expected[1], atol=1e-9)
    assert_array_equal(found.indices[:200], expected[0])


@pytest.mark.parametrize("name", ["cosine", "euclidean", "manhattan"])
def test_embeddings_with_tiny_weights_zeros_and_copies(name):
    rows = np.random.default_rng(0).normal(size=(1300, 67))
    rows[::7, 3], rows[::11, 5], rows[::13, -1] = 1e-30, 0, 0
    rows[::3, -9:] = 0  # these share with a full row just its first terms
    rows[1000:1020] = rows[1]
    scores = cdist(rows[:100], rows, {"manhattan": "cityblock"}.get(name, name))
    scores = (1 - scores if name == "cosine" else scores).round(10)
    expected = ranked(scores, ~np.eye(100, 1300, dtype=bool), 10, name in DISTANCES)
    found = tk.nearest(rows, measure=name)
    assert_array_equal(found.indices[:100], expected[0])
    assert_allclose(found.scores[:100], expected[1], atol=1e-9)
