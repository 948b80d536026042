"""What a command loads, and what it must not."""

import json
import os
import subprocess
import sys

import polars as pl
import pytest

from textkin.runtime import kernel_cache

TOPICS = {
    "pets": "cat dog fur paw leash",
    "bank": "card loan fee cash refund",
    "sea": "ship sail wave port tide",
}
COMMANDS = [
    "similar data.csv",
    "similar data.csv --measure smtp --query cat",
    "dedupe data.csv",
    "match data.csv --to data.csv",
    "explain data.csv 1 2",
    "cluster data.csv -k 3",
    "cluster data.csv -k 3 --save clusters.textkin",
    "predict clusters.textkin data.csv",
    "train data.csv -o blend.textkin",
    "predict blend.textkin data.csv --explain",
    "stream state data.jsonl",
]
REPORTING = """
import json, sys
from textkin.cli import run
try:
    run()
finally:
    print(json.dumps(list(sys.modules)), file=sys.stderr)
"""


def python(code, *arguments, cwd=None):
    done = subprocess.run([sys.executable, "-c", code, *arguments], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("start")
    rows = [
        {"text": " ".join((words.split() * 2)[first : first + length]), "label": label}
        for label, words in TOPICS.items()
        for first in range(5)
        for length in (2, 3, 4)
    ]
    pl.DataFrame(rows).write_csv(folder / "data.csv")
    pl.DataFrame(rows).write_ndjson(folder / "data.jsonl")
    return folder


@pytest.mark.parametrize("command", COMMANDS)
def test_a_second_run_needs_neither_scikit_learn_nor_the_compiler(command, folder):
    first = python(REPORTING, *command.split(), cwd=folder)
    (folder / "state").unlink(missing_ok=True)
    second = python(REPORTING, *command.split(), cwd=folder)
    modules = json.loads(second.stderr.splitlines()[-1])
    assert first.stdout == second.stdout != ""
    assert not {"sklearn", "numpy.f2py.f2py2e"} & set(modules)
    assert ("numba.np.arraymath" in modules) != kernel_cache.LOADS_WITHOUT_COMPILER


def test_an_unchecked_numba_gives_the_same_answer(folder):
    unchecked = (
        "from textkin.runtime import kernel_cache; kernel_cache.LOADS_WITHOUT_COMPILER = False" + REPORTING
    )
    plain, quick = (python(code, "similar", "data.csv", cwd=folder) for code in (unchecked, REPORTING))
    assert plain.stdout == quick.stdout != ""


def test_deferred_modules_still_work():
    python(
        "from textkin.runtime.process import own_process\nwith own_process(): import scipy.sparse\n"
        "from numpy.testing import assert_equal; assert_equal(1, 1)"
    )


@pytest.mark.parametrize("status", [0, 3])
def test_leaving_keeps_buffered_output_exit_handlers_and_the_status(status):
    code = f"""
import atexit, sys
from textkin.runtime.process import own_process
with own_process():
    sys.stdout = open(1, "w")
    atexit.register(print, "last")
    print("first")
    sys.exit({status})
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.stdout, done.returncode) == ("first\nlast\n", status)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("redirection", ["> /dev/full", ">&-", "2>&-"])
def test_a_full_or_closed_stream(redirection, folder, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    command = ["sh", "-c", f'"$0" -m textkin dedupe data.csv {redirection}', sys.executable]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if redirection == "2>&-":
        assert (done.returncode, done.stdout.splitlines()[0]) == (
            0,
            "id,duplicate_of,score,near_copy_of,difference",
        )
    else:
        assert (done.returncode, done.stderr.splitlines()[-1][:13]) == (1, "Error: [Errno")


def test_a_blas_that_loads_late_is_limited_too():
    python("""
import numpy
from threadpoolctl import threadpool_info, threadpool_limits
from textkin.runtime.threads import single_threaded_blas
counts = lambda: {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}
threadpool_limits(2)
with single_threaded_blas():
    import scipy.linalg
    with single_threaded_blas():
        assert counts() <= {1}
    assert counts() <= {1}
assert not counts() or 2 in counts()
""")


def test_blas_is_limited_from_any_thread():
    python("""
import numpy
from concurrent.futures import ThreadPoolExecutor
from threadpoolctl import threadpool_info
from textkin.runtime.threads import single_threaded_blas
def counts():
    with single_threaded_blas():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}
assert counts() <= {1}
assert ThreadPoolExecutor().submit(counts).result() <= {1}
""")
