"""What `embed=True` adds to both Auto estimators, and its cost: python benchmarks/embeddings.py [CORPUS ...]"""

import sys
import time

import auto_classifier
import auto_clusterer
import numpy as np
from common import DATA, print_header, print_row

import textkin as tk

CORPORA = ["thucnews-titles", "banking77", "webkb", "r8", "r52", "bbc", "20ng"]

print_header("Corpus", "CPU seconds in the model", "Accuracy with it", "NMI with it")
for corpus in sys.argv[1:] or CORPORA:
    texts, classes = auto_clusterer.read(corpus)
    started = time.process_time()
    tk.measures.fit_points(texts, "embedding", n_jobs=1)  # the fits below find the vectors in the cache
    seconds, accuracy, nmi = time.process_time() - started, "", ""
    if corpus != "bbc":  # which has no test split
        train, test = auto_classifier.load(DATA / f"{corpus}.parquet")
        model = tk.AutoClassifier(embed=True, n_jobs=1).fit(*train)
        accuracy = f"{100 * np.mean(model.predict(test[0]) == test[1]):.2f}"
    if corpus in auto_clusterer.CORPORA:
        nmi = f"{auto_clusterer.measure('textkin-embed', texts, classes, 3, 1)[0]:.3f}"
    print_row(corpus, round(seconds), accuracy, nmi)
