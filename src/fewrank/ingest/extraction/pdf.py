"""Reads a PDF with PDFium."""

import re
from contextlib import closing
from pathlib import Path

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from fewrank.ingest.extraction.extracted import (
    MAX_CHARACTERS,
    MAX_PAGES,
    Extracted,
    UnreadableError,
    check_limit,
)
from fewrank.ingest.extraction.hyphens import rejoined
from fewrank.ingest.extraction.running_lines import Line, without_running_lines

_LOCKED = (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
# PDFium joins a line that ends in a hyphen to the next, and leaves one of these in its place.
_LINE_END_HYPHEN = re.compile("[\x02\ufffe]")
_DATE = re.compile(r"(?:D:)?(\d{4})-?(\d\d)?-?(\d\d)?")
_ITEM = re.compile(r"\(?(\d+(\.\d+)*\.|\d+(\.\d+)+|\w{1,4}\))\s+\w|[•▪◦]")
# A page that is mostly a picture, with no more text than a stamp has, is a scan.
_SCAN_SHARE, _STAMP_CHARACTERS = 0.5, 40
_FULL_LINE, _LEAST_FULL_LINE = 0.7, 30


def read_pdf(path: Path) -> Extracted:
    try:
        document = pdfium.PdfDocument(path)
    except pdfium.PdfiumError as error:
        if error.err_code in _LOCKED:
            raise UnreadableError("it is encrypted; save it without its password") from error
        raise UnreadableError("it is damaged, or is no PDF") from error
    with closing(document):
        check_limit(len(document), MAX_PAGES, "pages")
        pages, pictured, size = list[list[Line]](), list[float](), 0
        for page in document:
            with closing(page):
                pages.append(_lines(page))
                pictured.append(_picture_share(page))
            size += sum(len(line.text) for line in pages[-1])
            check_limit(size, MAX_CHARACTERS, "characters")
        title, created = map(document.get_metadata_value, ("Title", "CreationDate"))
    bodies = without_running_lines(pages)
    sizes = [sum(map(len, body)) for body in bodies]
    scans = [
        (share > 0 and not size) or (share > _SCAN_SHARE and size < _STAMP_CHARACTERS)
        for share, size in zip(pictured, sizes, strict=True)
    ]
    if (scanned := sum(scans)) and all(
        scan or not size for scan, size in zip(scans, sizes, strict=True)
    ):
        raise UnreadableError("it is scanned, and has no text; run OCR on it")
    if not any(bodies):
        bodies = [[line.text for line in page] for page in pages]
    text = "".join(_paragraphs(body) + "\f" for body in bodies)
    date = _DATE.match(created)
    return Extracted(
        rejoined(_LINE_END_HYPHEN.sub("-\n", text)),
        title,
        "-".join(filter(None, date.groups())) if date else "",
        [f"{scanned} of its {len(pages)} pages are pictures with no text"] * bool(scanned),
    )


def _lines(page: pdfium.PdfPage) -> list[Line]:
    with closing(page.get_textpage()) as characters:
        text, (_, bottom, _, top) = characters.get_text_range(), page.get_bbox()
        lines = []
        for line in re.finditer(r"\S[^\r\n\f]*", text):
            at = raw.FPDFText_GetCharIndexFromTextIndex(characters, line.start())
            height = characters.get_charbox(at, loose=True)[1] if at >= 0 else (bottom + top) / 2
            lines.append(Line(line[0].strip(), (height - bottom) / ((top - bottom) or 1)))
    return lines


def _picture_share(page: pdfium.PdfPage) -> float:
    boxes = (each.get_bounds() for each in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return float(area / (page.get_width() * page.get_height() or 1))


def _paragraphs(lines: list[str]) -> str:
    """A line that fills the page's width runs on into the next, unless that begins an item."""
    lengths = sorted(map(len, lines))
    full = max(_LEAST_FULL_LINE, _FULL_LINE * lengths[len(lengths) * 3 // 4]) if lines else 0
    pieces = []
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        runs_on = len(line) >= full and not line.endswith(("-", "\u2010", "\xad"))
        pieces += [line, " " if runs_on and not _ITEM.match(following) else "\n"]
    return "".join(pieces).strip()
