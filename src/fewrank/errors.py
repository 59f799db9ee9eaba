"""Failures that the user can mend. Each message names the cause and the next step."""

FAULT_VARIABLE = "FEWRANK_FAULT_FILE"
"""Names a file for a stage's lasting fault, since DVC passes on neither message nor exit code."""


def missing_library(error: ModuleNotFoundError) -> str:
    """Says what to install."""
    library = str(error.name).partition(".")[0]
    if extra := {"langchain_core": "langchain", "ray": "ray"}.get(library):
        return f"This needs an extra. In fewrank's repository, run `pip install '.[{extra}]'`."
    return (
        f"This needs the whole of fewrank, and {library} is not installed. In fewrank's "
        "repository, run `pip install .` in place of `pip install ./serve`."
    )


class FewrankError(Exception):
    """Base of every error that is reported as a message, without a traceback."""


class DataError(FewrankError):
    """An input file cannot be used."""


class ParamsError(FewrankError):
    """params.yaml holds an unknown key or an invalid value."""


class WorkspaceError(FewrankError):
    """The folder is not a usable workspace, or its pipeline failed."""


class ModelError(FewrankError):
    """A model cannot be loaded or gives unusable output."""


class ReleaseError(FewrankError):
    """A release is missing or damaged, or lacks the part that was asked for."""


class PassingError(FewrankError):
    """A fault that is not in the data or the parameters, so trying again may work."""


class StoreError(PassingError):
    """The store's server cannot be used just now."""


class LostCollectionError(StoreError):
    """The server answers, but no longer has the collection."""


class BusyError(PassingError):
    """An input file is still being written."""


class LockedError(PassingError):
    """Another command is changing the live release."""


class NotServedYetError(PassingError):
    """A document was put or deleted, and search does not show that yet."""


class QueryError(FewrankError):
    """A search or classification request is invalid."""


class UnknownDocumentError(QueryError):
    """A request names a document that the search does not hold."""


class RunUnderWayError(WorkspaceError):
    """Another run holds the workspace."""
