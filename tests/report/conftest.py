import shutil

import polars as pl
import pytest
from click.testing import CliRunner
from report_corpus import COMMANDS, FILE, IDS, LABELS, TEXTS

from textkin.cli import main

FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


@pytest.fixture(scope="session")
def pages(tmp_path_factory):
    """A folder with KIND.html and KIND-no-text.html for each command, all from the same file."""
    folder = tmp_path_factory.mktemp("pages")
    pl.DataFrame({"id": IDS, "text": TEXTS, "label": LABELS}).write_csv(folder / FILE)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for kind, (command, *options) in COMMANDS.items():
            for report in ([f"{kind}.html"], [f"{kind}-no-text.html", "--no-text"]):
                arguments = [command, FILE, *options, "--report", *report]
                result = CliRunner().invoke(main, arguments, catch_exceptions=False)
                assert result.exit_code == 0, result.stderr
    return folder


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def visit(browser):
    """Opens a file. The test fails if the page then logs anything, raises, opens a dialog or makes a request."""
    page, troubles, opened = browser.new_page(offline=True, viewport={"width": 1280, "height": 900}), [], []
    page.on("console", lambda message: troubles.append(message.text))
    page.on("pageerror", lambda error: troubles.append(str(error)))
    page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url in opened or troubles.append(request.url))

    def visit(path):
        opened.append(path.as_uri())
        page.goto(opened[-1])
        return page

    yield visit
    page.close()
    assert not troubles
