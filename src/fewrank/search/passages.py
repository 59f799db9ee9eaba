"""Splits documents into passages that an encoder reads whole."""

import re
from bisect import bisect_left
from collections.abc import Sequence

from fewrank.models.tokenizer import ModelTokenizer
from fewrank.records import PAGE_END, Document, Passage

_SENTENCE_START = re.compile(r"[.!?;:]\s+|\n\s*|[。！？；]")  # noqa: RUF001
_WORD_START = re.compile(r"\s+")
# A slice can take a few more tokens alone than it did inside its document.
_SLACK = 4


def split_passages(documents: Sequence[Document], tokenizer: ModelTokenizer) -> list[list[Passage]]:
    """The passages of each document, in order. Together they cover the whole text.

    They overlap, but none runs from one page to the next.
    """
    room = tokenizer.room("document") - _SLACK
    titles = [document.metadata.get("title", "") for document in documents]
    encoded_titles = tokenizer.bare(titles)
    paged = [_pages(document.text) for document in documents]
    encoded_pages = iter(tokenizer.bare([text for pages in paged for text in pages.values()]))
    passages = []
    for pages, title, title_tokens in zip(paged, titles, encoded_titles, strict=True):
        # A long title must not crowd out the text.
        heading_size = min(len(title_tokens), room // 3)
        heading = title[: title_tokens.offsets[heading_size - 1][1]] if heading_size else ""
        own = list[Passage]()
        for page, whole in pages.items():
            starts = [start for start, _ in next(encoded_pages).offsets]
            own += [
                Passage(text, "" if text.startswith(heading) else heading, page)
                for text in _slices(whole, starts, room - heading_size)
            ]
        passages.append(own)
    return passages


def _pages(text: str) -> dict[int | None, str]:
    """The text of each page that has any, by its number."""
    if PAGE_END not in text or not text.strip():
        return {None: text}
    return {n: page.strip() for n, page in enumerate(text.split(PAGE_END), 1) if page.strip()}


def _slices(text: str, starts: list[int], size: int) -> list[str]:
    """Cut `text`, whose tokens begin at `starts`, into overlapping slices of `size` tokens."""
    if len(starts) <= size:
        return [text]
    sentences, words = (
        [bisect_left(starts, match.end() - 1) for match in pattern.finditer(text)]
        for pattern in (_SENTENCE_START, _WORD_START)
    )

    def boundary(earliest: int, latest: int) -> int:
        """The last sentence start in this range of tokens, else word start, else `latest`."""
        for boundaries in (sentences, words):
            index = bisect_left(boundaries, latest + 1) - 1
            if index >= 0 and boundaries[index] >= earliest:
                return boundaries[index]
        return latest

    slices, first, offset = [], 0, 0
    while len(starts) - first > size:
        end = boundary(first + size * 3 // 4, first + size)
        slices.append(text[offset : starts[end]].strip())
        first = max(first + 1, boundary(end - size // 4, end - size // 16))
        offset = starts[first]
    return [*slices, text[offset:].strip()]
