from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from textkin import InputError
from textkin.text.inputs import as_texts, is_text
from textkin.text.matrices import as_csr_matrix, as_matrix


@pytest.mark.parametrize(
    "docs",
    [
        ["a", None],
        ("a", float("nan")),
        (text for text in ["a", ""]),
        np.array(["a", ""]),
        np.array([["a"], [None]]),
        pd.Series(["a", None], index=[5, 3]),
        pd.Series(["a", pd.NA], dtype="string"),
        pd.Series(["a", None], dtype="category"),
        pd.DataFrame({"texts": ["a", None]}),
        pl.Series(["a", None]),
        pl.DataFrame({"body": ["a", None]}),
        SimpleNamespace(texts=["a", ""]),
    ],
)
def test_any_column_of_texts(docs):
    assert is_text(docs)
    assert as_texts(docs) == ["a", ""]


def test_the_input_is_untouched_and_subclasses_stay():
    class Marked(str):
        pass

    docs = [Marked("a"), None]
    assert type(as_texts(docs)[0]) is Marked
    assert docs[1] is None


@pytest.mark.parametrize(
    ("docs", "message"),
    [
        ("one text", "in a list"),
        (Path("a.csv"), "textkin.read"),
        (None, "NoneType"),
        ({"a": "b"}, "dict"),
        ({"a"}, "set"),
        (["a", 4], "document 1 is int 4"),
        ([b"a"], "bytes"),
        ([["a", "b"]], "list"),
        (np.arange(3), "int"),
        (pl.DataFrame({"a": ["x"], "b": ["y"]}), "pick the column"),
    ],
)
def test_junk_is_explained(docs, message):
    assert is_text(docs)
    with pytest.raises(InputError, match=message):
        as_texts(docs)


@pytest.mark.parametrize(
    "matrix",
    [
        sparse.eye(2),
        np.eye(2),
        np.ones((2, 1)),
        np.ones((0, 3)),
        np.eye(2, dtype=object),
        [[1, 2]],
        [np.ones(2)],
        pd.DataFrame({"a": [1], "b": [0.5]}),
        pl.DataFrame({"a": [1]}),
    ],
)
def test_numbers_are_not_text(matrix):
    assert not is_text(matrix)


@pytest.mark.parametrize("share", [0, 0.5, 1])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int8, bool])
def test_matrices_are_built_as_scipy_builds_them(share, dtype):
    dense = np.asfortranarray((np.random.default_rng(0).random((7, 5)) < share) * 3).astype(dtype)
    ours = as_matrix(dense)
    for built, kind in (ours, sparse.csr_array), (as_csr_matrix(ours), sparse.csr_matrix):
        expected = kind(dense.astype(np.float64))
        expected.has_canonical_format = True
        assert type(built) is kind and vars(built).keys() == vars(expected).keys()
        for name, part in vars(expected).items():
            np.testing.assert_array_equal(vars(built)[name], part, strict=True)


@pytest.mark.parametrize(
    "column",
    [
        pl.Series,
        lambda rows: pl.Series(np.array(rows)),
        pd.Series,
        lambda rows: pd.Series(list(np.array(rows)), index=[7, 3]),
        lambda rows: pl.Series(rows).to_arrow(),
    ],
)
def test_a_column_of_vectors_is_a_matrix(column):
    rows = [[1.0, 0.0, 2.0], [0.0, -3.0, 0.5]]
    assert not is_text(column(rows))
    assert as_matrix(column(rows)).toarray().tolist() == rows


@pytest.mark.parametrize("column", [pl.Series, pd.Series])
@pytest.mark.parametrize("odd", [None, [1.0]])
def test_a_missing_or_short_vector_is_named(column, odd):
    with pytest.raises(InputError, match="row 1 has"):
        as_matrix(column([[1.0, 2.0], odd]))


def test_single_rows_share_nothing():
    first, second = as_matrix([[1, 0]]), as_matrix([[0, 2]])
    first.resize(2, 3)
    assert second.toarray().tolist() == as_matrix([[0, 2]]).toarray().tolist() == [[0, 2]]
