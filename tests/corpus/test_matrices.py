import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

import textkin as tk


@pytest.mark.parametrize("name", ["m.svmlight", "m.txt"])
def test_svmlight_as_scikit_learn_writes_it(tmp_path, name):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 12)) * (rng.random((30, 12)) < 0.3)
    X[3], X[0, -1] = 0, 1
    y = rng.integers(-1, 2, 30)
    dump_svmlight_file(X, y, str(tmp_path / name), comment="a comment", query_id=np.arange(30))
    corpus = tk.read(tmp_path / name)
    np.testing.assert_allclose(corpus.docs.toarray(), X)
    assert (corpus.labels, corpus.texts) == (list(map(str, y)), None)


def test_multi_label_and_unsorted_terms(save):
    corpus = tk.read(save("m.svm", "1,2 3:1 1:2\n 0:5\n+3\n"))
    assert corpus.labels == [["1", "2"], [], ["+3"]]
    assert corpus.matrix.toarray().tolist() == [[0, 2, 0, 1], [5, 0, 0, 0], [0, 0, 0, 0]]


def test_cluto(save):
    save("m.mat.rclass", "x\ny\nx\n")
    save("m.rlabel", "d1\nd2\nd3\n")
    for content in ("3 3 3\n1 1 3 2.5\n\n2 4\n", "3 3\n1 0 2.5\n0 0 0\n0 4 0\n"):
        corpus = tk.read(save("m.mat", content))
        assert corpus.matrix.toarray().tolist() == [[1, 0, 2.5], [0, 0, 0], [0, 4, 0]]
        assert (corpus.ids, corpus.labels) == (["d1", "d2", "d3"], ["x", "y", "x"])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("m.svm", "1 0:1\n1\n2 3:nan\n", "line 3 has nan"),
        ("m.svm", "1 0:1e999\n", "line 1 has inf"),
        ("m.svm", "1 0:1 2\n", "line 1 is not"),
        ("m.svm", "1 0:x\n", "line 1 is not"),
        ("m.svm", "1 99999999999:1\n", "whole numbers from 0"),
        ("m.mat", "2 2 1\n3 1\n\n", "from 1 to 2"),
        ("m.mat", "5 2 1\n1 1\n", "promises 5 rows"),
        ("m.mat", "2 2 2\n1 1\n", "promises 2 values"),
    ],
)
def test_bad_matrices(save, name, content, cause):
    with pytest.raises(tk.InputError, match=cause):
        tk.read(save(name, content))


@pytest.mark.parametrize("name", ["cluto/re0", "rcv1/subset1-train"])
def test_real_files_agree_with_scikit_learn(shared_data, name):
    path = shared_data / f"{name}.svmlight.gz"
    X, y = load_svmlight_file(path, multilabel=True, zero_based=True)
    corpus = tk.read(path)
    assert (corpus.matrix != X).nnz == 0
    assert [tuple(sorted(map(float, np.atleast_1d(labels)))) for labels in corpus.labels] == y
