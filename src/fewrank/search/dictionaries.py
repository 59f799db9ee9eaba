"""The words of a language."""

from collections.abc import Container
from functools import cache


@cache
def dictionary(language: str) -> Container[str]:
    """Real words in lower case, for the languages that have a list. It is slow to load."""
    from spellchecker import SpellChecker

    has_one = language in SpellChecker.languages()
    return SpellChecker(language).word_frequency.dictionary if has_one else ()
