"""The pages in headless Chromium. `visit` also checks that they log nothing and request nothing."""

import json
from itertools import combinations

import pytest
from report_corpus import COMMANDS, FILE, IDS, LABELS, MARKUP, SECRETS, TEXTS
from texts import make_corpus

import textkin as tk

expect = pytest.importorskip("playwright.sync_api").expect

BOXES = """nodes => nodes.filter(node => getComputedStyle(node).visibility == "visible")
    .map(node => node.getBoundingClientRect().toJSON())"""


def settle(page):
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def picture(page):
    settle(page)
    return page.evaluate("document.querySelector('canvas').toDataURL()")


def dot(page, row):
    """Where a document is drawn: once a search has found it, its dot is the only one in colour."""
    page.fill("#search", SECRETS[row])
    settle(page)
    x, y = page.evaluate("""() => {
        const canvas = document.querySelector("canvas"), {left, top} = canvas.getBoundingClientRect();
        const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height), found = [];
        for (let i = 0; i < data.length; i += 4)
            if (data[i + 3] > 200 && Math.max(...data.slice(i, i + 3)) - Math.min(...data.slice(i, i + 3)) > 60)
                found.push(i / 4);
        const mean = part => found.reduce((sum, at) => sum + part(at), 0) / found.length;
        return [left + mean(at => at % canvas.width), top + mean(at => at / canvas.width)];
    }""")
    return x, y


