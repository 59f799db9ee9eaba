"""Works out the clause numbers that Word shows. They are not in a file's text."""

import re
from collections import defaultdict
from typing import Any

from docx.oxml.ns import nsmap, qn

_ROMAN = {
    1000: "m", 900: "cm", 500: "d", 400: "cd", 100: "c", 90: "xc", 50: "l", 40: "xl", 10: "x",
    9: "ix", 5: "v", 4: "iv", 1: "i",
}  # fmt: skip
_HIGHEST_IN_LETTERS = 4000


class Numbering:
    """Give it every paragraph, in order. Either of the two parts may be missing."""

    def __init__(self, numbering: Any, styles: Any) -> None:
        self._lists = _by_id(numbering, "w:num", "w:numId")
        self._schemes = _by_id(numbering, "w:abstractNum", "w:abstractNumId")
        self._styles = _by_id(styles, "w:style", "w:styleId")
        self._counts = defaultdict[str, dict[int, int]](dict)
        self._restarted = set[tuple[str, int]]()

    def next_number(self, paragraph: Any) -> str:
        """Such as 12.3 or (b). A bullet has none."""
        key, depth = self._inherited(paragraph, "w:numId"), self._inherited(paragraph, "w:ilvl")
        if key not in self._lists:
            return ""
        level, scheme = int(depth or 0), self._scheme_of(key)
        levels = _by_id(self._schemes.get(scheme), "w:lvl", "w:ilvl")
        overrides = _by_id(self._lists[key], "w:lvlOverride", "w:ilvl")
        levels |= {at: own for at, x in overrides.items() for own in x.findall("w:lvl", nsmap)}

        def setting(at: int, name: str) -> str:
            return value_at(levels.get(str(at)), name) or ""

        # Lists of one scheme go on counting together, unless one of them starts again.
        counts, restart = (
            self._counts[scheme],
            value_at(overrides.get(str(level)), "w:startOverride"),
        )
        if restart and (key, level) not in self._restarted:
            self._restarted.add((key, level))
            counts[level] = int(restart) - 1
        for at in range(level):
            counts.setdefault(at, int(setting(at, "w:start") or 0))
        counts[level] = (
            counts[level] + 1 if level in counts else int(setting(level, "w:start") or 0)
        )
        for deeper in [at for at in counts if at > level]:
            del counts[deeper]
        if setting(level, "w:numFmt") in ("bullet", ""):
            return ""
        all_decimal = levels[str(level)].find("w:isLgl", nsmap) is not None

        def number(place: re.Match[str]) -> str:
            at = int(place[1]) - 1
            return _written(
                counts.get(at, 0), "decimal" if all_decimal else setting(at, "w:numFmt")
            )

        return re.sub(r"%(\d)", number, setting(level, "w:lvlText"))

    def _scheme_of(self, key: str) -> str:
        """A scheme may only point to a list style, whose own list has the levels."""
        scheme = value_at(self._lists[key], "w:abstractNumId") or ""
        style = self._styles.get(value_at(self._schemes.get(scheme), "w:numStyleLink") or "")
        linked = self._lists.get(value_at(style, "w:pPr/w:numPr/w:numId") or "")
        return value_at(linked, "w:abstractNumId") or scheme

    def _inherited(self, paragraph: Any, name: str) -> str:
        """From the paragraph, its style, or a style that this is based on."""
        holder, seen = paragraph, set[str]()
        while holder is not None:
            if (value := value_at(holder, f"w:pPr/w:numPr/{name}")) is not None:
                return value
            style = value_at(holder, "w:pPr/w:pStyle") or value_at(holder, "w:basedOn") or ""
            holder = None if style in seen else self._styles.get(style)
            seen.add(style)
        return ""


def value_at(element: Any, path: str) -> str | None:
    found = None if element is None else element.find(path, nsmap)
    return None if found is None else str(found.get(qn("w:val"), ""))


def _by_id(element: Any, tag: str, key: str) -> dict[str, Any]:
    return {} if element is None else {x.get(qn(key)): x for x in element.findall(tag, nsmap)}


def _written(count: int, style: str) -> str:
    if style == "none":
        return ""
    if not style.endswith(("Letter", "Roman")) or not 0 < count < _HIGHEST_IN_LETTERS:
        return f"{count:02}" if style == "decimalZero" else str(count)
    text = ""
    if style.endswith("Letter"):
        text = chr(ord("a") + (count - 1) % 26) * ((count - 1) // 26 + 1)
    else:
        for worth, letters in _ROMAN.items():
            text, count = text + letters * (count // worth), count % worth
    return text.upper() if style.startswith("upper") else text
