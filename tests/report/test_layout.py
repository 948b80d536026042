import numpy as np
import pytest

from textkin.report.layout import place_documents


@pytest.mark.parametrize("n", [12, 90])
@pytest.mark.parametrize("strays", [[-1], [-1, -1], [3], [-1, 3, 4]])
def test_documents_without_neighbours_leave_the_map_to_the_rest(n, strays):
    rng, labels = np.random.default_rng(0), np.arange(n) % 3
    fellows = rng.integers(0, n // 3, (n, 8)) * 3 + labels[:, None]
    neighbors = np.where(rng.random((n, 8)) < 0.9, fellows, rng.integers(0, n, (n, 8)))
    places = place_documents(np.r_[neighbors, np.full((len(strays), 8), -1)], np.r_[labels, strays])
    assert places.min() == 0 and places.max() == 1
    assert np.ptp(places[:n], axis=0).max() > 0.7
