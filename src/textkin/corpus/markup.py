"""The visible text of HTML and Markdown, with its significance levels."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from textkin.corpus.limits import HTML_DEPTH, HTML_UNCLOSED_STYLES
from textkin.corpus.styled import HIGH, LOW, MEDIUM, StyledText, TextBuilder
from textkin.errors import InputError

_HEADINGS = {"title", "h1", "h2", "h3", "h4", "h5", "h6"}
_EMPHASIS = {"b", "strong", "i", "em", "mark", "caption", "figcaption"}
_INVISIBLE = {"script", "style", "template", "noscript", "iframe", "svg", "rp", "rt"}
_PREFORMATTED = {"pre", "xmp", "plaintext", "listing", "textarea"}
_BLOCKS = {
    *_HEADINGS,
    *_PREFORMATTED,
    *("address", "article", "aside", "blockquote", "body", "button", "caption", "center", "dd", "details"),
    *("dialog", "dir", "div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "header"),
    *("hr", "legend", "li", "main", "menu", "nav", "noframes", "ol", "option", "p", "section", "summary"),
    *("table", "td", "th", "tr", "ul"),
}
_STYLES = {"b", "big", "code", "em", "font", "i", "s", "small", "strike", "strong", "tt", "u"}
_SELF_CLOSING = {
    *("a", "area", "base", "br", "col", "dd", "dt", "embed", "hr", "img", "input", "li", "link", "meta"),
    *("option", "p", "param", "path", "source", "tbody", "td", "th", "tr", "wbr"),
}
_COLOURED = re.compile(
    r"(?<![-\w])color\s*:(?!\s*(?:black|#000(?:000)?\b|inherit|windowtext|rgb\(0, ?0, ?0\)))"
)
_STRESSED = re.compile(r"font-weight\s*:\s*(?:bold|[6-9]00)|font-style\s*:\s*italic")


def html_text(html: str, marks_quotes: bool = False) -> StyledText:
    """What a reader sees, plus meta keywords, the description and image alt text.

    With `marks_quotes`, the lines of a blockquote start with ">", as in a plain mail.
    """
    _check_nesting(html)
    # A parser leaves the content of <noframes> as raw markup, yet it is all the text a frameset has.
    html = re.sub(r"(?i)<(/?)(?:frameset|noframes)\b", r"<\1div", html)
    text = TextBuilder()
    # A stack, since pages nest deeper than Python recurses. None marks the end of a block.
    pending: list[tuple[LexborNode | None, float, bool, bool]]
    pending = [(LexborHTMLParser(html).root, LOW, False, False)]
    while pending:
        node, weight, keeps_lines, text.is_quoting = pending.pop()
        if node is None:
            text.separate()
            continue
        tag = node.tag or ""
        if tag == "-text":
            (text.add_lines if keeps_lines else text.add)(node.text_content or "", weight)
        elif tag == "br":
            text.break_line()
        elif tag not in _INVISIBLE and node.is_element_node:
            attributes = node.attributes
            if tag == "img":
                text.add(f" {attributes.get('alt') or ''} ", max(weight, MEDIUM))
            elif tag == "meta" and (attributes.get("name") or "").lower() in ("keywords", "description"):
                text.separate()
                text.add(attributes.get("content") or "", HIGH)
                text.separate()
            elif tag in _BLOCKS:
                text.separate()
                pending.append((None, LOW, False, False))
            inherited = max(weight, _weight(tag, attributes)), keeps_lines or tag in _PREFORMATTED
            is_quote = text.is_quoting or (marks_quotes and tag == "blockquote")
            pending += [(child, *inherited, is_quote) for child in node.iter(include_text=True)][::-1]
    return text.finish()


def _check_nesting(html: str) -> None:
    """Parsing takes time in the square of the depth, and copies each unclosed style into every later block."""
    if html.count("<") < 2 * HTML_UNCLOSED_STYLES:
        return
    unclosed: dict[str, list[str]] = {}
    depth = 0
    for slash, name, attributes in re.findall(r"<(/?)([a-z][^\s<>/]*+)([^<>]*+)>", html.lower()):
        opened = unclosed.setdefault(name, [])
        if slash and opened:
            opened.pop()
            depth -= 1
        elif not (slash or name in _SELF_CLOSING or attributes.endswith("/")):
            opened.append(attributes)
            if (depth := depth + 1) > HTML_DEPTH:
                raise InputError(
                    f"its HTML is nested more than {HTML_DEPTH:,} levels deep, which is the limit"
                )
    if sum(len(set(unclosed.get(name, ()))) for name in _STYLES) > HTML_UNCLOSED_STYLES:
        raise InputError(
            f"its HTML leaves more than {HTML_UNCLOSED_STYLES} styles unclosed, which is the limit"
        )


def _weight(tag: str, attributes: dict[str, str | None]) -> float:
    if tag in _HEADINGS:
        return HIGH
    if tag in _EMPHASIS or (tag == "a" and "href" in attributes):
        return MEDIUM
    style = (attributes.get("style") or "").lower()
    if tag == "font" and (colour := attributes.get("color")):
        style += f";color:{colour.lower()}"
    # A colour on a whole block is the page's design, and stresses nothing.
    return (
        MEDIUM
        if style and (_STRESSED.search(style) or (tag not in _BLOCKS and _COLOURED.search(style)))
        else LOW
    )


def markdown_text(markdown: str) -> StyledText:
    from markdown_it import MarkdownIt

    # Front matter would otherwise be underlined into a heading.
    markdown = re.sub(r"\A---\n((?:.+\n)+?)---\n", r"\1\n", markdown)
    return html_text(MarkdownIt("commonmark", {"maxNesting": 100}).enable("table").render(markdown))
