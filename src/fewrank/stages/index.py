"""Indexes the documents with the candidate's encoder."""

from fewrank.params import Params
from fewrank.records import Document
from fewrank.stages.artifacts import Artifacts, leave_empty
from fewrank.stages.candidate import candidate_bundle
from fewrank.storage import read_records


def run(artifacts: Artifacts, params: Params) -> None:
    if not artifacts.has_documents:
        leave_empty(artifacts.index, "There are no documents.")
        return
    indexer = candidate_bundle(artifacts).indexer(params.index.exact_up_to)
    indexer.build(read_records(artifacts.documents, Document), artifacts.index)
