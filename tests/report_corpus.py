"""A corpus for the reports' tests: it has mistakes, a rare word in every text, and markup everywhere."""

import os
import re

import numpy as np
from selectolax.lexbor import LexborHTMLParser
from texts import make_corpus

MARKUP = """</script><img src=x onerror=alert(1)>"'&amp;<!--<script>{{ 7*7 }}"""
FILE = "a b's.csv" if os.name == "nt" else "<img src=x onerror=alert(1)> $b's.csv"

_TOPICAL, _LABELS = make_corpus(60)
SECRETS = [f"zq{chr(97 + row // 10)}{chr(97 + row % 10)}secret" for row in range(60)]
_MIXED = [
    f"{text} {_TOPICAL[(row * 7 + 1) % 60]}" if row % 4 == 3 else text for row, text in enumerate(_TOPICAL)
]
TEXTS = [f"{text} {secret}" for text, secret in zip(_MIXED, SECRETS, strict=True)]
TEXTS[0] = f"{MARKUP} {TEXTS[0]} 退款申请"
TEXTS[59] = ""
IDS = [MARKUP, *(f"T-{row}" for row in range(1, 60))]
LABELS = [MARKUP if label == "network" else label for label in _LABELS]
LABELS[0] = "printing"  # it is about billing

_MEASURES = ["--measure", "cosine", "--measure", "smtp", "--measure", "euclidean"]
COMMANDS = {
    "compare": ["compare", *_MEASURES, "--folds", "3"],
    "cluster": ["cluster", "-k", "3"],
    "tree": ["cluster", "-k", "20", "--method", "agglomerative"],
    "train": ["train", "-o", "model", "--effort", "fast"],
    "knn": ["train", "-o", "knn", "--learner", "knn"],
}


def parse(path):
    return LexborHTMLParser(path.read_text("utf-8"))


def cells(page, table):
    """The text of each cell in the body of the first table under this selector."""
    rows = page.css_first(f"{table} table").css("tbody tr")
    return [[" ".join(cell.text().split()) for cell in row.css("th, td")] for row in rows]


def numbers(rows):
    return np.array([[float(re.sub("[,%]", "", cell) or 0) for cell in row] for row in rows])
