"""The only classes that a model file can hold, apart from the measures in the catalogue.

A tag is part of the file format and never changes. When a class moves, change its place here.
"""

import pkgutil

_PLACES = {
    "agglomerative": "textkin.learn.cluster.agglomerative:Agglomerative",
    "auto-classifier": "textkin.api.auto_classifier:AutoClassifier",
    "auto-clusterer": "textkin.api.auto_clusterer:AutoClusterer",
    "blend": "textkin.learn.classify.auto.blend:Blend",
    "cluster-features": "textkin.learn.cluster.auto.features:Features",
    "clusters": "textkin.learn.cluster.auto.recipe:Clusters",
    "concept-model": "textkin.measures.csmtp:ConceptModel",
    "consensus": "textkin.learn.cluster.consensus:Consensus",
    "counts-view": "textkin.learn.classify.auto.views:Counts",
    "dbscan": "textkin.learn.cluster.dbscan:DBSCAN",
    "embedded-view": "textkin.learn.classify.auto.views:Embedded",
    "ensemble": "textkin.learn.classify.auto.ensemble:Ensemble",
    "features-view": "textkin.learn.classify.auto.views:Standardised",
    "histogram-clusters": "textkin.learn.cluster.histogram_rule:HistogramClusters",
    "kernel-ridge-member": "textkin.learn.classify.auto.similarity:KernelRidge",
    "kmeans": "textkin.learn.cluster.kmeans:KMeans",
    "knn": "textkin.learn.classify.knn:KNNClassifier",
    "layer": "textkin.measures.csmtp:Layer",
    "layer-centres": "textkin.measures.csmtp:LayerCentres",
    "layer-rows": "textkin.measures.csmtp:LayerRows",
    "linear-member": "textkin.learn.classify.auto.linear:Linear",
    "linear-svm": "textkin.learn.classify.baselines:LinearSVM",
    "medoids": "textkin.measures.centres:Medoids",
    "member": "textkin.learn.classify.auto.ensemble:Member",
    "mlknn": "textkin.learn.classify.mlknn:MLkNN",
    "mvsc": "textkin.learn.cluster.mvsc:MVSC",
    "naive-bayes": "textkin.learn.classify.baselines:NaiveBayes",
    "neighbors-transformer": "textkin.learn.transformer:NeighborsTransformer",
    "neighbours-member": "textkin.learn.classify.auto.similarity:Neighbours",
    "node-model": "textkin.measures.suffix_tree:NodeModel",
    "path-model": "textkin.measures.topic_map:PathModel",
    "phrase-model": "textkin.measures.phrase:PhraseModel",
    "phrase-rows": "textkin.measures.phrase:PhraseRows",
    "pipeline": "sklearn.pipeline:Pipeline",
    "points": "textkin.measures.space:Points",
    "profiles": "textkin.learn.cluster.grouping:Profiles",
    "rocchio": "textkin.learn.classify.rocchio:Rocchio",
    "run-counter": "textkin.learn.classify.auto.characters:RunCounter",
    "saved": "textkin.store.models:Saved",
    "sentence-model": "textkin.text.sentences:SentenceModel",
    "sentence-vectors": "textkin.measures.embedding:SentenceVectors",
    "sentences": "textkin.text.sentences:Sentences",
    "shc": "textkin.learn.cluster.shc:SHC",
    "similarity-nb": "textkin.learn.classify.similarity_nb:SimilarityNB",
    "snn": "textkin.learn.cluster.snn:SNN",
    "space": "textkin.measures.space:Space",
    "targets": "textkin.evaluate.targets:Targets",
    "term-model": "textkin.text.model:TermModel",
    "terms-view": "textkin.learn.classify.auto.views:Terms",
    "topic-model": "textkin.measures.topic_map:TopicModel",
    "vector-centres": "textkin.measures.centres:VectorCentres",
    "vectorizer": "textkin.text.vectorizer:Vectorizer",
    "weights": "textkin.text.weights:Weights",
    "word-rules": "textkin.text.language:WordRules",
}
# The same estimators without scikit-learn. They hold the same state.
_BARE = {
    "auto-classifier": "textkin.learn.classify.auto.classifier:BlendClassifier",
    "auto-clusterer": "textkin.learn.cluster.auto.clusterer:EnsembleClusterer",
}
_TAGS = {place: tag for tag, place in [*_PLACES.items(), *_BARE.items()]}

TAGS = _PLACES.keys()


def class_of(tag: str, bare: bool = False) -> type:
    return pkgutil.resolve_name((_PLACES | _BARE if bare else _PLACES)[tag])


def tag_of(value: object) -> str | None:
    """None for anything else, subclasses included."""
    return _TAGS.get(f"{type(value).__module__}:{type(value).__qualname__}")
