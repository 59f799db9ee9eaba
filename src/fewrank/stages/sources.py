"""How the files that a team writes relate to what the live release serves."""

import os
from collections.abc import Iterable, Iterator, Set
from importlib.metadata import version

from fewrank.errors import DataError
from fewrank.ingest.files import files_digest
from fewrank.params import Params
from fewrank.records import Document
from fewrank.releases.index.names import LAYOUT
from fewrank.releases.release import Release
from fewrank.storage import digest, read_json_or, stream_records, write_json
from fewrank.workspace import Workspace

ALLOW_DELETIONS = "FEWRANK_ALLOW_DELETIONS"
"""Carries `--allow-deletions` to the stages, which DVC starts."""
_FEW_DOCUMENTS = 3
_DELETED_FILE = "deleted.json"


def sources_digest(workspace: Workspace, params: Params) -> str:
    """Changes with the files, and with how they are read."""
    files = files_digest(workspace.raw, workspace.collected)
    settings = params.ingest.model_dump_json()
    return digest(salt=f"{files} {settings} {LAYOUT} {version('fewrank')}")


def served_documents(live: Release | None) -> Iterator[Document]:
    """In the order of their ids. A damaged release has none to go by."""
    if live and (corpus := live.corpus()) and live.has_whole_corpus():
        yield from stream_records(corpus.documents, Document)


def deletions(
    live: Release | None, documents: Iterable[Document], params: Params, allowed: bool = False
) -> list[str]:
    """The ids of the served documents that are not among these, which are in the order of theirs.

    Fails if they are many, since an export that was cut short looks just like that.
    """
    ids, gone, served = (document.id for document in documents), [], 0
    present: str | None = ""
    for document in served_documents(live):
        while present is not None and present < document.id:
            present = next(ids, None)
        served += 1
        if present != document.id:
            gone.append(document.id)
    many = len(gone) > max(_FEW_DOCUMENTS, params.ingest.max_deleted_share * served)
    if many and not allowed and os.environ.get(ALLOW_DELETIONS) != "1":
        raise DataError(
            f"{len(gone)} of the live search's {served} documents are missing from data/raw, so "
            "nothing was changed. If an export was cut short, write it again. If they are meant to "
            "go, run `fewrank refresh --allow-deletions`."
        )
    return gone


def record_deletions(workspace: Workspace, ids: list[str], notes: list[str]) -> None:
    if ids:
        file = workspace.releases / _DELETED_FILE
        write_json(file, sorted({*read_json_or(file, []), *ids}))
        notes.append(f"{len(ids)} documents, such as {ids[0]}, were deleted from the search.")


def once_served(workspace: Workspace, live: Release | None, ids: Set[str]) -> set[str]:
    """Those of `ids` that are known to have been documents, so that naming them is no mistake."""
    deleted = read_json_or(workspace.releases / _DELETED_FILE, [])
    return {key for key in deleted if key in ids} | {
        document.id for document in served_documents(live) if document.id in ids
    }
