"""How often each way of finding duplicates joins light edits, and how often it joins different texts.

    python benchmarks/duplicates.py DATA_FOLDER [--size-rule N]

The folder holds bbc, reddit-selfposts, banking77 and thucnews-titles as Parquet files with `text` and
`label`. Each case is a set of pairs made from those texts by a seeded rule. The figure is the percentage
of pairs joined, in one file of all the pairs and in files of five rows.

--size-rule instead compares the approximate search under a measure with the exact one, on N Reddit posts.
"""

import argparse
import random
import re
import time
from pathlib import Path

import polars as pl
from common import print_header, print_row

import textkin as tk

METHODS = {
    "edit score 0.8": {},
    "cosine 0.9": {"measure": "cosine"},
    "cosine 0.8": {"measure": "cosine", "threshold": 0.8},
    "word pairs, jaccard 0.7": {
        "measure": "jaccard",
        "threshold": 0.7,
        "vectorizer": tk.Vectorizer(ngram_range=(1, 2)),
    },
    "characters, cosine 0.9": {"vectorizer": tk.Vectorizer(analyzer="char", ngram_range=(3, 4))},
}
N_PAIRS, N_SMALL_FILES = 200, 40
SIZE_RULE_CASES = [
    ("cosine", 0.9),
    ("cosine", 0.6),
    ("smtp", 0.6),
    ("manhattan", 0.5),
    ("jensen-shannon", 0.2),
]


def typo(text, rng):
    words = list(re.finditer(r"[a-z]{5,}", text))
    if not words:  # Chinese: a character is dropped or replaced
        at = rng.choice([m.start() for m in re.finditer("[一-鿿]", text)] or [0])
        return text[:at] + rng.choice(["", "的"]) + text[at + 1 :]
    word = rng.choice(words)
    at = rng.randrange(word.start() + 1, word.end() - 1)
    return (
        text[:at] + rng.choice([text[at + 1], "x" + text[at + 1], text[at + 1] + text[at]]) + text[at + 2 :]
    )


def cases(texts, labels, articles, is_chinese, rng):
    """For each case, whether its pairs are duplicates, and the pairs."""
    rows = rng.sample(range(len(texts)), N_PAIRS)
    chosen = [texts[row] for row in rows]
    same_label = {}
    for text, label in zip(texts, labels, strict=True):
        same_label.setdefault(label, []).append(text)
    related = [rng.choice([t for t in same_label[labels[row]] if t != texts[row]]) for row in rows]
    if is_chinese:
        hello, dear, more, no, footer = "你好，", "您好！", "。请尽快回复。", "不", "。".join(texts[:8])
    else:
        hello, dear, more, no = "Hi team,\n", "Dear support,\n", "\n\nPlease look into this soon.", "not "
        footer = " ".join(articles[0].split()[:150])

    def negated(text):
        at = rng.choice([m.end() for m in re.finditer("[一-鿿]" if is_chinese else r"\w ", text)] or [0])
        return text[:at] + no + text[at:]

    yield "typo", True, [(t, typo(t, rng)) for t in chosen]
    yield "greeting", True, [(hello + t, dear + t) for t in chosen]
    yield "added sentence", True, [(t, t + more) for t in chosen]
    yield "case, spacing", True, [(t, "  ".join(t.upper().split())) for t in chosen]
    yield "same topic", False, list(zip(chosen, related, strict=True))
    yield (
        "same footer",
        False,
        [(f"{t}\n\n{footer}", f"{r}\n\n{footer}") for t, r in zip(chosen, related, strict=True)],
    )
    yield "other number", False, [tuple(f"{t} #{n}" for n in rng.sample(range(10**5), 2)) for t in chosen]
    yield "negation", False, [(t, negated(t)) for t in chosen]


def joined(pairs, n_pairs, settings):
    """How many of the first `n_pairs` pairs end in one group; the other pairs lend only their first text."""
    docs = [text for pair in pairs[:n_pairs] for text in pair] + [pair[0] for pair in pairs[n_pairs:]]
    targets = tk.duplicates(docs, **settings).duplicate_of
    groups = [row if target < 0 else target for row, target in enumerate(targets)]
    return sum(groups[2 * n] == groups[2 * n + 1] for n in range(n_pairs))


def size_rule(texts):
    print_header(
        "Measure", "Threshold", "Duplicates", "Share found", "Estimate", "CPU seconds", "With `--exact`"
    )
    for measure, threshold in SIZE_RULE_CASES:
        tk.duplicates(texts[:21_000], threshold, measure)  # loads the kernels
        results, seconds = [], []
        for exact in (False, True):
            started = time.process_time()
            results.append(tk.duplicates(texts, threshold, measure, exact=exact, n_jobs=1))
            seconds.append(time.process_time() - started)
        found, wanted = (result.duplicate_of >= 0 for result in results)
        shares = f"{found[wanted].mean():.3f}", f"{results[0].recall:.3f}"
        print_row(measure, threshold, wanted.sum(), *shares, *seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--size-rule", type=int, metavar="N")
    options = parser.parse_args()
    folder = options.data
    if options.size_rule:
        posts = pl.read_parquet(folder / "reddit-selfposts.parquet")["text"].shuffle(0)
        return size_rule(posts.head(options.size_rule).to_list())
    bbc, reddit, banking, titles = (
        pl.read_parquet(folder / f"{name}.parquet").unique("text", maintain_order=True)
        for name in ("bbc", "reddit-selfposts", "banking77", "thucnews-titles")
    )
    n_words = pl.col("text").str.count_matches(r"\w+")
    corpora = {
        "articles": bbc,
        "posts of 30 to 100 words": reddit.filter(n_words.is_between(30, 100)),
        "queries": banking,
        "Chinese headlines": titles,
    }
    print("| Texts | Case | Should join |", " | ".join(METHODS), "|\n" + "|---" * (3 + len(METHODS)) + "|")
    for name, frame in corpora.items():
        columns = frame["text"].to_list(), frame["label"].to_list()
        for case, is_duplicate, pairs in cases(*columns, bbc["text"], frame is titles, random.Random(0)):
            cells = []
            for settings in METHODS.values():
                large = joined(pairs, N_PAIRS, settings) / N_PAIRS
                small = sum(joined(pairs[4 * n : 4 * n + 4], 1, settings) for n in range(N_SMALL_FILES))
                cells.append(f"{100 * large:.0f} / {100 * small / N_SMALL_FILES:.0f}")
            print(f"| {name} | {case} | {'yes' if is_duplicate else 'no'} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
