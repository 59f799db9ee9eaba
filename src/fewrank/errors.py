"""Failures that the user can mend. Each message names the cause and the next step."""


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


class QueryError(FewrankError):
    """A search or classification request is invalid."""
