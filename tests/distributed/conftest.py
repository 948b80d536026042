import numpy as np
import polars as pl
import pytest
from texts import make_corpus

from textkin.distributed import documents, points, workers


@pytest.fixture(scope="session")
def client():
    """A scheduler and two worker processes, which listen only on loopback."""
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            host="127.0.0.1",
            scheduler_port=0,
            n_workers=2,
            threads_per_worker=2,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=50,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    """Four parts for `texts`, merged in two levels. k-means sends both changes and whole tables."""
    monkeypatch.setattr(documents, "_ROWS_PER_ROOT", 3)
    monkeypatch.setattr(workers, "_FAN_IN", 3)
    monkeypatch.setattr(points, "_MOST_TABLES", 1.5)


@pytest.fixture(scope="session")
def labelled():
    """English with rare words, several forms of a stem, copies across parts, and empty documents."""
    texts, labels = make_corpus(120)
    rng = np.random.default_rng(1)
    forms = ["connects", "connected", "connecting", "naïve", "café"]
    texts = [
        f"it is the {text} and we have {rng.choice(forms)} with w{rng.zipf(1.3)} w{rng.zipf(1.3)}"
        for text in texts
    ]
    texts[7] = texts[50] = texts[110] = texts[41]
    texts[0], texts[33], texts[66], texts[119] = "", "the and", "zebra", ""
    return texts, labels


@pytest.fixture(scope="session")
def texts(labelled):
    return labelled[0]


@pytest.fixture(scope="session")
def folder(labelled, tmp_path_factory):
    """The same rows in files of uneven sizes, one of them empty."""
    path = tmp_path_factory.mktemp("tickets[1]")
    table = pl.DataFrame({"id": [f"t{row}" for row in range(120)], "body": labelled[0], "label": labelled[1]})
    for number, (start, stop) in enumerate([(0, 1), (1, 80), (80, 80), (80, 99), (99, 120)]):
        table[start:stop].write_parquet(path / f"{number}.parquet")
    (path / "_SUCCESS").touch()
    return path
