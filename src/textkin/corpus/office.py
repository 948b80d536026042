"""The text of PDF and Word files."""

import ctypes
import io
import logging
import threading
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from textkin.corpus.limits import check_document
from textkin.corpus.raw import parsing, unix_lines
from textkin.corpus.styled import HIGH, LOW, MEDIUM, StyledText, TextBuilder
from textkin.errors import InputError

log = logging.getLogger("textkin")

_PDFIUM = threading.Lock()  # PDFium is not thread-safe.
_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_REPEATED = {"{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback", f"{_W}moveFrom"}
_CHARACTERS = {f"{_W}tab": " ", f"{_W}br": "\n", f"{_W}cr": "\n", f"{_W}noBreakHyphen": "-"}


def pdf_text(data: bytes, name: str) -> str:
    import pypdfium2

    pages, scanned, n_characters = [], 0, 0
    with _PDFIUM, parsing("PDF"), closing(pypdfium2.PdfDocument(data)) as pdf:
        pdf.init_forms()
        for page in pdf:
            with closing(page):
                text = page.get_textpage().get_text_range(errors="replace")
                text = "\n".join([text, *filter(None, _filled_in(page))]).strip()
                check_document(n_characters := n_characters + len(text))
                if text:
                    pages.append(text)
                else:
                    scanned += any(True for _ in page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]))
    if not pages:
        raise InputError("it is a PDF with no text, probably scanned; run OCR on it first")
    if scanned:
        log.warning("%r has %d scanned page(s) with no text; run OCR to include them.", name, scanned)
    # PDFium marks the hyphen of a word that was broken across lines.
    return unix_lines("\n\n".join(pages)).replace("\ufffe", "").replace("\x02", "")


def _filled_in(page: Any) -> Iterator[str]:
    """What was typed into a form's fields or onto the page, and the names of ticked boxes."""
    from pypdfium2 import raw

    def string(getter: Any, *arguments: Any) -> str:
        buffer = (ctypes.c_ushort * (getter(*arguments, None, 0) // 2))()
        getter(*arguments, buffer, ctypes.sizeof(buffer))
        return bytes(buffer).decode("utf-16-le", "replace").rstrip("\0")

    form = page.pdf.formenv
    for number in range(raw.FPDFPage_GetAnnotCount(page)):
        note = raw.FPDFPage_GetAnnot(page, number)
        kind = raw.FPDFAnnot_GetSubtype(note)
        if kind == raw.FPDF_ANNOT_FREETEXT:
            yield string(raw.FPDFAnnot_GetStringValue, note, b"Contents")
        elif kind == raw.FPDF_ANNOT_WIDGET and form:
            value = string(raw.FPDFAnnot_GetFormFieldValue, form, note)
            boxes = raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON
            if raw.FPDFAnnot_GetFormFieldType(form, note) not in boxes:
                yield value
            elif raw.FPDFAnnot_IsChecked(form, note):
                yield f"{string(raw.FPDFAnnot_GetFormFieldName, form, note)}: {value}"
        raw.FPDFPage_CloseAnnot(note)


def word_text(data: bytes) -> StyledText:
    """Paragraphs, tables, text boxes and notes, as they read with tracked changes accepted."""
    import docx
    from docx.oxml import parse_xml

    text = TextBuilder()
    with parsing("Word file"):
        document = docx.Document(io.BytesIO(data))
        # Style ids are translated, but built-in names are always English.
        headings = {
            style.style_id
            for style in document.styles
            if (style.name or "").lower().startswith(("heading", "title", "subtitle"))
        }
        _add_element(text, document.element.body, headings, LOW)
        for relation in document.part.rels.values():
            if relation.reltype.endswith(("/footnotes", "/endnotes")):
                _add_element(text, parse_xml(relation.target_part.blob), headings, LOW)
    return text.finish()


def _add_element(text: TextBuilder, element: Any, headings: set[str], weight: float) -> None:
    # python-docx's own `paragraphs` leaves out tables, text boxes, content controls and insertions.
    for child in element:
        if child.tag == f"{_W}t":
            text.add(child.text or "", weight)
        elif child.tag in _CHARACTERS:
            text.add_lines(_CHARACTERS[child.tag], weight)
        elif child.tag == f"{_W}p":
            style = child.find(f"{_W}pPr/{_W}pStyle")
            text.separate()
            _add_element(
                text,
                child,
                headings,
                HIGH if style is not None and style.get(f"{_W}val") in headings else LOW,
            )
            text.separate()
        elif child.tag not in _REPEATED:
            _add_element(text, child, headings, max(weight, MEDIUM) if _is_stressed(child) else weight)


def _is_stressed(element: Any) -> bool:
    if element.tag != f"{_W}r":
        return bool(element.tag == f"{_W}hyperlink")
    marks = (element.find(f"{_W}rPr/{_W}{mark}") for mark in "bi")
    return any(mark is not None and mark.get(f"{_W}val") not in ("0", "false", "off") for mark in marks)
