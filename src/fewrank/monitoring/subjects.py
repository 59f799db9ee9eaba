"""Groups the queries that need attention by what they need, and by their subject."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import regex
from scipy.cluster.hierarchy import fcluster, linkage

from fewrank.models.whitening import unit
from fewrank.monitoring.drift import FEWEST_ROWS
from fewrank.monitoring.signals import DescribedTexts, with_likeness
from fewrank.records import Floats
from fewrank.search.analysis import Analyzer

Need: TypeAlias = Literal["documents", "grades", "filters", "a look"]

_UNLIKE_SHARE = 0.05
# The mean cosine distance within a subject, about the centre of all the queries.
_WIDEST = 0.8
_NAMING_WORDS = 3


@dataclass(frozen=True)
class Subject:
    """`name` is empty for the queries that are like no other. The most asked come first."""

    need: Need
    name: str
    queries: list[str]
    times: int


def traffic_needs(usual: DescribedTexts, recent: DescribedTexts) -> dict[str, Need]:
    """What each recent query that stands out needs. Those with no good result come first."""
    signals, unlike = recent.signals, np.zeros(len(recent.texts), bool)
    if len(usual.texts) >= FEWEST_ROWS and recent.texts:
        before, now = (x["query_likeness"] for x in with_likeness("query_likeness", usual, recent))
        unlike = (now < before.quantile(_UNLIKE_SHARE)).to_numpy()
    marks: dict[Need, Sequence[bool]] = {
        "documents": (signals["weak_results"] == 1).tolist(),
        "filters": (signals["no_results"] == 1).tolist(),
        "a look": unlike.tolist(),
    }
    needs: dict[str, Need] = {}
    for need, marked in marks.items():
        for row in np.flatnonzero(marked):
            needs.setdefault(recent.texts[row], need)
    return needs


def subjects(
    needs: Mapping[str, Need],
    vectors: Floats,
    centre: Floats,
    times: Mapping[str, int],
    analyzer: Analyzer,
) -> list[Subject]:
    """`vectors` follow `needs`. The largest subjects come first."""
    found, texts = [], list(needs)
    for need in dict.fromkeys(needs.values()):
        rows = [row for row, text in enumerate(texts) if needs[text] == need]
        groups = _groups(unit(vectors[rows] - centre))
        for group in dict.fromkeys(groups):
            own = [texts[row] for row, other in zip(rows, groups, strict=True) if other == group]
            own.sort(key=lambda text: -times.get(text, 1))
            name = _name(own, analyzer) if group else ""
            found.append(Subject(need, name, own, sum(times.get(text, 1) for text in own)))
    return sorted(found, key=lambda subject: (not subject.name, -len(subject.queries)))


def _groups(vectors: Floats) -> list[int]:
    """A number for each row, which is 0 for one that stands alone."""
    if len(vectors) < 2:
        return [0] * len(vectors)
    distances = (1 - vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].clip(min=0)
    groups = fcluster(linkage(distances, "average"), _WIDEST, "distance")
    return list(np.where(np.bincount(groups)[groups] > 1, groups, 0).tolist())


def _name(texts: Sequence[str], analyzer: Analyzer) -> str:
    """The words that most of them share, and of those the longest."""
    words = (dict.fromkeys(regex.findall(r"\p{L}{3,30}", text.casefold())) for text in texts)
    counts = Counter(word for each in words for word in each if analyzer.terms(word))
    best = sorted(counts, key=lambda word: (-counts[word], -len(word)))[:_NAMING_WORDS]
    return ", ".join(best) or texts[0][:40]
