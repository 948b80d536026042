"""The public clusterers."""

from typing import Any, Self

from textkin import distributed
from textkin.api.on_cluster import PredictsOnCluster
from textkin.learn.cluster import agglomerative, consensus, dbscan, kmeans, mvsc, shc, snn


class Agglomerative(PredictsOnCluster, agglomerative.Agglomerative): ...


class Consensus(PredictsOnCluster, consensus.Consensus): ...


class DBSCAN(PredictsOnCluster, dbscan.DBSCAN): ...


class MVSC(PredictsOnCluster, mvsc.MVSC): ...


class SHC(PredictsOnCluster, shc.SHC): ...


class SNN(PredictsOnCluster, snn.SNN): ...


class KMeans(PredictsOnCluster, kmeans.KMeans):
    def fit(self, X: Any, y: Any = None, *, client: Any = None) -> Self:
        """`client`, a Dask client or a scheduler's address, does the work on that cluster."""
        if client is None:
            return super().fit(X)
        distributed.require_summed_centres(self.measure)
        with distributed.connect(client) as workers:
            docs = self._checked(X, reset=True)
            return super().fit(
                distributed.fit_spread(workers, docs, self.measure, self.vectorizer, self.n_jobs)
            )
