"""How the files that a team writes relate to what the live release serves."""

import os
from collections.abc import Iterable, Iterator
from importlib.metadata import version

from fewrank.errors import DataError
from fewrank.ingest.files import files_digest
from fewrank.params import Params
from fewrank.records import Document
from fewrank.releases.indexing import deleted_documents
from fewrank.releases.release import LAYOUT, Release
from fewrank.storage import digest, stream_records
from fewrank.workspace import Workspace

ALLOW_DELETIONS = "FEWRANK_ALLOW_DELETIONS"
"""Carries `--allow-deletions` to the stages, which DVC starts."""
_READING = {"ingest", "index", "store", "weaviate"}
_FEW_DOCUMENTS = 3


def sources_digest(workspace: Workspace, params: Params) -> str:
    """Changes with anything that a refresh follows."""
    files = files_digest(workspace.raw, workspace.collected)
    return digest(
        salt=f"{files} {params.model_dump_json(include=_READING)} {LAYOUT} {version('fewrank')}"
    )


def served_documents(live: Release | None) -> Iterator[Document]:
    """In the order of their ids. A damaged release has none to go by."""
    if live and (corpus := live.corpus()) and live.has_whole_corpus():
        yield from stream_records(corpus.documents, Document)


def check_deletions(
    live: Release | None, documents: Iterable[Document], params: Params, allowed: bool = False
) -> None:
    """An export that was cut short looks just like a mass deletion."""
    if allowed or os.environ.get(ALLOW_DELETIONS) == "1":
        return
    gone, served = deleted_documents(served_documents(live), documents)
    if gone > max(_FEW_DOCUMENTS, params.ingest.max_deleted_share * served):
        raise DataError(
            f"{gone} of the live search's {served} documents are missing from data/raw, so nothing "
            "was changed. If an export was cut short, write it again. If they are meant to go, "
            "run `fewrank refresh --allow-deletions`."
        )
