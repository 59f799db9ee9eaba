"""The names of the folders in which a release keeps its index and its grades."""

from pathlib import Path

from fewrank.storage import digest

LAYOUT = 3
"""Raised when documents are indexed in another way, so that older indexes are built again."""


def index_name(documents: Path, exact_up_to: int) -> str:
    return f"index-{digest(documents, salt=str(LAYOUT))}-{exact_up_to}"


def exact_up_to_in(name: str) -> int:
    return int(name.rpartition("-")[2])


def grades_name(listing: Path) -> str:
    return f"grades-{digest(listing)}"


def named_folders(release: Path) -> list[Path]:
    """Every index and every set of grades that a release's folder holds."""
    return [*release.glob("index-*"), *release.glob("grades-*")]
