"""Validates data/raw and writes its records, with training and test data apart."""

import heapq
import sys
from zlib import crc32

from fewrank.errors import DataError
from fewrank.ingest.dataset import read_dataset
from fewrank.ingest.tables import JUDGMENTS, LABELS, QUERIES
from fewrank.params import Params
from fewrank.records import Document, Label, Query
from fewrank.stages.artifacts import Artifacts
from fewrank.storage import digest, write_json, write_records, write_table

_PROBE_TEXTS = 24


def run(artifacts: Artifacts, params: Params) -> None:
    raw = artifacts.workspace.raw
    dataset = read_dataset(raw, params)
    write_table(artifacts.bad_rows, ["file", "line", "reason"], map(vars, dataset.bad_rows))
    if dataset.problems or dataset.language is None:
        raise DataError("\n".join([*dataset.problems, f"Bad rows are in {artifacts.bad_rows}."]))
    if dataset.bad_rows:
        print(f"{len(dataset.bad_rows)} rows set aside: see {artifacts.bad_rows}", file=sys.stderr)
    for note in dataset.notes:
        print(f"Note: {note}", file=sys.stderr)

    artifacts.documents.parent.mkdir(parents=True)
    write_records(artifacts.documents, Document, dataset.documents)
    for labels, queries, splits in (
        (artifacts.training_labels, artifacts.training_queries, ("train", "valid")),
        (artifacts.test_labels, artifacts.test_queries, ("test",)),
    ):
        write_records(labels, Label, [each for each in dataset.labels if each.split in splits])
        write_records(queries, Query, [each for each in dataset.queries if each.split in splits])
    write_json(artifacts.language, vars(dataset.language))
    write_json(artifacts.summary, dataset.summary() | {"bad_rows": len(dataset.bad_rows)})
    # Hashed as the user wrote them, since their records also change when a document goes.
    files = [file for table in (LABELS, QUERIES, JUDGMENTS) for file in table.files(raw)]
    write_json(artifacts.teaching, digest(*files))
    # Chosen by hash, so that most edits to the data leave the probe, and the base models, alone.
    texts = {each.text[:600] for each in dataset.documents} or {
        x.text[:600] for x in dataset.labels
    }
    probe = heapq.nsmallest(_PROBE_TEXTS, texts, key=lambda text: (crc32(text.encode()), text))
    write_json(artifacts.probe, probe)
