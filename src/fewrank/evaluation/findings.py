"""Compares the runs of several systems on the test queries."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fewrank.evaluation.comparison import Difference, paired_difference
from fewrank.evaluation.metrics import novel, score_run
from fewrank.records import Query, Run

CANDIDATE, DOCUMENTS_ALONE = "Candidate", "Documents alone"
_MOVERS = 10


@dataclass(frozen=True)
class KindScore:
    """nDCG@10 on one kind of query, and the gain on the best untuned system."""

    queries: int
    ndcg: float
    gain: Difference

    @classmethod
    def of(cls, own: NDArray[np.float64], untuned: NDArray[np.float64]) -> "KindScore":
        return cls(len(own), float(own.mean()), paired_difference(own, untuned))


@dataclass(frozen=True)
class SystemScores:
    """`gain` is in nDCG@10 over the best untuned system. `kinds` has those of which there are
    queries, among judged, related and novel."""

    name: str
    means: dict[str, float]
    gain: Difference
    kinds: dict[str, KindScore]


@dataclass(frozen=True)
class QueryChange:
    """A query, with its nDCG@10 under two systems, or at two times."""

    text: str
    before: float
    after: float


@dataclass(frozen=True)
class Findings:
    systems: list[SystemScores]
    best_untuned: str
    queries: int
    gained: list[QueryChange]
    lost: list[QueryChange]

    def figures(self) -> dict[str, dict[str, float]]:
        """Each system's figures by name."""
        figures = {}
        for system in self.systems:
            gain = {f"gain_{end}": value for end, value in vars(system.gain).items()}
            extra = {f"{kind}_ndcg_at_10": score.ndcg for kind, score in system.kinds.items()}
            values = system.means | gain | extra
            figures[system.name] = {name: round(value, 5) for name, value in values.items()}
        return figures


def compare(
    untuned: Mapping[str, Run],
    tuned: Mapping[str, Run],
    tested: Sequence[Query],
    trained: Sequence[Query],
    relevant_grade: float,
) -> Findings:
    """`tuned` ends with the run of the `CANDIDATE`."""
    scores = {n: score_run(run, tested, relevant_grade) for n, run in {**untuned, **tuned}.items()}
    ndcgs = {name: metrics["ndcg_at_10"] for name, metrics in scores.items()}
    best = max(untuned, key=lambda name: ndcgs[name].mean())
    is_novel = np.array(novel(tested, trained, relevant_grade))
    kinds = {"related": ~is_novel, "novel": is_novel}
    systems = [
        SystemScores(
            name,
            {metric: float(values.mean()) for metric, values in scores[name].items()},
            paired_difference(own, ndcgs[best]),
            {k: KindScore.of(own[x], ndcgs[best][x]) for k, x in kinds.items() if x.any()},
        )
        for name, own in ndcgs.items()
    ]
    gained, lost = movers(tested, ndcgs[best], ndcgs[CANDIDATE])
    return Findings(systems, best, len(tested), gained, lost)


def movers(
    queries: Sequence[Query], before: Iterable[float], after: Iterable[float]
) -> tuple[list[QueryChange], list[QueryChange]]:
    """The queries that gained most, and those that lost most."""
    ordered = sorted(
        map(QueryChange, (query.text for query in queries), before, after),
        key=lambda mover: mover.after - mover.before,
    )
    gained = [mover for mover in ordered[::-1][:_MOVERS] if mover.after > mover.before]
    return gained, [mover for mover in ordered[:_MOVERS] if mover.after < mover.before]