@pytest.mark.parametrize("kind", COMMANDS)
def test_markup_stays_text_and_the_page_fits(pages, visit, kind):
    page = visit(pages / f"{kind}.html")
    assert page.title().startswith(FILE) and FILE in page.inner_text(".kicker")
    if COMMANDS[kind][0] == "cluster":
        page.fill("#search", MARKUP)
        page.click("#panel .entry")
        assert page.inner_text("#panel h3") == MARKUP and page.inner_text(".reading") == TEXTS[0]
    else:
        assert MARKUP in page.locator(".heat tbody th").all_text_contents()
    assert page.locator("img, script:not([type])").count() == 0
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 900})
        settle(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        boxes = page.eval_on_selector_all(".named text, #names button", BOXES)
        assert boxes
        for a, b in combinations(boxes, 2):
            shared = (min(a[e], b[e]) - max(a[s], b[s]) for s, e in (("left", "right"), ("top", "bottom")))
            assert min(shared) < 4  # a line's box is taller than its letters


def test_search_then_read_a_document_and_its_neighbours(pages, visit):
    page = visit(pages / "cluster.html")
    for query, wanted in {
        "TONER  paper": sum("toner" in text and "paper" in text for text in TEXTS),
        "退款": 1,
        "T-17": 1,
        "(.*": 0,
    }.items():
        page.fill("#search", query)
        assert page.inner_text("#status").startswith(f"{wanted} document")
    page.fill("#search", SECRETS[7])
    page.click("#panel .entry")
    assert page.inner_text(".reading") == TEXTS[7] and page.inner_text(".reading mark") == SECRETS[7]
    closest = json.loads(page.text_content("#data"))["neighbours"][7][0][0]
    page.click("#panel [data-document]")
    assert page.inner_text(".reading") == TEXTS[closest]
    page.click("#back")
    assert page.inner_text("#status") == "1 document found"
    page.click("#back")
    assert page.input_value("#search") == "" and page.locator("#panel [data-cluster]").count() == 4


def test_the_map_zooms_moves_and_takes_clicks(pages, visit):
    page = visit(pages / "cluster.html")
    x, y = dot(page, 5)
    page.mouse.move(x, y)
    assert SECRETS[5] in page.inner_text("#tip")
    page.mouse.down()
    page.mouse.move(x + 30, y + 10)
    page.mouse.up()
    assert page.locator(".reading").count() == 0  # a drag is no click
    page.mouse.click(x + 30, y + 10)
    assert page.inner_text(".reading") == TEXTS[5]

    page.fill("#search", "")
    page.click("#zoom-all")
    whole = picture(page)
    for zoom in (
        lambda: page.click("#zoom-in"),
        lambda: page.press("canvas", "+"),
        lambda: (page.mouse.move(x, y), page.mouse.wheel(0, -200)),
    ):
        zoom()
        assert picture(page) != whole
        page.click("#zoom-all")
        assert picture(page) == whole
    name = page.locator("#names button").first
    expected = name.text_content()
    name.click()
    assert page.inner_text("#status").startswith(f"{expected}: ")


@pytest.fixture(scope="module")
def long_page(tmp_path_factory):
    path, texts = tmp_path_factory.mktemp("long") / "a.html", make_corpus(240)[0]
    tk.AutoClusterer(3).fit(texts).to_html(path, texts)
    return path


def test_back_keeps_the_place_and_next_follows_the_list(long_page, visit):
    page = visit(long_page)
    page.click("#panel [data-cluster]")
    page.click("text=Show more")
    entries = page.locator("#panel [data-document]")
    rows = entries.evaluate_all("nodes => nodes.map(node => node.dataset.document)")
    entries.nth(55).scroll_into_view_if_needed()
    scrolled = page.evaluate("panel.scrollTop")
    entries.nth(55).click()
    page.click("#back")
    assert page.evaluate("panel.scrollTop") == scrolled > 0 and entries.count() == len(rows)
    page.keyboard.press("Enter")
    assert page.inner_text("#status") == f"56 of {len(rows)}"
    for button, place in (("#next", 56), ("#next", 57), ("#previous", 56)):
        page.click(button)
        assert page.inner_text("#panel h3") == rows[place]
    page.click("#back")
    assert page.get_attribute("[aria-current]", "data-document") == rows[56]
    entries.first.click()
    expect(page.locator("#previous")).to_be_disabled()


def test_clearing_a_search_shows_the_whole_map(pages, visit):
    page = visit(pages / "cluster.html")
    whole = picture(page)
    page.fill("#search", "toner")
    page.click("#zoom-in")
    page.fill("#search", "")
    assert picture(page) == whole


def test_a_phone_shows_intervals_and_whole_class_names(tmp_path, visit):
    labels = [f"{label[:4]}_administration_requests" for label in LABELS]
    study = tk.compare(TEXTS, labels, task="classify", measures=["cosine", "smtp", "euclidean"], folds=2)
    study.to_html(tmp_path / "a.html")
    page = visit(tmp_path / "a.html")
    page.set_viewport_size({"width": 390, "height": 800})
    intervals = page.eval_on_selector_all("td.interval svg", BOXES)
    assert intervals and all(box["width"] > 200 and box["right"] <= 390 for box in intervals)
    names = page.eval_on_selector_all("#disagreements .label bdi", BOXES)
    assert names and all(box["height"] < 25 and box["right"] <= 390 for box in names)


def test_arabic_lines_read_from_the_right(tmp_path, visit):
    arabic = "@shop iPhone لم يصل إلى المنزل"
    texts = [f"{arabic}\nplease send my طلب today", *TEXTS[1:]]
    tk.AutoClusterer(3).fit(texts).to_html(tmp_path / "a.html", texts)
    page = visit(tmp_path / "a.html")
    page.fill("#search", "iPhone المنزل please today")
    page.click("#panel .entry")
    iphone, home, please, today = (box["left"] for box in page.eval_on_selector_all(".reading mark", BOXES))
    assert home < iphone and please < today


def test_the_scheme_follows_the_system_but_print_is_light(pages, visit):
    page = visit(pages / "cluster.html")
    page.fill("#search", "toner")
    light = picture(page)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(19, 23, 29)")
    assert picture(page) != light
    page.emulate_media(media="print")
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_a_card_opens_its_documents(pages, visit):
    page = visit(pages / "cluster.html")
    typical = page.locator(".card [data-document]").last
    row = IDS.index(typical.locator(".id").text_content())
    typical.press("Enter")
    assert page.inner_text(".reading") == TEXTS[row]
    expect(page.locator("canvas")).to_be_in_viewport()


def test_a_page_without_text_still_finds_numbers(pages, visit):
    page = visit(pages / "cluster-no-text.html")
    page.fill("#search", SECRETS[7])
    assert page.inner_text("#status") == "0 documents found"
    page.fill("#search", "#8")
    page.click("#panel .entry")
    assert page.inner_text("#panel h3") == "#8" and page.locator("#panel [data-document]").count() == 6


def test_tables_work_by_keyboard(pages, visit):
    page = visit(pages / "train.html")
    for key in ("Tab", "Tab", "Tab", "Enter"):  # the table, its first heading, its second
        page.keyboard.press(key)
    sizes = sorted(str(LABELS.count(label)) for label in set(LABELS))
    assert page.locator("#classes td.number").all_inner_texts() == sizes[::-1]
    page.keyboard.press("Space")
    assert page.locator("#classes td.number").all_inner_texts() == sizes
    assert page.inner_text("[aria-sort=ascending]") == "Documents"
    for key in ("ArrowDown", "ArrowDown", "ArrowRight", "ArrowRight", "ArrowRight", "ArrowDown"):
        page.press(".heat", key)
    assert page.inner_text("#tip") == f"printing → printing: {page.locator('.heat td').last.inner_text()}"


def test_results_show_themselves_in_a_notebook(tmp_path, visit):
    study = tk.compare(TEXTS, LABELS, task="classify", measures="cosine", folds=2)
    clusterer, classifier = tk.AutoClusterer(3).fit(TEXTS), tk.AutoClassifier("fast").fit(TEXTS, LABELS)
    outputs = [study._repr_html_(), clusterer._repr_html_(), classifier._repr_mimebundle_()["text/html"]]
    assert not any(text[:30] in "".join(outputs) for text in TEXTS[1:59])
    (tmp_path / "notebook.html").write_text('<meta charset="utf-8">' + "".join(outputs), "utf-8")
    frames = visit(tmp_path / "notebook.html").frames[1:]
    verdict, *others = (frame.inner_text("h1") for frame in frames)
    assert verdict and study.summary()[0].startswith(verdict)
    assert others == [
        "60 documents in 3 clusters",
        f"The model gets {classifier.validation_score_:.1%} of unseen documents right.",
    ]
    assert "iframe" not in tk.AutoClusterer()._repr_mimebundle_()["text/html"]
