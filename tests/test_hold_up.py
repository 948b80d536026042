"""The places that textkin runs in: other processes, locked-down installs, containers and terminals."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import joblib
import numpy as np
import pytest
import scipy.sparse as sp
from joblib.externals.loky import get_reusable_executor
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV

import textkin as tk
from textkin.runtime import threads

TICKETS = Path(__file__).parents[1] / "examples" / "tickets.csv"

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and users")


@pytest.fixture(scope="module")
def tickets():
    yield tk.read(TICKETS, "body", "queue")
    get_reusable_executor().shutdown()


@pytest.mark.parametrize(
    ("model", "grid", "scoring"),
    [
        (tk.KNNClassifier(), {"measure": ["cosine", "jaccard"]}, "neg_log_loss"),
        (tk.AutoClassifier("fast"), {"random_state": [0]}, "neg_log_loss"),
        (tk.AutoClusterer(), {"n_clusters": [4]}, "adjusted_rand_score"),
    ],
)
def test_a_grid_search_in_worker_processes(tickets, model, grid, scoring):
    def scores(n_jobs):
        search = GridSearchCV(
            model, grid, scoring=scoring, cv=2, n_jobs=n_jobs, refit=False, error_score="raise"
        )
        return search.fit(tickets.texts, tickets.labels).cv_results_["mean_test_score"]

    assert_array_equal(scores(1), scores(2))


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize(
    "model",
    [tk.KNNClassifier(), tk.KMeans(4, random_state=0), tk.AutoClassifier("fast"), tk.AutoClusterer(4)],
)
def test_workers_get_read_only_inputs_and_models(tickets, model, dense):
    rows = tk.Vectorizer().fit_transform(tickets.texts)
    rows, labels = rows.toarray() if dense else rows, np.array(tickets.labels)

    def answers(model, rows, labels):
        assert not (rows.data if sp.issparse(rows) else rows).flags.writeable
        return model.predict(rows), model.fit(rows, labels).predict(rows)

    expected = model.fit(rows, labels).predict(rows)
    (found,) = joblib.Parallel(2, max_nbytes=0)([joblib.delayed(answers)(model, rows, labels)])
    assert_array_equal(found, [expected, expected])


READ_ONLY = """
import os, sys
def refuse(*arguments, **options):
    raise PermissionError
os.mkdir = refuse  # modes do not bind root
import textkin as tk
assert tk.__file__.startswith(sys.argv[1])
print(tk.pairwise([[1.0, 0.0], [3.0, 4.0]])[0, 1])
"""


def test_an_install_with_no_writable_cache_folder(tmp_path):
    shutil.copytree(
        Path(tk.__file__).parent, tmp_path / "textkin", ignore=shutil.ignore_patterns("__pycache__")
    )
    before = set(tmp_path.rglob("*"))
    env = os.environ | {"NUMBA_CACHE_DIR": "", "XDG_CACHE_HOME": str(tmp_path / "cache"), "PYTHONPATH": ""}
    done = subprocess.run(
        [sys.executable, "-B", "-c", READ_ONLY, tmp_path],
        cwd=tmp_path,
        env=env,
        capture_output=True,
        text=True,
    )
    assert not done.stderr
    assert float(done.stdout) == pytest.approx(0.6)
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.skipif(sys.platform != "linux", reason="needs cgroups")
@pytest.mark.parametrize(("quota", "cores"), [("50000", 1), ("250000", 3), ("max", 64)])
def test_a_containers_cpu_quota(quota, cores, monkeypatch, tmp_path):
    limit = tmp_path / "cpu.max"
    limit.write_text(f"{quota} 100000\n")

    def redirected(function):
        return lambda path, *rest, **options: function(
            limit if path == "/sys/fs/cgroup/cpu.max" else path, *rest, **options
        )

    with monkeypatch.context() as patch:
        patch.setattr("builtins.open", redirected(open))
        patch.setattr(os.path, "exists", redirected(os.path.exists))
        patch.setattr(os, "cpu_count", lambda: 64)
        patch.setattr(os, "sched_getaffinity", lambda _: range(64))
        patch.delenv("LOKY_MAX_CPU_COUNT", raising=False)
        patch.setattr(threads, "_usable_cores", threads._usable_cores.__wrapped__)
        assert threads.thread_count(None) == cores
        everyone = threading.Barrier(cores, timeout=30)  # so no thread can take all the blocks

        def work(_):
            everyone.wait()
            time.sleep(0.01)  # time for one thread too many to take a block
            return threading.get_ident()

        assert len(set(threads.run_blocks(work, range(4 * cores), None))) == cores


STUCK_WRITING = """
import hashlib, sys, time
from textkin.cli import run
from textkin.corpus import output
def write(frame, draft):
    draft.write_text("half")
    print("writing", flush=True)
    {wait}
output._TYPED_WRITERS[".parquet"] = write
run()
"""


@posix
@pytest.mark.parametrize(
    "wait",
    [
        "while True: time.sleep(0.01)",
        "hashlib.pbkdf2_hmac('sha512', b'', b'', 2**31 - 1)",
        "sys.stdin.read()",
    ],
    ids=["in Python", "in compiled code", "on a pipe"],
)
@pytest.mark.parametrize(("ending", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_ends_a_command_and_leaves_its_output_whole(ending, status, wait, tmp_path):
    result = tmp_path / "result.parquet"
    result.write_text("earlier")
    with subprocess.Popen(
        [sys.executable, "-c", STUCK_WRITING.format(wait=wait), "dedupe", TICKETS, "-o", result],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as process:
        try:
            assert process.stdout.readline() == b"writing\n"
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.1)
            process.send_signal(ending)
            assert process.wait(30) == status
        finally:
            process.kill()
        assert b"Traceback" not in process.stderr.read()
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(result, "earlier")]
