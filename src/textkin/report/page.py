"""From a template and plain data to a page, in a file or in a notebook."""

import base64
import hashlib
import html
import os
from collections.abc import Iterable
from functools import cache
from importlib import metadata, resources
from typing import Any

import jinja2

from textkin.corpus.destination import PathLike, check_destination, replacing
from textkin.errors import InputError
from textkin.evaluate.scores import score_name
from textkin.report import charts


def check_page(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
    """The extension is required so that a slip such as `compare --report data.csv` destroys nothing."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"to_html takes the page's path first; got {type(path).__name__}")
    if not os.fspath(path).lower().endswith((".html", ".htm")):
        raise InputError(f"cannot write a report to {path}: its name must end in .html")
    check_destination(os.path.expanduser(path), inputs)


def write_page(page: str, path: PathLike) -> None:
    with replacing(os.path.expanduser(path)) as draft:
        draft.write_bytes(page.encode(errors="replace"))  # a file's name may hold bytes that are no text


def in_notebook(page: str) -> str:
    """A frame keeps the page's styles and script apart from the notebook's."""
    return (
        f'<iframe title="textkin report" sandbox="allow-scripts" srcdoc="{html.escape(page)}" '
        'style="width:100%;height:720px;border:0"></iframe>'
    )


def render(kind: str, **data: Any) -> str:
    """Every value is escaped, and the page's policy lets no script run but its own."""
    script = _asset("page.js") + (_asset("map.js") + _asset("reader.js") if data.get("map") else "")
    return (
        _templates()
        .get_template(f"{kind}.html")
        .render(
            kind=kind,
            style=_asset("page.css") + (_asset("cluster.css") if kind == "cluster" else ""),
            script=script,
            script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            version=metadata.version("textkin"),
            **data,
        )
    )


def _asset(name: str) -> str:
    return (resources.files("textkin.report") / "templates" / name).read_text("utf-8")


def _counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def _score_name(column: str) -> str:
    name = score_name(column)
    return name[0].upper() + name[1:]


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    templates.globals.update(Axis=charts.Axis, PALETTE=charts.PALETTE, zip=zip)
    templates.filters.update(
        counted=_counted,
        numeric="#{}".format,
        score_name=_score_name,
        duration=charts.duration,
        thousands="{:,.0f}".format,
        score="{:.3f}".format,
        percent="{:.1%}".format,
    )
    return templates
