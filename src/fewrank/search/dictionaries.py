"""The words of a language."""

from collections.abc import Container, Mapping
from functools import cache


@cache
def dictionary(language: str) -> Container[str]:
    """Real words in lower case, for the languages that have a list. It is slow to load."""
    from spellchecker import SpellChecker

    has_one = language in SpellChecker.languages()
    return SpellChecker(language).word_frequency.dictionary if has_one else ()


@cache
def frequencies(language: str) -> Mapping[str, float]:
    """How often each spelling occurs in general use, names and common mistakes included."""
    from wordfreq import available_languages, get_frequency_dict

    code = {"no": "nb"}.get(language, language)
    return get_frequency_dict(code) if code in available_languages() else {}
