"""The scikit-learn shell of `EnsembleClusterer`."""

from typing import Any

from sklearn.base import ClusterMixin
from sklearn.utils.validation import check_is_fitted

from textkin.api.display import HasPage
from textkin.api.on_cluster import PredictsOnCluster
from textkin.learn.cluster.auto.clusterer import EnsembleClusterer
from textkin.learn.estimator import MeasureEstimator


class AutoClusterer(PredictsOnCluster, EnsembleClusterer, ClusterMixin, MeasureEstimator, HasPage):
    """Group documents by topic and name the groups, with nothing to tune.

    Several fast clusterers run at several sizes, and the result is the partition on which they agree.
    Above 20,000 documents they run on a sample of that size, and the rest then join its clusters.
    `X` is texts, what `read` returns, or a matrix of counts, weights or signed features.

    Parameters
    ----------
    n_clusters : int from 1 to 1,000, or None to have it picked
        You get fewer, with a warning, only if too few documents differ.
    random_state : int
    n_jobs : int or None
        Threads; None uses every core. The result is the same for any number.
    embed : False, True, or the name or folder of a sentence model
        Cluster by the model's vectors as well as by words. It is downloaded on first use.
    language : a language's name, "none", or None to detect it
    ignore : words and phrases that do not count

    Attributes
    ----------
    labels_ : each document's cluster, numbered by falling size; -1 for an empty document
    n_clusters_ : how many clusters there are
    scores_ : each document's cosine to the centre of its cluster; NaN for an empty document
    names_ : a short, distinct name for each cluster
    key_phrases_ : up to ten words and phrases for each cluster, the most telling first
    typical_ : row numbers of up to five documents for each cluster, the most typical first
    """

    measure = "cosine"  # of `scores_`

    def _read(self, X: Any, reset: bool) -> Any:
        if not reset:
            check_is_fitted(self)
        return super()._read(self._checked(X, reset), reset=False)

    def _page(self, docs: Any, text: bool) -> str:
        from textkin.report.pages.cluster import cluster_page

        return cluster_page(self, docs, text)
