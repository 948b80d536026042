"""The public estimators are shells round those of the lower parts, adding `client=` and `to_html`."""

import pkgutil
from typing import Any

_SHELLS = {
    **{
        name: f"classifiers:{name}"
        for name in ("KNNClassifier", "LinearSVM", "MLkNN", "NaiveBayes", "Rocchio", "SimilarityNB")
    },
    **{
        name: f"clusterers:{name}"
        for name in ("Agglomerative", "Consensus", "DBSCAN", "KMeans", "MVSC", "SHC", "SNN")
    },
    "BlendClassifier": "auto_classifier:AutoClassifier",
    "EnsembleClusterer": "auto_clusterer:AutoClusterer",
    "Vectorizer": "vectorizer:Vectorizer",
}


def shell_of(kind: type) -> type:
    """The public class for one of ours; any other is its own."""
    is_ours = kind.__module__.startswith("textkin.") and kind.__name__ in _SHELLS
    return pkgutil.resolve_name(f"textkin.api.{_SHELLS[kind.__name__]}") if is_ours else kind


def in_shell(model: Any) -> Any:
    """The same estimator, with the same attributes, as its public class."""
    shell: Any = object.__new__(shell_of(type(model)))
    vars(shell).update(vars(model))
    return shell
