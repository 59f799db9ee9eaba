"""Reads the table of synonyms."""

from pathlib import Path

from fewrank.ingest.frames import TableTally, read_table
from fewrank.ingest.validation import present
from fewrank.records import Synonym
from fewrank.stores.values import matching_values

_RULES = [present("term", "empty term"), present("synonym", "empty synonym")]


def read_synonyms(raw: Path, tally: TableTally) -> list[Synonym]:
    """In a fixed order. A term with several has a row for each, or a list in one cell."""
    rows = tally.valid_rows(read_table(raw, tally), _RULES)
    cells = zip(rows["term"], rows["synonym"], strict=True)
    pairs = {(term, x) for term, cell in cells for x in matching_values("synonym", cell) if x}
    tally.usable = len(pairs)
    return [Synonym(*pair) for pair in sorted(pairs)]
