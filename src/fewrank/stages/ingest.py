"""Validates data/raw and writes its records, with training and test data apart."""

import heapq
import shutil
import sys
from zlib import crc32

from fewrank.activity.collected import read_collected
from fewrank.errors import DataError
from fewrank.ingest.dataset import read_dataset
from fewrank.ingest.splits import query_hash, read_placed, record_placed
from fewrank.ingest.tables import sources_digest, teaching_digest
from fewrank.params import Params
from fewrank.records import Document, GradedQuery, Label, Query, Split
from fewrank.releases.registry import read_state, release_of
from fewrank.stages.artifacts import Artifacts
from fewrank.storage import digest, write_json, write_records, write_table
from fewrank.workspace import Workspace

_PROBE_TEXTS = 24


def run(artifacts: Artifacts, params: Params) -> None:
    workspace, raw = artifacts.workspace, artifacts.workspace.raw
    artifacts.documents.parent.mkdir(parents=True)
    write_json(artifacts.sources, sources_digest(workspace))
    # A copy, which DVC versions, and which the page cannot append to while it is read.
    artifacts.collected.touch()
    if workspace.collected.exists():
        shutil.copyfile(workspace.collected, artifacts.collected)
    write_json(artifacts.teaching, teaching_digest(raw, artifacts.collected))
    dataset = read_dataset(raw, params, read_collected(artifacts.collected), placed(workspace))
    write_table(artifacts.bad_rows, ["file", "line", "reason"], map(vars, dataset.bad_rows))
    if dataset.problems or dataset.language is None:
        raise DataError("\n".join([*dataset.problems, f"Bad rows are in {artifacts.bad_rows}."]))
    if dataset.bad_rows:
        print(f"{len(dataset.bad_rows)} rows set aside: see {artifacts.bad_rows}", file=sys.stderr)
    for note in dataset.notes:
        print(f"Note: {note}", file=sys.stderr)

    if not artifacts.in_experiment:
        record_placed(workspace.splits, dataset.sides)
    write_records(artifacts.documents, Document, dataset.documents)
    write_records(artifacts.grades, GradedQuery, dataset.graded)
    for labels, queries, splits in (
        (artifacts.training_labels, artifacts.training_queries, ("train", "valid")),
        (artifacts.test_labels, artifacts.test_queries, ("test",)),
    ):
        write_records(labels, Label, [each for each in dataset.labels if each.split in splits])
        write_records(queries, Query, [each for each in dataset.queries if each.split in splits])
    write_json(artifacts.language, vars(dataset.language))
    write_json(artifacts.summary, dataset.summary() | {"bad_rows": len(dataset.bad_rows)})
    judged = {key for query in dataset.queries if query.split != "test" for key in query.grades}
    texts = [each.text for each in dataset.documents.named(judged).values()]
    write_json(artifacts.judged_documents, digest(salt=repr([bool(dataset.documents), texts])))
    # Chosen by hash, so that most edits to the data leave the probe, and the base models, alone.
    openings = (each.text[:600] for each in dataset.documents or dataset.labels)
    lowest = heapq.nsmallest(10 * _PROBE_TEXTS, openings, lambda x: (crc32(x.encode()), x))
    write_json(artifacts.probe, list(dict.fromkeys(lowest))[:_PROBE_TEXTS])


def placed(workspace: Workspace) -> dict[str, Split]:
    """The sides on record. For a query that has none, the live release says where it stood."""
    state, sides = read_state(workspace), dict[str, Split]()
    if record := state.record(state.live):
        reference = release_of(workspace, record).reference()
        sides |= {query_hash(query.text): "test" for query in reference.queries}
        sides |= {query_hash(text): "train" for text in reference.trained}
    return sides | read_placed(workspace.splits)
