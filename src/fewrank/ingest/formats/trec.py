"""Reads the qrels and the topics of TREC."""

import re
from collections.abc import Iterator

from fewrank.ingest.formats.rows import Fault, Row, Source

_TOPIC = re.compile(r"<top>.*?(?=<top>|\Z)", re.DOTALL | re.IGNORECASE)
_FIELD = re.compile(r"<(num|title)>\s*(?:number:|topic:)?([^<]*)", re.IGNORECASE)


def is_qrels(source: Source) -> bool:
    fields = _first_line(source).split()
    return len(fields) == 4 and re.fullmatch(r"-?\d+(\.\d+)?", fields[3]) is not None


def is_topics(source: Source) -> bool:
    return _first_line(source).strip().casefold().startswith("<top>")


def read_qrels(source: Source) -> Iterator[Row]:
    for number, line in enumerate(source.lines(), 1):
        match line.split():
            case [query, _, document, grade]:
                yield number, {"query_id": query, "document_id": document, "grade": grade}
            case [_, *_]:
                yield number, Fault("not the four fields of TREC qrels")


def read_topics(source: Source) -> Iterator[Row]:
    """A topic's title is the query. Qrels write its number without leading zeros."""
    text, line, start = "".join(source.lines()), 1, 0
    for topic in _TOPIC.finditer(text):
        line, start = line + text.count("\n", start, topic.start()), topic.start()
        fields = {name.lower(): " ".join(x.split()) for name, x in _FIELD.findall(topic[0])}
        key = re.sub(r"^0+(?=\d+$)", "", fields.get("num", ""))
        yield line, {"id": key, "text": fields.get("title", "")}


def _first_line(source: Source) -> str:
    return next((line for line in source.lines() if line.strip()), "")[:1000]
