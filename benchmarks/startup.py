"""Time the start of a command: python benchmarks/startup.py

First the floor, which is what a process pays before it reads a document. Then whole commands, the first with an
empty compilation cache.
"""

import compileall
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from common import DATA, fastest, print_header, print_row

import textkin

OWN_PROCESS = "from textkin.runtime.process import own_process\nwith own_process():\n    {}; raise SystemExit"
STEPS = {
    "Python": "pass",
    "and NumPy, SciPy's sparse matrices, polars and click": "import numpy, scipy.sparse, polars, click",
    "and Numba, with one cached kernel": "import one_kernel",
    "and SciPy's optimiser, which `train` needs": "import scipy.optimize",
    "and scikit-learn, which `compare` needs": "import sklearn.svm",
}
ONE_KERNEL = "from textkin.runtime.jit import kernel\nkernel(lambda x: x + 1)(1)"
PEER_IMPORTS = "import pandas, sklearn.feature_extraction.text, sparse_dot_topn"


def seconds(arguments, repeats, **variables):
    command, environment = [sys.executable, *arguments], os.environ | variables
    return fastest(lambda: subprocess.run(command, env=environment, capture_output=True, check=True), repeats)


def print_floor(folder):
    Path(folder, "one_kernel.py").write_text(ONE_KERNEL)
    print_header("A process that loads", "Seconds")
    for last, title in enumerate(STEPS, 1):
        print_row(
            title,
            seconds(["-c", OWN_PROCESS.format("; ".join([*STEPS.values()][:last]))], 5, PYTHONPATH=folder),
        )
    print_row("What the scripts of commands.py import", seconds(["-c", PEER_IMPORTS], 5))


def print_commands(cache):
    print_header("Command", "Seconds")
    for title, arguments, repeats in [
        ("`textkin --help`", ["--help"], 3),
        ("`textkin compare`, first run, which compiles", ["compare"], 1),
        ("`textkin compare`, later runs", ["compare"], 1),
        (
            "`textkin compare webkb.parquet --split split`",
            ["compare", DATA / "webkb.parquet", "--split", "split"],
            1,
        ),
    ]:
        print_row(title, seconds(["-m", "textkin", *arguments], repeats, NUMBA_CACHE_DIR=cache))


if __name__ == "__main__":
    compileall.compile_dir(Path(textkin.__file__).parent, quiet=1)  # as pip does, unless editable
    with tempfile.TemporaryDirectory() as folder:
        print_floor(folder)
        print_commands(folder)
