"""Keeps the retriever stage's outputs until enough judgments have changed to tune again."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from zlib import crc32

from fewrank.models.network import CARD_FILE
from fewrank.params import Params
from fewrank.records import Document, Query, query_key
from fewrank.releases.listing import damaged_file, write_listing
from fewrank.stages.artifacts import Artifacts, read_steps, write_steps
from fewrank.stages.candidate import FOLD_QUERIES
from fewrank.storage import digest, link_tree, read_json, staged, write_json

# Shares of the judgments that it was tuned on. A correction matters sooner than an addition.
_MOST_ADDED, _MOST_WITHDRAWN = 0.5, 0.05
_PARAMS = {"retriever", "themes", "relevant_grade", "seed"}
_OUTPUTS, _RECORD = "outputs", "tuned_on.json"


class LastTuning:
    def __init__(
        self,
        artifacts: Artifacts,
        params: Params,
        queries: Sequence[Query],
        documents: Sequence[Document],
    ) -> None:
        self._artifacts, self._queries = artifacts, queries
        self._folder = artifacts.workspace.last_tuning
        inputs = [
            artifacts.fingerprints / "retriever",
            artifacts.language,
            artifacts.training_labels,
            *(folder / CARD_FILE for folder in (artifacts.base_encoder, artifacts.theme_encoder)),
        ]
        settings = params.model_dump_json(include=_PARAMS)
        self._inputs = digest(*filter(Path.exists, inputs), salt=settings)
        texts = {document.id: document.text for document in documents}
        self._judgments = {
            digest(salt=f"{_mark(query)} {grade} {texts.get(key)}")
            for query in queries
            for key, grade in query.grades.items()
        }

    def restore(self) -> bool:
        """Make the earlier outputs this run's, if they still hold, and say whether they did."""
        if damaged_file(self._folder, contents=True):
            return False
        artifacts, record = self._artifacts, read_json(self._folder / _RECORD)
        if not self._holds(record):
            return False
        link_tree(self._folder / _OUTPUTS, artifacts.retriever)
        self._hold_out({name: set(marks) for name, marks in record["seen"].items()})
        counts = f"{len(record['judgments'])} judgments; there are now {len(self._judgments)}"
        steps = [
            step.noting(f"An earlier run found this with {counts}")
            for step in read_steps(artifacts.retriever_steps)
        ]
        write_steps(artifacts.retriever_steps, steps)
        return True

    def save(self) -> None:
        listings = self._artifacts.folds.glob(f"*/{FOLD_QUERIES}")
        held = {listing.parent.name: set(read_json(listing)) for listing in listings}
        with staged(self._folder) as folder:
            link_tree(self._artifacts.retriever, folder / _OUTPUTS)
            record = {
                "inputs": self._inputs,
                "queries": [*map(_mark, self._queries)],
                "judgments": sorted(self._judgments),
                "seen": {
                    name: [_mark(query) for query in self._queries if query.id not in ids]
                    for name, ids in held.items()
                },
            }
            write_json(folder / _RECORD, record)
            write_listing(folder)

    def _holds(self, record: dict[str, Any]) -> bool:
        before, asked = set(record["judgments"]), set(map(_mark, self._queries))
        return (
            record["inputs"] == self._inputs
            # A query that has left the training data may be a test query now.
            and asked.issuperset(record["queries"])
            and len(asked) <= (1 + _MOST_ADDED) * len(record["queries"])
            and len(self._judgments - before) <= _MOST_ADDED * len(before)
            and len(before - self._judgments) <= _MOST_WITHDRAWN * len(before)
        )

    def _hold_out(self, seen: dict[str, set[str]]) -> None:
        """Give each query, new ones too, to a fold that saw neither it nor a near-copy."""
        groups = {
            name: {query.group for query in self._queries if _mark(query) in marks}
            for name, marks in sorted(seen.items())
        }
        held: dict[str, list[str]] = {name: [] for name in groups}
        for query in self._queries:
            if unseen := [name for name, own in groups.items() if query.group not in own]:
                held[unseen[crc32(query.group.encode()) % len(unseen)]].append(query.id)
        for name, ids in held.items():
            write_json(self._artifacts.folds / name / FOLD_QUERIES, sorted(ids))


def _mark(query: Query) -> str:
    """A hash, since the cache holds no text."""
    return digest(salt=query_key(query.text))
