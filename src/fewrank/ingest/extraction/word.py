"""Reads a Word file with python-docx, as it reads with its tracked changes accepted."""

import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import nsmap, qn

from fewrank.ingest.extraction.extracted import (
    MAX_UNPACKED_BYTES,
    Extracted,
    UnreadableError,
    check_limit,
)
from fewrank.ingest.extraction.word_numbering import Numbering, value_at

_COMPOUND_FILE = bytes.fromhex("d0cf11e0a1b11ae1")
# A file saved as Strict Open XML has its own namespaces, which python-docx does not know.
_STRICT, _USUAL = (
    re.compile(rb"purl\.oclc\.org/ooxml/(\w+)/"),
    rb"schemas.openxmlformats.org/\1/2006/",
)
# A text box is saved twice, the second time as a fallback for older programs.
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_GONE = (qn("w:del"), qn("w:moveFrom"), _FALLBACK)
_PARAGRAPH, _ROW, _TEXT = qn("w:p"), qn("w:tr"), qn("w:t")
_NO_WORDS = (*_GONE, _PARAGRAPH, qn("w:pPr"), qn("w:rPr"))
_SIGNS = {qn("w:tab"): " ", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}


def read_word(path: Path) -> Extracted:
    document = docx.Document(_checked_package(path))
    parts = {
        relation.reltype.rpartition("/")[2]: relation.target_part
        for relation in document.part.rels.values()
        if not relation.is_external
    }
    own = {
        name: parse_xml(parts[name].blob)
        for name in ("numbering", "styles", "footnotes", "endnotes")
        if name in parts
    }
    numbering, body = Numbering(own.get("numbering"), own.get("styles")), document.element.body
    stories = [body, *(own[name] for name in ("footnotes", "endnotes") if name in own)]
    text = "\n".join(line for story in stories for line in _lines(story, numbering))
    # Without this part python-docx makes one up, dated today.
    if not any(x.reltype.endswith("core-properties") for x in document.part.package.rels.values()):
        return Extracted(text, _opening_heading(document))
    properties = document.core_properties
    date = properties.created.date().isoformat() if properties.created else ""
    return Extracted(text, properties.title or _opening_heading(document), date)


def _checked_package(path: Path) -> str | io.BytesIO:
    with path.open("rb") as stream:
        if stream.read(len(_COMPOUND_FILE)) == _COMPOUND_FILE:
            raise UnreadableError(
                "it is encrypted, or is an old .doc; save it as .docx without a password"
            )
    with zipfile.ZipFile(path) as package:
        # Reading a member stops at the size that it declares.
        size = sum(member.file_size for member in package.infolist())
        check_limit(size, MAX_UNPACKED_BYTES, "bytes unpacked")
        if not _STRICT.search(package.read("_rels/.rels")):
            return str(path)
        with zipfile.ZipFile(usual := io.BytesIO(), "w") as copy:
            for name in package.namelist():
                copy.writestr(name, _STRICT.sub(_USUAL, package.read(name)))
    return usual


def _opening_heading(document: Any) -> str:
    first = next((x for x in document.element.body.iter(_PARAGRAPH) if _words(x).strip()), None)
    style = "" if first is None else value_at(first, "w:pPr/w:pStyle") or ""
    return _words(first) if style in ("Title", "Heading1") else ""


def _lines(element: Any, numbering: Numbering) -> Iterator[str]:
    """One for each paragraph, and for each row of a table."""
    for child in element:
        if child.tag == _ROW:
            cells = (" ".join(_lines([x], numbering)) for x in child)
            lines = [" | ".join(filter(None, cells))]
        elif child.tag == _PARAGRAPH:
            deleted = child.find("w:pPr/w:rPr/w:del", nsmap) is not None
            number, words = "" if deleted else numbering.next_number(child), _words(child).strip()
            # Its children hold any text boxes.
            lines = [f"{number} {words}".strip(), *_lines(child, numbering)]
        else:
            lines = [] if child.tag in _GONE else list(_lines(child, numbering))
        yield from filter(None, lines)


def _words(element: Any) -> str:
    pieces = []
    for child in element:
        if child.tag == _TEXT:
            pieces.append(child.text or "")
        elif child.tag not in _NO_WORDS:
            pieces.append(_SIGNS.get(child.tag) or _words(child))
    return "".join(pieces)
