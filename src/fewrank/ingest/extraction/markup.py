"""Reads HTML with lxml, Markdown by way of HTML, and plain text."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import lxml.html
from lxml import etree
from markdown_it import MarkdownIt
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from fewrank.ingest.extraction.extracted import (
    MAX_CHARACTERS,
    Extracted,
    UnreadableError,
    check_limit,
)
from fewrank.ingest.extraction.hyphens import rejoined
from fewrank.ingest.text import encoding_of, read_lines

_UNSHOWN = """
    //title | //script | //style | //noscript | //template | //svg | //iframe | //select | //nav
    | //*[@hidden or @role='navigation' or @role='search' or @role='contentinfo']
    | //*[contains(translate(@style, ' ', ''), 'display:none')]
    | //footer[not(ancestor::article or ancestor::main or ancestor::blockquote)]
"""
_MAYBE_NAVIGATION = re.compile(r"nav|menu|breadcrumb|sidebar|header|footer|aside|banner|toc")
_BLOCKS = {
    "address", "article", "aside", "blockquote", "br", "caption", "dd", "details", "div", "dt",
    "figcaption", "footer", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hr", "li", "main", "ol",
    "p", "pre", "section", "summary", "table", "tr", "ul",
}  # fmt: skip
_DATE_NAMES = (
    "date", "dc.date", "dcterms.date", "dcterms.issued", "dcterms.created", "dc.date.issued",
    "article:published_time", "datepublished", "citation_publication_date", "created",
)  # fmt: skip
# One after a hyphen stays for now, since it may split a word.
_SOURCE_LINE_END = re.compile(r"(?<!\w-)\n")
_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?\n)(?:---|\.\.\.)[ \t]*(?:\n|$)", re.DOTALL)


def read_text(path: Path) -> Extracted:
    decoded = _decoded(path)
    check_limit(len(decoded.text), MAX_CHARACTERS, "characters")
    return replace(decoded, text=rejoined(decoded.text))


def read_html(path: Path) -> Extracted:
    decoded = _decoded(path)
    return replace(_from_html(decoded.text), notes=decoded.notes)


def read_markdown(path: Path) -> Extracted:
    decoded = _decoded(path)
    text, facts = decoded.text, dict[str, Any]()
    if front := _FRONT_MATTER.match(text):
        with suppress(YAMLError):
            if isinstance(listed := YAML(typ="base").load(front[1]), dict):
                text, facts = text[front.end() :], listed
    check_limit(len(text), MAX_CHARACTERS, "characters")
    found = _from_html(MarkdownIt().enable("table").render(text))
    title, date = (x if isinstance(x := facts.get(name), str) else "" for name in ("title", "date"))
    return Extracted(found.text, title or found.title, date, decoded.notes)


def _decoded(path: Path) -> Extracted:
    encoding = encoding_of(path)
    text = "".join(read_lines(path, encoding=encoding)).rstrip("\0")
    if "\0" in text:
        raise UnreadableError("it is damaged, or is not text")
    guessed = not encoding.startswith("utf")
    return Extracted(text, notes=[f"not UTF-8, so it was read as {encoding}"] * guessed)


def _from_html(html: str) -> Extracted:
    # Given as bytes, since lxml refuses text that declares an encoding.
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    root = etree.fromstring(html.encode(), parser) if html.strip() else None
    # The parser gives what it had read by then, as if that were all.
    if parser.error_log.filter_from_fatals():
        raise UnreadableError("it is damaged, or too large or too deeply nested")
    if root is None:
        return Extracted()
    title, date = root.findtext("head/title"), _date(root)
    for element in [*root.xpath(_UNSHOWN), *filter(_is_navigation, root.iter(etree.Element))]:
        if element.tag not in ("html", "body"):
            element.drop_tree()
    heading = "".join(root.xpath("(//h1)[1]//text()"))
    return Extracted(rejoined(_shown_text(root)), (title or "").strip() or heading, date)


def _date(root: Any) -> str:
    named = {
        (x.get("name") or x.get("property") or x.get("itemprop") or "").lower(): x.get("content")
        for x in root.iter("meta")
    }
    dates = [*map(named.get, _DATE_NAMES), *root.xpath("//time/@datetime")]
    return str(next(filter(None, dates), ""))


def _is_navigation(element: Any) -> bool:
    """Named like a menu, and mostly links."""
    names = " ".join([element.tag, *(element.get(x, "") for x in ("id", "class", "role"))])
    if element.tag == "a" or not _MAYBE_NAVIGATION.search(names.lower()):
        return False
    linked = sum(len("".join(x.text_content().split())) for x in element.iterfind(".//a[@href]"))
    return 2 * linked > len("".join(element.text_content().split()))


def _shown_text(root: Any) -> str:
    """A line for each block, and for each row of a table."""
    for listing in root.iter("ol"):
        _number_items(listing)
    pieces, preformatted = [], 0
    for event, element in etree.iterwalk(root, ("start", "end")):
        starts = event == "start"
        preformatted += (element.tag == "pre") * (1 if starts else -1)
        if element.tag in _BLOCKS:
            pieces.append("\n")
        elif starts and element.tag in ("td", "th") and element.getprevious() is not None:
            pieces.append(" | ")
        text = (element.text if starts else element.tail) or ""
        pieces.append(text if preformatted else _SOURCE_LINE_END.sub(" ", text))
    lines = (" ".join(line.split()) for line in "".join(pieces).split("\n"))
    # A paragraph inside a cell or an item does not begin another line.
    text = re.sub(r"\n?(?<!\S)\|\s(?=\S)", " | ", "\n".join(filter(None, lines)))
    return re.sub(r"(?m)^(\d+\.)\n", r"\1 ", text.replace("  |", " |"))


def _number_items(listing: Any) -> None:
    """Judgments are cited by these numbers, which a browser adds."""
    if listing.get("type", "1") != "1":
        return
    number = 0
    for item in listing.iterfind("li"):
        given = item.get("value") or (None if number else listing.get("start")) or ""
        number = int(given) if given.isdecimal() else number + 1
        item.text = f"{number}. {item.text or ''}"
