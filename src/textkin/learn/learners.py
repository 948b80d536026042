"""The learners that `compare` and the commands know by name."""

from dataclasses import dataclass, field
from typing import Any

import textkin
from textkin.errors import InputError

TASKS = ("classify", "cluster")


@dataclass(frozen=True)
class Learner:
    name: str
    task: str
    estimator: str
    """Its public name, so that listing the learners imports none of them."""
    settings: dict[str, Any] = field(default_factory=dict)
    only_measure: str | None = None
    is_baseline: bool = False
    """It uses no measure, and takes the rows of `only_measure`."""
    by_default: bool = False

    def build(self, **settings: Any) -> Any:
        """The estimator, with those of the settings that it has a setting for."""
        estimator = getattr(textkin, self.estimator)(**self.settings)
        known = estimator.get_params(deep=False)
        return estimator.set_params(**{name: value for name, value in settings.items() if name in known})


LEARNERS = {
    learner.name: learner
    for learner in [
        Learner("knn", "classify", "KNNClassifier", by_default=True),
        Learner("mlknn", "classify", "MLkNN"),
        Learner("rocchio", "classify", "Rocchio"),
        Learner("similarity-nb", "classify", "SimilarityNB"),
        Learner("naive-bayes", "classify", "NaiveBayes", {}, "jaccard", is_baseline=True, by_default=True),
        Learner("svm", "classify", "LinearSVM", {}, "cosine", is_baseline=True, by_default=True),
        Learner("kmeans", "cluster", "KMeans", by_default=True),
        Learner("agglomerative", "cluster", "Agglomerative"),
        Learner("dbscan", "cluster", "DBSCAN"),
        Learner("snn", "cluster", "SNN"),
        Learner("jarvis-patrick", "cluster", "SNN", {"variant": "jarvis-patrick"}),
        Learner("shc", "cluster", "SHC"),
        Learner("consensus", "cluster", "Consensus"),
        Learner("mvsc", "cluster", "MVSC", {}, "cosine"),
        Learner("mvsc-iv", "cluster", "MVSC", {"criterion": "IV"}, "cosine"),
        Learner("mvsc-ir", "cluster", "MVSC", {"criterion": "IR"}, "cosine"),
        Learner("mvsc-cosine", "cluster", "MVSC", {"criterion": "cosine"}, "cosine"),
    ]
}
_ALIASES = {"hac": "agglomerative", "nb": "naive-bayes", "linear-svm": "svm"}


def get_learner(name: str, task: str | None = None) -> Learner:
    wanted = str(name).strip().lower().replace("_", "-")
    choices = {key.replace("-", ""): one for key, one in LEARNERS.items() if task in (None, one.task)}
    if learner := choices.get(_ALIASES.get(wanted, wanted).replace("-", "")):
        return learner
    listed = ", ".join(learner.name for learner in choices.values())
    raise InputError(f"{name!r} is not a learner{f' that can {task}' if task else ''}; choose from {listed}")
