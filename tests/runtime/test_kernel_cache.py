"""A cached kernel is always the current one. The kernels here live in a small package called textkin."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from textkin.runtime import jit

KERNEL = """
import sys
import numpy as np
from textkin import constants
from textkin.constants import FIRST, TABLE, Pair
from textkin.helpers import shifted
from textkin.runtime.jit import kernel

@kernel
def digits(pair, x):
    return ((shifted(FIRST) * 10 + constants.SECOND) * 10 + TABLE[0]) * 10 + pair.left + x

kinds = sys.argv[1:] or ["int64"]
print(*(int(digits(Pair(left=5, right=6), np.dtype(kind).type(0))) for kind in kinds))
print(sum(digits.stats.cache_hits.values()))
"""
CONSTANTS = """
from typing import NamedTuple
import numpy as np
FIRST, SECOND, SHIFT, TABLE = 1, 2, 0, np.array([3])
Pair = NamedTuple("Pair", [("left", int), ("right", int)])
"""
HELPERS = """
from textkin.constants import SHIFT
from textkin.runtime.jit import inlined

@inlined
def shifted(x):
    return x + SHIFT
"""


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "textkin"
    shutil.copytree(
        Path(jit.__file__).parent, folder / "runtime", ignore=shutil.ignore_patterns("__pycache__")
    )
    for name, text in {"__init__": "", "digits": KERNEL, "constants": CONSTANTS, "helpers": HELPERS}.items():
        (folder / f"{name}.py").write_text(text)
    return folder


def start(package, *kinds):
    settings = {"NUMBA_CACHE_DIR": str(package.parent / "cache"), "PYTHONPATH": str(package.parent)}
    command = [sys.executable, "-B", "-c", "import textkin.digits", *kinds]
    return subprocess.Popen(command, env=os.environ | settings, stdout=subprocess.PIPE, text=True)


def run(package, *kinds):
    """The answers, and how many kernels came from the cache."""
    return start(package, *kinds).communicate()[0].splitlines()


def test_a_change_in_another_file_is_compiled(package):
    assert run(package) == ["1235", "0"]
    assert run(package) == ["1235", "1"]
    for old, new, expected in [
        ("= 1, 2, 0,", "= 2, 2, 0,", "2235"),
        ("= 1, 2, 0,", "= 1, 7, 0,", "1735"),
        ("= 1, 2, 0,", "= 1, 2, 3,", "4235"),
        ("[3]", "[9]", "1295"),
        ('("left", int), ("right", int)', '("right", int), ("left", int)', "1235"),
    ]:
        (package / "constants.py").write_text(CONSTANTS.replace(old, new))
        assert run(package) == [expected, "0"]


def test_processes_that_compile_at_once_leave_every_kernel_right(package):
    kinds = ["int8", "int32", "float32", "float64"]
    racing = [start(package, *kinds), start(package, *kinds[::-1])]
    assert [process.communicate()[0].splitlines()[0] for process in racing] == ["1235 1235 1235 1235"] * 2
    assert run(package, *kinds) == ["1235 1235 1235 1235", "4"]


def test_a_damaged_entry_is_compiled_again(package):
    run(package)
    (entry,) = (package.parent / "cache" / "textkin").iterdir()
    entry.write_bytes(entry.read_bytes()[:-100])
    assert run(package) == ["1235", "0"]
    assert run(package) == ["1235", "1"]
