"""A small made-up corpus with three clear topics."""

import numpy as np

TOPICS = {
    "billing": "invoice refund payment card charge receipt price discount",
    "network": "router wifi signal cable modem outage latency firewall",
    "printing": "printer toner paper tray scanner ink cartridge jam",
}


def make_corpus(n_docs, seed=0):
    rng = np.random.default_rng(seed)
    labels = [list(TOPICS)[row % 3] for row in range(n_docs)]
    filler = ["customer", "today", "office", "problem", "urgent", "morning"]
    return [
        " ".join([*rng.choice(TOPICS[label].split(), 7), *rng.choice(filler, 2)]) for label in labels
    ], labels


TEXTS, LABELS = make_corpus(60)
