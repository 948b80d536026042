import re
from pathlib import Path

import pytest

# Between them these tests call every kernel. CI runs them again under NUMBA_BOUNDSCHECK=1, as `-m kernels`.
KERNEL_TESTS = [
    "test_engine.py::test_(screening.*(cosine|smtp|euclidean)|any_thread|counts_past|short_rows|embeddings)",
    "test_prefix.py",
    "test_screen.py",
    "test_vector_measures.py::test_(agrees.*(cosine|jaccard|manhattan|pairwise|smtp)|signed_rows.*cosine)",
    "test_structured_measures.py::test_(agrees|degenerate|endless|matching|sets_agree)",
    "test_words.py",
    "test_model.py",
    "test_duplicates.py::test_(light|different|empty|signatures|a_crowd|the_documented|the_size)",
    "test_agglomerative.py::test_(the_tree|copies|empty)",
    "test_consensus.py",
    "test_classifiers.py::test_similarity_nb_by",
    "test_density.py::test_shared.*cosine",
    "test_kmeans.py::test_(finds|degenerate).*(cosine|euclidean)",
    "test_sequential.py",
    "test_shc.py::test_(agrees.*cosine|batches|words)",
    "test_members.py::test_(svm|bayes|character)",
    "test_auto_clusterer.py::test_(topics|degenerate|properties)",
    "test_stream_command.py::test_growing",
    "test_spelling.py",
    "test_copies.py",
    "test_repeats.py",
    "test_learned.py",
    "test_match.py",
    "test_weights.py",
    "test_index.py::test_(after_any|where).*0",
]


def pytest_itemcollected(item):
    if any(re.search(pattern, item.nodeid) for pattern in KERNEL_TESTS):
        item.add_marker("kernels")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real corpora, which lives beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("../shared/data is absent")
    return folder
