"""What the commands that fit or use a model share."""

import os
from typing import Any

from textkin.cli import options
from textkin.errors import InputError
from textkin.learn.learners import get_learner

_SET_BY_OPTIONS = {"measure", "vectorizer", "random_state", "n_jobs", "n_clusters"}


def build_learner(spelling: str, task: str, measure: str | None, seed: int, jobs: int | None) -> Any:
    """The estimator for a NAME with any settings in brackets, as in knn(n_neighbors=5)."""
    name, settings = options.name_and_settings(spelling)
    learner = get_learner(name, task)
    model = learner.build(random_state=seed, n_jobs=jobs)
    known = model.get_params(deep=False)
    if measure:
        if "measure" not in known:
            raise InputError(f"{learner.name} takes no measure; leave out --measure")
        model.set_params(measure=options.parse_measure(measure))
    options.check_settings(learner.name, settings, known.keys() - _SET_BY_OPTIONS)
    return model.set_params(**settings)


def check_model_path(save: str | None, output: str | None, data: str | None) -> None:
    from textkin.corpus import check_destination
    from textkin.corpus.formats import named_format

    if save is not None:
        check_destination(save, [data])
        if output is not None and os.path.realpath(save) == os.path.realpath(output):
            raise InputError(f"--save and -o both name {output}; give the model a file of its own")
        if named_format(save) in ("csv", "tsv", "xlsx", "json", "jsonl", "parquet"):
            raise InputError(f"{save} is a table's name, but this writes a model; end the name with .textkin")
