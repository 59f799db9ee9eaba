"""The values that pass between fewrank's parts."""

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

    @property
    def content(self) -> str:
        """What models and keyword search read."""
        return f"{self.heading}\n{self.text}" if self.heading else self.text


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
class Result:
    """A document found. `text` is its best passage, and a higher `score` is better."""

    id: str
    score: float
    text: str
    theme: str | None
    metadata: dict[str, str]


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


def plain_text(text: str) -> str:
    """What copies of a text have in common: its words, without case, punctuation or spacing."""
    return " ".join(regex.findall(r"\w+", unicodedata.normalize("NFKC", text).casefold())) or text


_WORD_OR_SIGN = regex.compile(
    r"\w+|[\p{Sm}\p{Sc}\p{So}%#]|(?<=\d)[.,/:\-](?=\d)|(?<!\S)[.\-](?=\w)|(?<=\w)-(?!\S)"
)


def query_key(text: str) -> str:
    """What makes two queries one. It keeps the signs that tell C++ from C#, or 1.5 from 1/5."""
    return " ".join(_WORD_OR_SIGN.findall(unicodedata.normalize("NFKC", text).casefold())) or text
