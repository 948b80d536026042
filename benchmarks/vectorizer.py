"""Time Vectorizer on characters and single queries, which features.py leaves out: python benchmarks/vectorizer.py"""

from functools import partial

from common import THREADS, fastest, print_header, print_row, texts_of
from sklearn.feature_extraction.text import TfidfVectorizer

import textkin as tk

# Job, corpus, settings for both, and settings that the peer spells differently.
JOBS = [
    (
        "character 2-5 grams",
        "banking77",
        {"analyzer": "char", "ngram_range": (2, 5)},
        {"analyzer": "char_wb"},
    ),
    ("characters and pairs", "thucnews-titles", {}, {"analyzer": "char", "ngram_range": (1, 2)}),
]


def one_by_one(model, texts):
    return [model.transform([text]) for text in texts]


if __name__ == "__main__":
    print_header("TF-IDF of", "Corpus", "textkin, s", "scikit-learn, s", "Speed-up")
    for job, corpus, settings, peer_settings in JOBS:
        models = tk.Vectorizer(n_jobs=THREADS, **settings), TfidfVectorizer(**settings | peer_settings)
        ours, peer = (fastest(partial(model.fit_transform, texts_of(corpus))) for model in models)
        print_row(job, corpus, ours, peer, f"{peer / ours:.1f}x")
    texts = texts_of("banking77")
    models = tk.Vectorizer(n_jobs=THREADS), TfidfVectorizer()
    ours, peer = (fastest(partial(one_by_one, model.fit(texts), texts[:1000])) for model in models)
    print_row("1,000 queries, one by one", "banking77", ours, peer, f"{peer / ours:.1f}x")
