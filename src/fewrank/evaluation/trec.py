"""Writes results in the TREC run format."""

from collections.abc import Iterator, Sequence
from math import inf

from fewrank.errors import DataError
from fewrank.records import Result


def run_lines(query_id: str, results: Sequence[Result]) -> Iterator[str]:
    """trec_eval sorts by score and ignores ranks, so ties are parted to keep the order."""
    score = inf
    for rank, result in enumerate(results, 1):
        for key in (query_id, result.id):
            if len(key.split()) != 1:
                raise DataError(f"The id {key!r} holds a space, which a TREC run cannot.")
        score = min(round(result.score, 4), score - 1e-4)
        yield f"{query_id} Q0 {result.id} {rank} {score:.4f} fewrank\n"
