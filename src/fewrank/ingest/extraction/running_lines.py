"""Drops the headers, footers and page numbers that run through a document's pages."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

_MARGIN, _MOST_LINES = 0.15, 4
_PAGE_NUMBER = re.compile(r"\W*(page\s*)?(?P<number>\d{1,4}|[ivx]{1,5})(\s*(of|/)\s*\d+)?\W*", re.I)
# A longer number is a reference, as on an invoice or a Bates stamp, and is searched for.
_MAY_COUNT_PAGES = re.compile(r"(?<!\d)[1-9]\d{0,2}(?!\d)")
# A longer line that differs from page to page is text, whatever its numbers do.
_MOST_WORDS = 16
_SHORT_DOCUMENT = 4


@dataclass(frozen=True)
class Line:
    """`height` runs from 0 at the foot of the page to 1 at its head."""

    text: str
    height: float


def without_running_lines(pages: Sequence[Sequence[Line]]) -> list[list[str]]:
    """A running line is in a margin, with no text beyond it, and recurs there on other pages."""
    margins = [_margins(page) for page in pages]
    seen = Counter(
        form
        for number, (head, foot) in enumerate(margins, 1)
        for form in {form for line in head + foot for form in _forms(line, number)}
    )
    least, bodies = 2 if len(pages) <= _SHORT_DOCUMENT else 3, []
    for number, (page, both) in enumerate(zip(pages, margins, strict=True), 1):
        running = set[Line]()
        for margin in both:
            for line in margin:
                recurs = any(seen[form] >= least for form in _forms(line, number))
                if not recurs and not _is_page_number(line.text, number):
                    break
                running.add(line)
        bodies.append([line.text for line in page if line not in running])
    return bodies


def _margins(page: Sequence[Line]) -> tuple[list[Line], list[Line]]:
    """The lines at the head and at the foot, each from the edge inwards."""
    upwards = sorted(page, key=lambda line: line.height)
    head = [line for line in upwards[::-1][:_MOST_LINES] if line.height > 1 - _MARGIN]
    return head, [line for line in upwards[:_MOST_LINES] if line.height < _MARGIN]


def _forms(line: Line, page: int) -> Iterator[Hashable]:
    """Its place and its text: as it is, and with each number counted from the page's own."""
    text, place = " ".join(line.text.split()), round(line.height * 100)
    yield place, text
    if text.count(" ") < _MOST_WORDS:
        for number in _MAY_COUNT_PAGES.finditer(text):
            yield place, text[: number.start()], int(number[0]) - page, text[number.end() :]


def _is_page_number(text: str, page: int) -> bool:
    found = _PAGE_NUMBER.fullmatch(text)
    return found is not None and (found["number"] == str(page) or found["number"].islower())
