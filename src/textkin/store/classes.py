"""The only classes that a model file can hold, apart from the measures in the catalogue.

A tag is part of the file format and never changes. When a class moves, change its place here.
"""

import pkgutil

_PLACES = {
    "agglomerative": "textkin.cluster.agglomerative:Agglomerative",
    "auto-classifier": "textkin.choose.auto_classifier:AutoClassifier",
    "auto-clusterer": "textkin.choose.auto_clusterer:AutoClusterer",
    "blend": "textkin.choose.classifier.blend:Blend",
    "cluster-features": "textkin.choose.clusterer.features:Features",
    "clusters": "textkin.choose.clusterer.recipe:Clusters",
    "concept-model": "textkin.measures.csmtp:ConceptModel",
    "consensus": "textkin.cluster.consensus:Consensus",
    "counts-view": "textkin.choose.classifier.views:Counts",
    "dbscan": "textkin.cluster.dbscan:DBSCAN",
    "embedded-view": "textkin.choose.classifier.views:Embedded",
    "ensemble": "textkin.choose.classifier.ensemble:Ensemble",
    "features-view": "textkin.choose.classifier.views:Features",
    "histogram-clusters": "textkin.cluster.histogram_rule:HistogramClusters",
    "kernel-ridge-member": "textkin.choose.classifier.similarity:KernelRidge",
    "kmeans": "textkin.cluster.kmeans:KMeans",
    "knn": "textkin.classify.knn:KNNClassifier",
    "layer": "textkin.measures.csmtp:Layer",
    "layer-centres": "textkin.measures.csmtp:LayerCentres",
    "layer-rows": "textkin.measures.csmtp:LayerRows",
    "linear-member": "textkin.choose.classifier.linear:Linear",
    "linear-svm": "textkin.classify.baselines:LinearSVM",
    "medoids": "textkin.measures.centres:Medoids",
    "member": "textkin.choose.classifier.ensemble:Member",
    "mlknn": "textkin.classify.mlknn:MLkNN",
    "mvsc": "textkin.cluster.mvsc:MVSC",
    "naive-bayes": "textkin.classify.baselines:NaiveBayes",
    "neighbors-transformer": "textkin.search.transformer:NeighborsTransformer",
    "neighbours-member": "textkin.choose.classifier.similarity:Neighbours",
    "node-model": "textkin.measures.suffix_tree:NodeModel",
    "path-model": "textkin.measures.topic_map:PathModel",
    "phrase-model": "textkin.measures.phrase:PhraseModel",
    "phrase-rows": "textkin.measures.phrase:PhraseRows",
    "pipeline": "sklearn.pipeline:Pipeline",
    "points": "textkin.measures.space:Points",
    "profiles": "textkin.choose.grouping:Profiles",
    "rocchio": "textkin.classify.rocchio:Rocchio",
    "run-counter": "textkin.choose.classifier.characters:RunCounter",
    "saved": "textkin.store.models:Saved",
    "sentence-model": "textkin.text.sentences:SentenceModel",
    "sentence-vectors": "textkin.measures.embedding:SentenceVectors",
    "sentences": "textkin.text.sentences:Sentences",
    "shc": "textkin.cluster.shc:SHC",
    "similarity-nb": "textkin.classify.similarity_nb:SimilarityNB",
    "snn": "textkin.cluster.snn:SNN",
    "space": "textkin.measures.space:Space",
    "targets": "textkin.classify.targets:Targets",
    "term-model": "textkin.text.model:TermModel",
    "terms-view": "textkin.choose.classifier.views:Terms",
    "topic-model": "textkin.measures.topic_map:TopicModel",
    "vector-centres": "textkin.measures.centres:VectorCentres",
    "vectorizer": "textkin.text.vectorizer:Vectorizer",
    "weights": "textkin.text.weights:Weights",
    "word-rules": "textkin.text.language:WordRules",
}
# The same estimators without scikit-learn. They hold the same state.
_BARE = {
    "auto-classifier": "textkin.choose.classifier.bare:BareClassifier",
    "auto-clusterer": "textkin.choose.clusterer.bare:BareClusterer",
}
_TAGS = {place: tag for tag, place in [*_PLACES.items(), *_BARE.items()]}

TAGS = _PLACES.keys()


def class_of(tag: str, bare: bool = False) -> type:
    return pkgutil.resolve_name((_PLACES | _BARE if bare else _PLACES)[tag])


def tag_of(value: object) -> str | None:
    """None for anything else, subclasses included."""
    return _TAGS.get(f"{type(value).__module__}:{type(value).__qualname__}")
