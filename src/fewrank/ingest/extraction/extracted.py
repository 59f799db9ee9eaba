"""What every reader of a document file gives, and the limits that they keep to."""

from dataclasses import dataclass, field

MAX_FILE_BYTES = 200_000_000
MAX_UNPACKED_BYTES = 250_000_000
MAX_PAGES = 5_000
MAX_CHARACTERS = 20_000_000
MAX_MEMORY_BYTES = 1_500_000_000
MAX_SECONDS = 120

FORMATS = {
    ".pdf": "pdf", ".docx": "word", ".html": "html", ".htm": "html", ".xhtml": "html",
    ".md": "markdown", ".markdown": "markdown", ".txt": "text", ".text": "text",
}  # fmt: skip


@dataclass(frozen=True)
class Extracted:
    """A file with a `fault` has nothing else. `notes` say what was skipped or guessed."""

    text: str = ""
    title: str = ""
    date: str = ""
    notes: list[str] = field(default_factory=list)
    fault: str = ""


class UnreadableError(Exception):
    """Says why a file is set aside."""


def check_limit(found: int, limit: int, unit: str) -> None:
    if found > limit:
        raise UnreadableError(f"it has over {limit:,} {unit}; split it")
