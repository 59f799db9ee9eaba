"""A process that reads one file after another, with its memory and its time capped.

It takes a path on each line of its input and answers with a line, both as JSON.
"""

import json
import re
import resource
import signal
import sys
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from lxml.etree import ErrorTypes

from fewrank.errors import DataError
from fewrank.ingest.extraction.extracted import (
    FORMATS,
    MAX_CHARACTERS,
    Extracted,
    UnreadableError,
    check_limit,
)
from fewrank.ingest.extraction.markup import read_html, read_markdown, read_text
from fewrank.ingest.extraction.pdf import read_pdf
from fewrank.ingest.extraction.word import read_word

_READERS: dict[str, Callable[[Path], Extracted]] = {
    "pdf": read_pdf,
    "word": read_word,
    "html": read_html,
    "markdown": read_markdown,
    "text": read_text,
}
_CONTROLS = re.compile("[\x00-\x08\x0b\x0e-\x1f\x7f\ud800-\udfff]")
_LIGATURES = {x: unicodedata.normalize("NFKC", chr(x)) for x in range(0xFB00, 0xFB07)}
# What programs write where nobody gave a title.
_NO_TITLE = re.compile(
    r"(?i)\W*(untitled.*|unknown|anonymous|(word )?document\s*\d*|no title|title|none)?\W*"
    r"|microsoft \w+ - .*|.*\.(docx?|pdf|rtf|dvi|tex|indd|txt|tmp)|[a-z]:\\.*"
)
_LONGEST_TITLE = 500


def extract(path: Path) -> Extracted:
    try:
        found = _READERS[FORMATS[path.suffix.casefold()]](path)
        check_limit(len(found.text), MAX_CHARACTERS, "characters")
        title, text = " ".join(_tidy(found.title)[:_LONGEST_TITLE].split()), _tidy(found.text)
    except (UnreadableError, DataError) as error:
        return Extracted(fault=str(error).replace(path.name, "it").rstrip("."))
    # A damaged file can make a parser raise anything.
    except Exception as error:
        if isinstance(error, MemoryError) or getattr(error, "code", 0) == ErrorTypes.ERR_NO_MEMORY:
            return Extracted(fault="reading it takes more memory than a file may have; split it")
        return Extracted(fault=f"it is damaged ({type(error).__name__})")
    if not text.strip():
        return Extracted(fault="it has no text")
    title = "" if _NO_TITLE.fullmatch(title) else title
    return replace(found, text=text, title=title, date=_tidy(found.date))


def _tidy(text: str) -> str:
    """A page's end stays, also where the first pages are blank."""
    return unicodedata.normalize("NFC", _CONTROLS.sub(" ", text).translate(_LIGATURES)).strip(
        " \n\t"
    )


def main(memory: int, seconds: float) -> None:
    # Not every system has this limit.
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    # A crash must not leave a document's text in a core file.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    for line in sys.stdin:
        # Counts the processor's time, which a busy machine does not stretch, and ends the process.
        signal.setitimer(signal.ITIMER_PROF, seconds)
        print(json.dumps(vars(extract(Path(json.loads(line))))), flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]), float(sys.argv[2]))
