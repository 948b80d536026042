"""What a cluster page costs: python benchmarks/report.py [CORPUS] [--model FILE]

It prints the seconds that `to_html` takes, the page's size and, if `chromium` is on PATH, the seconds
from opening the page until a search has been answered and drawn. Needs `pip install playwright`.
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

from common import DATA

import textkin as tk

FLAGS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


def seconds_to_respond(path, chromium):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium, args=FLAGS).new_page()
        started = time.perf_counter()
        page.goto(path.as_uri())
        page.fill("#search", "guitar")
        page.wait_for_selector("#status:has-text('found')")
        page.evaluate("new Promise(requestAnimationFrame)")
        return time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="?", default="reddit-selfposts")
    parser.add_argument("--model", help="an AutoClusterer saved from this corpus; default: fit one")
    parser.add_argument("--page", type=Path, help="keep the page here")
    arguments = parser.parse_args()
    corpus = tk.read(DATA / f"{arguments.corpus}.parquet")
    model = tk.load(arguments.model) if arguments.model else tk.AutoClusterer().fit(corpus)
    with tempfile.TemporaryDirectory() as folder:
        path = (arguments.page or Path(folder, "page.html")).resolve()
        started = time.perf_counter()
        model.to_html(path, corpus)
        print(f"{len(corpus):,} documents in {model.n_clusters_} clusters")
        print(f"written in {time.perf_counter() - started:.1f} s, {path.stat().st_size / 1e6:.1f} MB")
        if chromium := shutil.which("chromium"):
            print(f"opened and searched in {seconds_to_respond(path, chromium):.1f} s")


if __name__ == "__main__":
    main()
