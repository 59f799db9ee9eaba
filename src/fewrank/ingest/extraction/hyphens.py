"""Rejoins the words that a line's end has split."""

from collections.abc import Container

import regex

from fewrank.search.dictionaries import dictionary

_SPLIT = regex.compile(r"(?<!\w)(\w++)[\-\u2010\xad][ \t]*([\n\f]+)[ \t]*(\w+)(\S*)[ \n]?")
# As in pre- and post-sale.
_AFTER_SUSPENDED_HYPHEN = ("and", "und", "oder")
_ALWAYS_HYPHENATED = ("non", "self")


def rejoined(text: str) -> str:
    """A hyphen stays in a word that has one of its own, as third-party does.

    A word that is split between two pages goes to the first.
    """
    if not _SPLIT.search(text):
        return text
    written = set(regex.findall(r"\w+(?:-\w+)*", text.casefold()))

    def whole(split: regex.Match[str]) -> str:
        start, gap, end, rest = split.groups()
        if gap.count("\n") > 1 or end in _AFTER_SUSPENDED_HYPHEN:
            return str(split[0])
        hyphen = "-" * ("\xad" not in split[0] and _has_own_hyphen(start, end, written))
        after = "\f" * gap.count("\f") or split[0][len(split[0].rstrip()) :]
        return f"{start}{hyphen}{end}{rest}{after}"

    mended: str = _SPLIT.sub(whole, text)
    return mended


def _has_own_hyphen(start: str, end: str, written: Container[str]) -> bool:
    """By how the document writes the word elsewhere, and else by an English dictionary."""
    if not (start + end).isalpha() or (end[0].isupper() and not start.isupper()):
        return True
    start, end = start.casefold(), end.casefold()
    if start + end in written:
        return False
    if f"{start}-{end}" in written or start in _ALWAYS_HYPHENATED:
        return True
    words = dictionary("en")
    return (
        min(len(start), len(end)) > 2
        and start in words
        and end in words
        and start + end not in words
    )
