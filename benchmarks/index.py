"""`Index` beside tantivy, on the reddit posts: building, one query, and a small change.

    python benchmarks/index.py [LARGE.parquet]

Both sides stem English, keep ids and texts, and return the ids of the best 10. Queries are the titles of posts.
Given a large corpus, as million.py writes, it also times a whole `textkin similar` on an index of that.
"""

import os
import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

import polars as pl
import tantivy
from common import DATA, THREADS, fastest, print_header, print_row

import textkin as tk

N_QUERIES, N_ADDED = 1000, 100


def build_tantivy(folder, posts):
    schema = tantivy.SchemaBuilder()
    schema.add_text_field("id", stored=True, tokenizer_name="raw")
    schema.add_text_field("text", stored=True, tokenizer_name="en_stem", index_option="freq")
    folder.mkdir()
    index = tantivy.Index(schema.build(), str(folder))
    writer = index.writer(512_000_000, THREADS)
    for id, text in posts.iter_rows():
        writer.add_document(tantivy.Document(id=id, text=text))
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    return index


def build(path, posts):
    index = tk.Index(path, jobs=THREADS)
    index.add(posts)
    return index


def whole_process(path):
    command = [
        sys.executable,
        "-m",
        "textkin",
        "similar",
        path,
        "--query",
        "my laptop will not boot after the update",
    ]
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    usage = os.wait4(process.pid, 0)[2]
    return time.perf_counter() - started, usage.ru_maxrss / 1e6


def main(folder):
    posts = pl.read_parquet(DATA / "reddit-selfposts.parquet", columns=["id", "text"])
    titles = posts["text"].sample(N_QUERIES, seed=0).str.extract(r"^(.*)").str.to_lowercase()
    queries = titles.str.replace_all(r"\W+", " ").str.strip_chars().replace("", "empty").to_list()
    paths = (folder / str(number) for number in count())
    ours, theirs = build(next(paths), posts), build_tantivy(next(paths), posts)
    searcher, stop_words = (
        theirs.searcher(),
        tk.Vectorizer(stop_words="english").fit(["a"]).model_.rules.stop_words,
    )

    def ask_tantivy(query):
        words = " ".join(word for word in query.split() if word not in stop_set) or "empty"
        hits = searcher.search(theirs.parse_query_lenient(words, ["text"])[0], 10, count=False).hits
        return [searcher.doc(address)["id"][0] for _, address in hits]

    def each(ask):
        return fastest(lambda: list(map(ask, queries))) / N_QUERIES

    def change():
        ours.add(posts[:N_ADDED].with_columns(id=pl.col("id") + f"-{next(paths).name}"))
        ours.nearest(queries[0])

    stop_set = set(stop_words)
    building = fastest(lambda: build(next(paths), posts).close())
    print_header("Job", "textkin, s", "Against", "s", "Speed-up")
    for job, seconds, name, against in [
        ("Build", building, "tantivy", fastest(lambda: build_tantivy(next(paths), posts))),
        ("One query, `nearest`", each(ours.nearest), "tantivy", asking := each(ask_tantivy)),
        ("One query, `similar`", each(lambda query: tk.similar(ours, query=query)), "tantivy", asking),
        (f"Add {N_ADDED}, then query", fastest(change, 10), "a rebuild", building),
    ]:
        print_row(job, seconds, name, against, against / seconds)


def large(folder, corpus):
    print_header("Documents", "`textkin similar INDEX --query`, s", "GB")
    pl.read_parquet(corpus, n_rows=1000).write_parquet(folder / "small.parquet")
    for data in (folder / "small.parquet", corpus):
        path = folder / f"{Path(data).stem}.index"
        subprocess.run([sys.executable, "-m", "textkin", "index", "add", path, data], check=True)
        print_row(len(tk.Index(path)), *min(whole_process(path) for _ in range(5)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        large(Path(name), sys.argv[1]) if sys.argv[1:] else main(Path(name))
