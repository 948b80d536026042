"""Runs the examples in README.md and docs/, each page in a fresh folder that holds a copy of examples/.

In a ```console block, each line that starts with `$ textkin` is run, and the lines under it must be what
a terminal shows: remarks and table, in order. Runs of spaces and the lengths of rules do not matter, and
`...` stands for any text, such as a timing or further rows. `$ cat FILE` and `$ head -N FILE` are checked
too, and a command may end in `< FILE`, `> FILE` or `| head -N`. Other commands are not run.

A page's ```python blocks share one namespace. A block with `>>>` prompts is checked as a doctest.

To leave a block out, put `<!-- not run -->` on the line above it.
"""

import contextlib
import doctest
import io
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from textkin.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^(<!-- not run -->\s*)?^```(\w*)\n(.*?)^```$", re.M | re.S)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.M)
COLUMNS = 110


class Stream(io.TextIOWrapper):
    def __init__(self, buffer, is_terminal=False):
        super().__init__(buffer, "utf-8", newline="\n", write_through=True)
        self.is_terminal = is_terminal

    def isatty(self):
        return self.is_terminal

    def close(self):
        """Two streams share the screen, so neither may close it."""


def head(text, option):
    return "".join(text.splitlines(keepends=True)[: int(option.removeprefix("-"))])


def screen_after(command):
    """What a command leaves on the screen, or None if it is not one that we run."""
    match shlex.split(command.replace("\\\n", " "), comments=True):
        case ["cat", name]:
            return Path(name).read_text("utf-8")
        case ["head", count, name]:
            return head(Path(name).read_text("utf-8"), count)
        case ["textkin", *arguments, "|", "head", count]:
            remarks, piped = run_textkin(arguments, piped=True)
            return remarks + head(piped, count)
        case ["textkin", *arguments, ">", name]:
            remarks, piped = run_textkin(arguments, piped=True)
            Path(name).write_text(piped, "utf-8")
            return remarks
        case ["textkin", *arguments]:
            return run_textkin(arguments, piped=False)[0]
    return None


def run_textkin(arguments, piped):
    screen, pipe, typed = io.BytesIO(), io.BytesIO(), b""
    if arguments[-2:-1] == ["<"]:
        arguments, typed = arguments[:-2], Path(arguments[-1]).read_bytes()
    status = 0
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stdin", Stream(io.BytesIO(typed)))
        patch.setattr(sys, "stdout", Stream(pipe) if piped else Stream(screen, is_terminal=True))
        patch.setattr(sys, "stderr", Stream(screen))
        try:
            main(arguments, prog_name="textkin")
        except SystemExit as stop:
            status = stop.code
    shown = re.sub(r"\x1b\[[\d;]*m", "", screen.getvalue().decode())
    return shown + (
        f"\nexit status {status}" if status and "Error:" not in shown else ""
    ), pipe.getvalue().decode()


def agrees(expected, shown):
    def plain(text):
        return re.sub("─+", "─", " ".join(text.split()))

    pattern = ".*".join(re.escape(part.strip()) for part in plain(expected).split("..."))
    return re.fullmatch(pattern, plain(shown)) is not None


def check_console(block):
    for command, expected in COMMAND.findall(block):
        if (shown := screen_after(command)) is not None and not agrees(expected, shown):
            pytest.fail(f"The page should say:\n$ {command}\n{shown}", pytrace=False)


def check_python(block, namespace, page):
    if not block.startswith(">>>"):
        exec(compile(block, page.name, "exec"), namespace)
        return
    test = doctest.DocTestParser().get_doctest(block, namespace, page.name, page.name, 0)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    with contextlib.redirect_stdout(io.StringIO()) as report:
        failures = runner.run(test, clear_globs=False).failed
    assert not failures, report.getvalue()
    namespace.update(test.globs)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_are_true(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", str(COLUMNS))
    monkeypatch.setenv("TERM", "xterm")
    namespace = {"__name__": "__main__"}
    for skipped, language, block in BLOCK.findall(page.read_text("utf-8")):
        if language == "console" and not skipped:
            check_console(block)
        elif language == "python" and not skipped:
            check_python(block, namespace, page)


def test_a_wrong_example_is_caught():
    check_console("$ textkin --version\ntextkin, version ...\n")
    for wrong in ("$ textkin --version\ntextkin, version 0\n", "$ textkin no-such-command\n"):
        with pytest.raises(pytest.fail.Exception):
            check_console(wrong)
    with pytest.raises(AssertionError):
        check_python(">>> 1 + 1\n3\n", {}, PAGES[0])
