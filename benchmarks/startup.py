"""Time whole commands, the first with an empty compilation cache: python benchmarks/startup.py"""

import os
import subprocess
import sys
import tempfile

from common import DATA, fastest, print_header, print_row

with tempfile.TemporaryDirectory() as cache:

    def seconds(arguments, repeats):
        command, environment = (
            [sys.executable, "-m", "textkin", *arguments],
            os.environ | {"NUMBA_CACHE_DIR": cache},
        )
        return fastest(
            lambda: subprocess.run(command, env=environment, capture_output=True, check=True), repeats
        )

    print_header("Command", "Seconds")
    print_row("`textkin --help`", seconds(["--help"], 3))
    print_row("`textkin compare`, first run, which compiles", seconds(["compare"], 1))
    print_row("`textkin compare`, later runs", seconds(["compare"], 1))
    print_row(
        "`textkin compare webkb.parquet --split split`",
        seconds(["compare", DATA / "webkb.parquet", "--split", "split"], 1),
    )
