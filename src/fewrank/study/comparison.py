"""Scores one encoder's vectors under each pooling and whitening."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fewrank.records import Document, Floats, Query
from fewrank.study import probes
from fewrank.study.embedding import Embedder
from fewrank.training.themes.labelled import Labelled

MEASURES = {
    "accuracy": "Probe accuracy",
    "correlation": "Similarity correlation",
    "ndcg_at_10": "nDCG@10",
    "isoscore": "IsoScore",
}
_PLOTTED = 1000


@dataclass(frozen=True)
class StudyData:
    """Any of these can be empty. `pairs` are two texts, and how alike people found them."""

    labelled: Labelled | None
    pairs: list[tuple[str, str, float]]
    queries: list[Query]
    documents: list[Document]


@dataclass(frozen=True)
class Outcome:
    """`points` are some texts on the first two principal axes, with their `classes`. `cosines` are
    those of the rated pairs, or without any of arbitrary ones."""

    encoder: str
    pooling: str
    whitening: str
    figures: dict[str, float]
    points: Floats
    classes: list[int]
    cosines: Floats


def outcomes(
    embed: Embedder, data: StudyData, whitenings: Sequence[str], folds: int
) -> Iterator[Outcome]:
    labelled, pairs, queries = data.labelled, data.pairs, data.queries
    groups = [
        labelled.texts if labelled else [],
        [pair[0] for pair in pairs],
        [pair[1] for pair in pairs],
        [query.text for query in queries],
        [document.text for document in data.documents],
    ]
    ids, ratings = [each.id for each in data.documents], [pair[2] for pair in pairs]
    for pooling, vectors in embed([text for group in groups for text in group]).items():
        texts, left, right, asked, found = np.split(vectors, np.cumsum([*map(len, groups)])[:-1])
        own = next(each for each in (texts, found, left) if len(each))
        shown = np.random.default_rng(0).permutation(len(own))[:_PLOTTED]
        classes = labelled.targets.argmax(axis=1)[shown].tolist() if labelled else [0] * len(shown)
        for whitening in (probes.RAW, *whitenings):
            mapped = probes.whitener(own, whitening)(own)
            figures = {"isoscore": probes.isoscore(mapped)}
            if labelled:
                accuracy = probes.probe_accuracy(texts, labelled.targets, whitening, folds)
                figures |= {} if accuracy is None else {"accuracy": accuracy}
            if queries:
                figures["ndcg_at_10"] = probes.retrieval_ndcg(asked, found, queries, ids, whitening)
            if pairs:
                cosines = probes.pair_cosines(left, right, whitening, folds)
                figures["correlation"] = probes.similarity_correlation(cosines, ratings)
            else:
                cosines = probes.pair_cosines(
                    mapped[shown], mapped[np.roll(shown, 1)], probes.RAW, 1
                )
            centred = mapped[shown] - mapped.mean(axis=0)
            points = centred @ np.linalg.svd(centred, full_matrices=False)[2][:2].T
            yield Outcome(embed.name, pooling, whitening, figures, points, classes, cosines)
