"""Reads a metadata cell as a list or as a number. Every cell is stored as text."""

import ast
import json
import re
from contextlib import suppress
from itertools import accumulate

_AROUND_NUMBER = re.compile(r"[\s$€£¥%']|^[A-Z]{3}(?=\s)|(?<=\s)[A-Z]{3}$|^R(?=\$)")
_POINT = re.compile(r"[+-]?((\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d+)?|\.\d+)([eE][+-]?\d{1,3})?")
_COMMA = re.compile(r"[+-]?(\d+|\d{1,3}(\.\d{3})+)(,\d+)?")


def list_in(cell: str) -> object:
    """The list or mapping in a cell, as JSON or as Python prints it, or else the cell itself."""
    text = cell.strip()
    if text[:1] + text[-1:] in ("[]", "{}"):
        # NumPy prints no commas, and Python would join its strings.
        for parse in (json.loads, lambda x: ast.literal_eval(x.replace("' '", "', '"))):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return parse(text)
    return cell


def matching_values(field: str, cell: str) -> list[str]:
    """The values under which a cell is filed: a list's elements, or a folder and those above it."""
    if field == "folder":
        return list(accumulate(cell.split("/"), "{}/{}".format))
    if field == "id" or not isinstance(listed := list_in(cell), list):
        return [cell]
    return [x.strip() if isinstance(x, str) else json.dumps(x, default=str) for x in listed]


def number_in(text: str) -> float | None:
    """As people write amounts. 1,200 is twelve hundred, and 1.200 is one point two."""
    bare = _AROUND_NUMBER.sub("", text)
    if _POINT.fullmatch(bare):
        return float(bare.replace(",", ""))
    return float(bare.replace(".", "").replace(",", ".")) if _COMMA.fullmatch(bare) else None
