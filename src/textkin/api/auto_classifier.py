"""A classifier that needs no settings."""

from typing import Any

from sklearn.utils.validation import check_is_fitted

from textkin.api.display import HasPage
from textkin.api.on_cluster import ClassifiesOnCluster
from textkin.learn.classify.auto.classifier import BlendClassifier
from textkin.learn.classify.base import Classifier


class AutoClassifier(ClassifiesOnCluster, BlendClassifier, Classifier, HasPage):
    """Fits several learners on several views of the documents, and blends them by held-out log loss.

    `effort` is "fast", "normal" or "thorough": an amount of work, so results repeat. `embed` adds members
    on a sentence model's vectors: True for the default model, or a model's name or folder.

    A label of None marks an unlabelled row. `class_weight`, "balanced" or a dict, moves the predictions
    towards the heavier classes and leaves the probabilities calibrated. `language` takes the place of
    detection, and the words and phrases in `ignore` do not count.

    After `fit`:

    - `validation_proba_`: the probabilities of each row in `labelled_rows_`, from members and a blend that
      learned neither its label nor a near copy's. None where too few rows differ for that.
    - `validation_score_`: their accuracy or, for multi-label data, their micro F1; or None.
    - `members_`: a dict per member with its `view`, `learner`, share of the blend (`weight`) and own
      held-out `accuracy`; heaviest first. `description_` says the same in a line.
    """

    measure = "cosine"  # what rows are compared under; so a matrix may be signed

    def _page(self, docs: Any, text: bool) -> str:
        from textkin.report.pages.train import train_page

        return train_page(self, self.validation_proba_, docs, text)

    def _accepted(self, X: Any, reset: bool) -> Any:
        docs = self._checked(X, reset)
        if not reset:
            check_is_fitted(self, "ensemble_")
        return docs
