"""The learners that `compare` and the commands know by name."""

import inspect
import pkgutil
from dataclasses import dataclass, field
from typing import Any

from textkin.errors import InputError, option

TASKS = ("classify", "cluster", "search")


@dataclass(frozen=True)
class Learner:
    name: str
    task: str
    estimator: str
    """MODULE:CLASS under `textkin.learn`, so that listing the learners imports none of them."""
    settings: dict[str, Any] = field(default_factory=dict)
    only_measure: str | None = None
    is_baseline: bool = False
    """Its measure cannot be chosen. It takes the rows that `only_measure` takes."""
    by_default: bool = False

    @property
    def is_auto(self) -> bool:
        """It blends several measures, and takes texts or a matrix but no `Points`."""
        return self.name == "auto"

    @property
    def kind(self) -> type:
        return pkgutil.resolve_name(f"textkin.learn.{self.task}.{self.estimator}")

    @property
    def setting_names(self) -> set[str]:
        return set(inspect.signature(self.kind).parameters)

    def build(self, **settings: Any) -> Any:
        """The estimator, with those of the settings that it has."""
        return self.kind(
            **self.settings | {name: settings[name] for name in settings.keys() & self.setting_names}
        )


LEARNERS = {
    learner.name: learner
    for learner in [
        Learner("knn", "classify", "knn:KNNClassifier", by_default=True),
        Learner("mlknn", "classify", "mlknn:MLkNN"),
        Learner("rocchio", "classify", "rocchio:Rocchio"),
        Learner("similarity-nb", "classify", "similarity_nb:SimilarityNB"),
        Learner(
            "naive-bayes",
            "classify",
            "baselines:NaiveBayes",
            {},
            "jaccard",
            is_baseline=True,
            by_default=True,
        ),
        Learner("svm", "classify", "baselines:LinearSVM", {}, "cosine", is_baseline=True, by_default=True),
        Learner("kmeans", "cluster", "kmeans:KMeans", by_default=True),
        Learner("agglomerative", "cluster", "agglomerative:Agglomerative"),
        Learner("dbscan", "cluster", "dbscan:DBSCAN"),
        Learner("snn", "cluster", "snn:SNN"),
        Learner("jarvis-patrick", "cluster", "snn:SNN", {"variant": "jarvis-patrick"}),
        Learner("shc", "cluster", "shc:SHC"),
        Learner("consensus", "cluster", "consensus:Consensus"),
        Learner("mvsc", "cluster", "mvsc:MVSC", {}, "cosine"),
        Learner("mvsc-iv", "cluster", "mvsc:MVSC", {"criterion": "IV"}, "cosine"),
        Learner("mvsc-ir", "cluster", "mvsc:MVSC", {"criterion": "IR"}, "cosine"),
        Learner("mvsc-cosine", "cluster", "mvsc:MVSC", {"criterion": "cosine"}, "cosine"),
    ]
}
AUTO = {
    task: Learner("auto", task, estimator, {}, "cosine", is_baseline=True, by_default=True)
    for task, estimator in [
        ("classify", "auto.classifier:BlendClassifier"),
        ("cluster", "auto.clusterer:EnsembleClusterer"),
    ]
}
"""Each task's default."""

_SET_BY_OPTIONS = {"measure", "vectorizer", "random_state", "n_jobs", "n_clusters"}
_ALIASES = {"hac": "agglomerative", "nb": "naive-bayes", "linear-svm": "svm"}


def get_learner(name: str, task: str | None = None) -> Learner:
    wanted = str(name).strip().lower().replace("_", "-")
    choices = {key.replace("-", ""): one for key, one in LEARNERS.items() if task in (None, one.task)}
    if learner := choices.get(_ALIASES.get(wanted, wanted).replace("-", "")):
        return learner
    listed = ", ".join(learner.name for learner in choices.values())
    raise InputError(f"{name!r} is not a learner{f' that can {task}' if task else ''}; choose from {listed}")


def build_learner(spelling: str, task: str, measure: Any = None, **settings: Any) -> Any:
    """The estimator for a NAME with any settings in brackets, as in knn(n_neighbors=5).

    Of the other `settings`, it takes those that it has.
    """
    from textkin.measures.lookup import resolve_measure
    from textkin.measures.spelling import check_settings, name_and_settings

    name, typed = name_and_settings(spelling)
    learner = get_learner(name, task)
    check_settings(learner.name, typed, learner.setting_names - _SET_BY_OPTIONS)
    if measure:
        if "measure" not in learner.setting_names:
            raise InputError(f"{learner.name} takes no measure; leave out {option('measure')}")
        typed["measure"] = resolve_measure(measure)
    return learner.build(**settings | typed)
