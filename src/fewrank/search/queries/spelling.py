"""Finds the word of the corpus that a misspelt one stands for."""

from collections.abc import Callable
from functools import lru_cache

import regex

from fewrank.search.analysis import UNSPACED, folded
from fewrank.search.dictionaries import dictionary, frequencies
from fewrank.search.summary import Vocabulary

# A word that touches a digit, or is part of an address or a path, is a reference.
_PLAIN_WORD = regex.compile(
    rf"(?V1)(?<!\w\.?)(?<![\d@_/\\]\S{{0,60}})[[\p{{L}}\p{{M}}]--[{UNSPACED}]]{{4,40}}"
    r"(?!\.?\w|\S{0,60}[\d@_/\\]|['\u2019]t)"
)
_ROMAN_NUMERAL = regex.compile(r"(?i)m{0,3}(c[md]|d?c{0,3})(x[cl]|l?x{0,3})(i[xv]|v?i{0,3})")
_TWO_EDITS_FROM = 9
_BARELY_HEARD, _DOUBLED = regex.compile(r"(?<=.)[aeiouh](?=.)|d(?=g)"), regex.compile(r"(.)\1+")
_SOUNDING_ALIKE = str.maketrans("skqz", "cccc")
# A mistake is at least this many times rarer than the word that was meant.
_RARITY_OF_MISTAKES = 130
# Each look-up compares a word with much of the vocabulary.
_MOST_WORDS = 20


class Speller:
    """`is_word` says whether a spelling is that of a real word, and so no typo."""

    def __init__(self, index: Vocabulary, language: str, is_word: Callable[[str], bool]) -> None:
        self._index, self._language, self._is_word = index, language, is_word
        self._of_length = lru_cache(maxsize=None)(self._read)
        self._nearest = lru_cache(maxsize=1 << 12)(self._find)

    def corrections(self, text: str) -> dict[str, str]:
        """By word as it was typed. One in capitals among others that are not is an acronym."""
        words = (x for x in _PLAIN_WORD.findall(text) if text.isupper() or x[1:] == x[1:].lower())
        unknown = [x for x in dict.fromkeys(words) if not self._is_word(x)][:_MOST_WORDS]
        typos = (word for word in unknown if not _ROMAN_NUMERAL.fullmatch(word))
        meant = {word: self._nearest(folded(word.casefold())) for word in typos}
        return {
            word: _cased_like(word, other)
            for word, other in meant.items()
            if other and self._is_mistake(word.casefold(), other)
        }

    def _is_mistake(self, typed: str, meant: str) -> bool:
        """Fennel is no typo for funnel, nor chia for china. Seperate is one, however common."""
        if typed in dictionary(self._language):
            return False
        used = frequencies(self._language)
        is_rare = used.get(typed, 0) * _RARITY_OF_MISTAKES <= used.get(meant, 0)
        return is_rare or _outline(typed) == _outline(meant)

    def _read(self, length: int) -> tuple[list[str], list[tuple[str, int]]]:
        words = self._index.words_of_length(length)
        return list(map(folded, words)), list(words.items())

    def _find(self, typed: str) -> str | None:
        """The fewest edits away, and among those the commonest."""
        from rapidfuzz.distance import OSA
        from rapidfuzz.process import extract

        allowed, found = 1 + (len(typed) >= _TWO_EDITS_FROM), []
        for length in range(len(typed) - allowed, len(typed) + allowed + 1):
            plain, words = self._of_length(length)
            near = extract(typed, plain, scorer=OSA.distance, score_cutoff=allowed, limit=None)
            for other, edits, at in near:
                # Another first letter is more often another word: typical and atypical.
                edits += typed[0] != other[0] and typed[:2] != other[1::-1]
                if edits <= allowed:
                    found.append((edits, -words[at][1], words[at][0]))
        return min(found)[2] if found else None


def corrected(text: str, corrections: dict[str, str]) -> str:
    mended: str = _PLAIN_WORD.sub(lambda word: corrections.get(word[0], word[0]), text)
    return mended


def _outline(word: str) -> str:
    """What is left without the letters that people are unsure of."""
    outline: str = _DOUBLED.sub(
        r"\1", _BARELY_HEARD.sub("", folded(word).translate(_SOUNDING_ALIKE))
    )
    return outline


def _cased_like(typed: str, word: str) -> str:
    return word.upper() if typed.isupper() else word.capitalize() if typed.istitle() else word
