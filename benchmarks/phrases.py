"""Time the top 10 of every document, from text, under each structured measure and under cosine.

Usage: python benchmarks/phrases.py ../shared/data/20news-raw.parquet [MEASURE ...]
"""

import argparse
import time

import textkin as tk

TARGETS = {"suffix-tree": 10, "phrase": 20}


def seconds(texts: list[str], measure: str, repeats: int) -> float:
    tk.nearest(texts[:300], k=10, measure=measure)  # compile, or load the compiled kernels
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        tk.nearest(texts, k=10, measure=measure)
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("measures", nargs="*", default=list(TARGETS))
    arguments = parser.parse_args()
    texts = list(tk.read(arguments.data, text="text").texts)
    cosine = seconds(texts, "cosine", repeats=3)
    print(f"Top 10 for each of {len(texts):,} documents, from text.\n")
    print("| Measure | Seconds | Times cosine | Target |\n|---|---|---|---|")
    print(f"| `cosine` | {cosine:.2f} | 1 | |")
    for measure in arguments.measures:
        taken = seconds(texts, measure, repeats=1)
        target = f"at most {TARGETS[measure]}" if measure in TARGETS else ""
        print(f"| `{measure}` | {taken:.2f} | {taken / cosine:.1f} | {target} |", flush=True)


if __name__ == "__main__":
    main()
