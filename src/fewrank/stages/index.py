"""Indexes the documents with the candidate's encoder."""

from fewrank.params import Params
from fewrank.releases.index.building import LAYOUT_FILE, index_corpus
from fewrank.releases.registry import live_release, read_state
from fewrank.releases.release import Corpus
from fewrank.stages.artifacts import Artifacts, leave_empty
from fewrank.stages.candidate import candidate_bundle
from fewrank.storage import write_json


def run(artifacts: Artifacts, params: Params) -> None:
    workspace = artifacts.workspace
    if not artifacts.has_documents:
        leave_empty(artifacts.index, "There are no documents.")
        write_json(artifacts.index / LAYOUT_FILE, None)
        return
    corpus = Corpus(artifacts.documents, **vars(params.index))
    live = live_release(workspace, read_state(workspace))
    index_corpus(candidate_bundle(artifacts), corpus, artifacts.index, live)
