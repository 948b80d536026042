"""How often `dedupe` takes light edits, and texts that differ in what matters, for duplicates or near copies.

    python benchmarks/duplicates.py DATA_FOLDER [--scores | --size-rule N | --time]

The folder holds bbc, reddit-selfposts, banking77 and thucnews-titles as Parquet files with `text` and
`label`. Each case is a set of pairs made from those texts by a seeded rule. The figures are percentages
of the pairs, in one file of them all and in files of five rows.

--scores instead counts the duplicates under a threshold or a measure.
--size-rule compares the approximate search under a measure with the exact one, on N Reddit posts.
--time times `dedupe` and the grouping of near copies that precedes training.
"""

import argparse
import random
import re
import time
from pathlib import Path

import polars as pl
from common import print_header, print_row

import textkin as tk
from textkin.search.copies import copy_groups

METHODS = {
    "edit score 0.8": {"threshold": 0.8},
    "cosine 0.9": {"measure": "cosine"},
}
N_PAIRS, N_SMALL_FILES = 200, 40
SMALL_CHANGES = {
    "sign": [("-$50", "$50"), ("≤5", "≥5"), ("50%", "50"), ("500 ₽", "500 ₩"), (".5", "5"), ("10⁶", "106")],
    "unit": [("5 mg", "5 g"), ("5 mW", "5 MW"), ("10 Mb", "10 MB"), ("3 km", "3 mi"), ("五公斤", "五公里")],
    "name": [
        ("Iran", "Iraq"),
        ("Maria", "Mario"),
        ("Phillip", "Philip"),
        ("Олег", "Ольга"),
        ("张伟", "张玮"),
    ],
    "address": [("desk@example.com", "dusk@example.com"), ("https://t.co/aB3x", "https://t.co/Ab3x")],
    "number or date in words": [
        ("twenty", "fifty"),
        ("Jan", "Feb"),
        ("zwei", "drei"),
        ("sesenta", "setenta"),
    ],
    "negation in a word": [("typical", "atypical"), ("is", "isnt"), ("ein", "kein"), ("가능", "불가능")],
}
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


def quoted(text):
    return "".join(f"> {line}\n" for line in text.splitlines())


def cases(texts, labels, articles, is_chinese, rng):
    """For each case, whether its pairs are light edits, and the pairs."""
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

    def inserted(text, words):
        at = rng.choice([m.end() for m in re.finditer("[一-鿿]" if is_chinese else " ", text)] or [0])
        return tuple(f"{text[:at]} {word} {text[at:]}" for word in words)

    yield "typo", True, [(t, typo(t, rng)) for t in chosen]
    yield "greeting", True, [(hello + t, dear + t) for t in chosen]
    yield "added sentence", True, [(t, t + more) for t in chosen]
    yield "case, spacing", True, [(t, "  ".join(t.upper().split())) for t in chosen]
    yield "forward", True, [(t, "Fwd:\n" + quoted(t)) for t in chosen]
    yield "same topic", False, list(zip(chosen, related, strict=True))
    yield (
        "same footer",
        False,
        [(f"{t}\n\n{footer}", f"{r}\n\n{footer}") for t, r in zip(chosen, related, strict=True)],
    )
    yield "other number", False, [tuple(f"{t} #{n}" for n in rng.sample(range(10**5), 2)) for t in chosen]
    yield "negation", False, [(t, negated(t)) for t in chosen]
    for name, changes in SMALL_CHANGES.items():
        yield name, False, [inserted(t, rng.choice(changes)) for t in chosen]
    replies = "Your refund was approved.", "Your refund was rejected."
    yield "other reply", False, [tuple(f"{reply}\n\n{quoted(t)}" for reply in replies) for t in chosen]
    yield (
        "other title",
        False,
        [
            (f"{a[:25]}\n\n{t}", f"{b[:25]}\n\n{t}")
            for t, a, b in zip(chosen, related, related[1:] + chosen, strict=False)
        ],
    )


def joined(pairs, n_pairs, settings):
    """How many of the first `n_pairs` pairs are duplicates, and how many at least near copies.

    The other pairs lend only their first text.
    """
    docs = [text for pair in pairs[:n_pairs] for text in pair] + [pair[0] for pair in pairs[n_pairs:]]
    table = tk.dedupe(pl.DataFrame({"id": map(str, range(len(docs))), "text": docs}), **settings)
    kept = table["duplicate_of"].fill_null(table["id"])
    # A near copy may name any of several texts that are near copies of each other.
    family = kept.cast(int).to_list()
    for row, other in enumerate(table["near_copy_of"]):
        family[row] = family[family[row] if other is None else int(other)]
    return [sum(rows[2 * n] == rows[2 * n + 1] for n in range(n_pairs)) for rows in (kept, family)]


def percentages(pairs, settings):
    """Duplicates, then at least near copies: each in one large file / in small ones."""
    large = joined(pairs, N_PAIRS, settings)
    small = zip(*(joined(pairs[4 * n : 4 * n + 4], 1, settings) for n in range(N_SMALL_FILES)), strict=True)
    return [
        f"{100 * a / N_PAIRS:g} / {100 * sum(b) / N_SMALL_FILES:g}" for a, b in zip(large, small, strict=True)
    ]


def times(folder):
    print_header("Corpus", "Documents", "`tk.dedupe`, s", "`tk.duplicates`, s", "`copy_groups`, s")
    for name in ("banking77", "20news-raw", "reddit-selfposts"):
        texts, seconds = pl.read_parquet(folder / f"{name}.parquet")["text"].to_list(), []
        for job in (tk.dedupe, tk.duplicates, copy_groups):
            job(texts[:2000])  # loads the kernels
            started = time.perf_counter()
            job(texts)
            seconds.append(time.perf_counter() - started)
        print_row(name, len(texts), *seconds)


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
    parser.add_argument("--scores", action="store_true")
    parser.add_argument("--time", action="store_true")
    options = parser.parse_args()
    folder = options.data
    if options.time:
        return times(folder)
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
    print_header(
        "Texts", "Case", "Light edit", *(METHODS if options.scores else ["Duplicate", "Or near copy"])
    )
    for name, frame in corpora.items():
        columns = frame["text"].to_list(), frame["label"].to_list()
        for case, is_light, pairs in cases(*columns, bbc["text"], frame is titles, random.Random(0)):
            cells = (
                [percentages(pairs, each)[0] for each in METHODS.values()]
                if options.scores
                else percentages(pairs, {})
            )
            print_row(name, case, "yes" if is_light else "no", *cells)


if __name__ == "__main__":
    main()
