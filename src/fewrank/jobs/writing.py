"""Puts and deletes single documents. Each is saved as data, and a refresh then serves it."""

import os
from collections.abc import Mapping

from fewrank.errors import (
    FewrankError,
    NotServedYetError,
    ReleaseError,
    WorkspaceError,
)
from fewrank.ingest.written import Written
from fewrank.params import Params, load_params
from fewrank.records import Document
from fewrank.releases.live import LiveRelease

PATIENCE_SECONDS = 30.0


class WritableRelease(LiveRelease):
    """A call returns once search shows the change. If the change is saved but cannot be served
    yet, it raises NotServedYetError, and the next refresh or run serves it."""

    def put(self, key: str, text: str, metadata: Mapping[str, object] | None = None) -> Document:
        """Add a document, or replace the one with this id. Returns it as it was saved."""
        from fewrank.ingest.single import checked_document

        params = self._params()
        document = checked_document(key, text, metadata or {}, params.ingest.day_first)
        self._save(document, params)
        return document

    def delete(self, key: str) -> None:
        """Delete a document, also one that goes on standing in data/raw."""
        # Without the libraries that a refresh needs, this must fail before anything is saved.
        import fewrank.ingest.dataset  # noqa: F401

        params = self._params()
        # One that was put may not be served yet.
        if not any(each.text for each in Written(self._workspace.written).named([key])):
            key = self.document(key).id
        self._save(Document(key, ""), params)

    def _params(self) -> Params:
        if self.current().release.index is None:
            raise ReleaseError("The live release has no search. Add documents to data/raw and run.")
        if not os.access(self._workspace.raw.parent, os.W_OK):
            raise WorkspaceError(
                "This workspace cannot be written, so its documents stay as they are."
            )
        return load_params(self._workspace.params)

    def _save(self, document: Document, params: Params) -> None:
        from fewrank.stages.refresh import update_live

        Written(self._workspace.written).write(document)
        try:
            update_live(self._workspace, params, patience=PATIENCE_SECONDS)
        except (FewrankError, OSError) as error:
            raise NotServedYetError(
                f"The change is saved, and the next refresh or run will serve it. {error}"
            ) from error
