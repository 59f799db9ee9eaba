"""The names of the folders in which a release keeps its index and its grades."""

from contextlib import suppress
from pathlib import Path

from fewrank.storage import digest, read_json

LAYOUT = 5
"""Raised when documents are indexed in another way, so that older indexes are built again."""
COLLECTIONS = ".collections"
"""The folder in releases/ for what only the writer of a Weaviate collection needs."""


def index_name(contents: str, exact_up_to: int) -> str:
    return f"index-{digest(salt=f'{contents} {LAYOUT}')}-{exact_up_to}"


def exact_up_to_in(name: str) -> int:
    return int(name.rpartition("-")[2])


def grades_name(listing: Path) -> str:
    return f"grades-{digest(listing)}"


def named_folders(release: Path) -> list[Path]:
    """Every index and every set of grades that a release's folder holds."""
    return [*release.glob("index-*"), *release.glob("grades-*")]


def documents_folder(releases: Path, index: Path) -> Path:
    """Where an index's documents are. Those of one on Weaviate stay out of the release."""
    from fewrank.search.index import COLLECTION_FILE

    # Whether the index is damaged is for its listing to say.
    with suppress(OSError, ValueError, KeyError):
        facts = read_json(index / COLLECTION_FILE)
        return releases / COLLECTIONS / str(facts["collection"]) / str(facts["documents"])
    return index
