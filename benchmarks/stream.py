"""What `textkin stream` costs, new and with 100,000 Reddit posts in its state.

Usage: python benchmarks/stream.py STATE. STATE is filled first if it does not exist, which takes minutes.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

POSTS = Path(__file__).parents[2] / "shared" / "data" / "reddit-selfposts.parquet"
N_STORED, N_TIMED = 100_000, 2_000


def stream(state: Path, posts: pl.DataFrame) -> list[float]:
    """The seconds from the start of the process to each answer."""
    with tempfile.TemporaryDirectory() as folder:
        posts.write_ndjson(data := Path(folder, "posts.jsonl"))
        start, command = time.perf_counter(), [sys.executable, "-m", "textkin", "stream", state, data]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            return [time.perf_counter() - start for _ in process.stdout]


def main(full: Path) -> None:
    posts = pl.read_parquet(POSTS).sample(fraction=1, shuffle=True, seed=0).select("id", "text")
    if not full.exists():
        stream(full, posts[:N_STORED])
    print(
        "| Documents in the state | First answer, s | Each further document, ms | State, MB |\n|--:|--:|--:|--:|"
    )
    with tempfile.TemporaryDirectory() as folder:
        for size, state in (0, Path(folder, "new")), (N_STORED, Path(shutil.copy(full, folder))):
            times = stream(state, posts[N_STORED : N_STORED + N_TIMED])
            each, megabytes = (times[-1] - times[0]) / (N_TIMED - 1) * 1000, state.stat().st_size / 1e6
            print(f"| {size:,} | {times[0]:.1f} | {each:.2f} | {megabytes:.0f} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
