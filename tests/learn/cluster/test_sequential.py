import itertools

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from textkin.learn.cluster.sequential import cosine, improve, random_partitions


def counts(seed):
    rng = np.random.default_rng(seed)
    return np.array([rng.multinomial(25, p) for p in rng.dirichlet(np.full(30, 0.3), 4)[np.arange(48) % 4]])


def information(rows, labels):
    """The mutual information of cluster and term, in nats."""
    joint = np.array([rows[labels == label].sum(axis=0) for label in set(labels)]) / len(rows)
    used = joint > 0
    return joint[used] @ np.log(joint[used] / np.outer(joint.sum(axis=1), joint.sum(axis=0))[used])


def total_cosine(rows, labels):
    return sum(np.linalg.norm(rows[labels == label].sum(axis=0)) for label in set(labels))


@pytest.mark.parametrize(
    ("criterion", "norm", "oracle", "slack"),
    [(cosine, "l2", total_cosine, 1e-5), (None, "l1", information, 1e-3)],
)
@pytest.mark.parametrize("seed", range(2))
def test_partitions_that_share_a_table_each_end_at_a_local_best(criterion, norm, oracle, slack, seed):
    rows, rng, sizes = normalize(counts(seed), norm), np.random.default_rng(seed), [2, 4, 7]
    start = random_partitions(len(rows), sizes, rng)
    ends, _ = improve(sp.csr_array(rows), start, rng, criterion)
    for k, before, after in zip(sizes, start.T, ends.T, strict=True):
        assert set(after) == set(range(k))
        value = oracle(rows, after)
        assert value > oracle(rows, before)
        for row, target in itertools.product(range(len(rows)), range(k)):
            assert oracle(rows, np.where(np.arange(len(rows)) == row, target, after)) <= value + slack
