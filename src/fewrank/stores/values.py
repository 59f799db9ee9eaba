"""Reads a metadata cell as a list. Every cell is stored as text."""

import ast
import json
from contextlib import suppress
from itertools import accumulate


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
