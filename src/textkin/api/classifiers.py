"""The public classifiers."""

from textkin.api.on_cluster import ClassifiesOnCluster
from textkin.learn.classify import baselines, knn, mlknn, rocchio, similarity_nb


class KNNClassifier(ClassifiesOnCluster, knn.KNNClassifier): ...


class LinearSVM(ClassifiesOnCluster, baselines.LinearSVM): ...


class MLkNN(ClassifiesOnCluster, mlknn.MLkNN): ...


class NaiveBayes(ClassifiesOnCluster, baselines.NaiveBayes): ...


class Rocchio(ClassifiesOnCluster, rocchio.Rocchio): ...


class SimilarityNB(ClassifiesOnCluster, similarity_nb.SimilarityNB): ...
