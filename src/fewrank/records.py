"""The values that pass between fewrank's parts."""

import html
import unicodedata
from dataclasses import dataclass, field, fields
from typing import Literal, TypeAlias

import numpy as np
import regex
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float32]
Rows: TypeAlias = NDArray[np.int64]
Split: TypeAlias = Literal["train", "valid", "test"]
Run: TypeAlias = dict[str, list[str]]
"""Document ids for each query id, best first."""

MAX_GRADE = 100
COLLECTED = "collected:"
"""Begins the id of a query that was graded on the page and is in no file."""
PAGE_END = "\f"
"""Ends each page in the text of a document that has pages."""


@dataclass(frozen=True, slots=True)
class Document:
    """A document. `theme` is the one its owners gave it; `metadata` includes any title and date."""

    id: str
    text: str
    metadata: dict[str, str] = field(default_factory=dict)
    theme: str | None = None


@dataclass(frozen=True, slots=True)
class Passage:
    """An indexed piece of a document: a slice of its text, and the heading to read it under."""

    text: str
    heading: str = ""
    page: int | None = None

    @property
    def content(self) -> str:
        """What models and keyword search read."""
        return without_markup(f"{self.heading}\n{self.text}" if self.heading else self.text)


@dataclass(frozen=True, slots=True)
class Label:
    """A text with one of its themes. `by_date` marks a test label that nobody chose as one."""

    text: str
    theme: str
    split: Split = "train"
    parent: str | None = None
    metadata: dict[str, str] = field(default_factory=dict)
    by_date: bool = False


@dataclass(frozen=True, slots=True)
class Query:
    """A judged query. `grades` is keyed by document id; near-copies share a `group`."""

    id: str
    text: str
    grades: dict[str, float]
    split: Split = "train"
    group: str = ""

    def relevant(self, relevant_grade: float) -> set[str]:
        return {document for document, grade in self.grades.items() if grade >= relevant_grade}

    def answers(self) -> set[str]:
        """The documents that are worth anything, even if too little to count as relevant."""
        return {document for document, grade in self.grades.items() if grade > 0}


@dataclass(frozen=True, slots=True)
class GradedQuery:
    """All grades of one query, whatever its split. `sketches` identify the passages that were
    graded, for the documents where that is known."""

    text: str
    grades: dict[str, float]
    sketches: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Synonym:
    """Two ways to say one thing. A query with either also finds the other."""

    term: str
    synonym: str


@dataclass(frozen=True, slots=True)
class Excerpt:
    """A passage as a result shows it."""

    text: str
    page: int | None


@dataclass(frozen=True, slots=True)
class Result:
    """A document found. `text` is its best passage, and a higher `score` is better.

    A `weak` one is probably not relevant. `copies` are the other documents with the same text.
    `corrections` maps each misspelt word of the query to the word that was searched for.
    """

    id: str
    score: float
    text: str
    theme: str | None
    metadata: dict[str, str]
    page: int | None = None
    weak: bool = False
    copies: list[str] = field(default_factory=list)
    passages: list[Excerpt] = field(default_factory=list)
    corrections: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Prediction:
    """`parent_label` needs labels that have one. `labels` lists every theme that applies, and
    is None unless a text can have several."""

    label: str
    probability: float
    uncertain: bool
    parent_label: str | None = None
    labels: list[str] | None = None

    def as_json(self) -> dict[str, object]:
        values = ((each.name, getattr(self, each.name)) for each in fields(self))
        return {name: value for name, value in values if value is not None}


# By name, since <omitted> and <jo@example.org> are text.
_TAG = regex.compile(
    r"</?(?:a|b|blockquote|body|br|center|code|div|em|font|h[1-6]|head|hr|html|i|img|li|o:p|ol|p"
    r"|pre|small|span|strong|sub|sup|table|tbody|td|tfoot|th|thead|tr|u|ul)"
    r"(?:\s+[\w:\-]+=[^<>]{0,1000})?\s?/?>",
    regex.IGNORECASE,
)
_ENTITY = regex.compile(r"&#?\w{2,10};")
_SOFT_HYPHEN = regex.compile(r"\xad\s*")


def without_markup(text: str) -> str:
    """As a browser would show it: with no HTML tags or soft hyphens, and with entities read."""
    if "<" in text:
        text = _TAG.sub(" ", text)
    if "&" in text:
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    return _SOFT_HYPHEN.sub("", text) if "\xad" in text else text


def plain_text(text: str) -> str:
    """What copies of a text have in common: its words, without case, punctuation or spacing."""
    return " ".join(regex.findall(r"\w+", unicodedata.normalize("NFKC", text).casefold())) or text


_WORD_OR_SIGN = regex.compile(
    r"\w+|[\p{Sm}\p{Sc}\p{So}%#]|(?<=\d)[.,/:\-](?=\d)|(?<!\S)[.\-](?=\w)|(?<=\w)-(?!\S)"
)


def query_key(text: str) -> str:
    """What makes two queries one. It keeps the signs that tell C++ from C#, or 1.5 from 1/5."""
    return " ".join(_WORD_OR_SIGN.findall(unicodedata.normalize("NFKC", text).casefold())) or text
