"""Turns text into keyword terms. Stores match terms as given, so all of them rank alike."""

import unicodedata
from collections.abc import Sequence, Set
from functools import lru_cache
from zlib import crc32

import numpy as np
import regex
import Stemmer
import tantivy

from fewrank.records import without_markup
from fewrank.stores.base import Terms

STEMMERS = {
    "ar": "arabic", "ca": "catalan", "da": "danish", "de": "german", "el": "greek",
    "en": "english", "es": "spanish", "eu": "basque", "fi": "finnish", "fr": "french",
    "ga": "irish", "hi": "hindi", "hu": "hungarian", "hy": "armenian", "id": "indonesian",
    "it": "italian", "lt": "lithuanian", "nb": "norwegian", "ne": "nepali", "nl": "dutch",
    "nn": "norwegian", "no": "norwegian", "pt": "portuguese", "ro": "romanian", "ru": "russian",
    "sr": "serbian", "sv": "swedish", "ta": "tamil", "tr": "turkish", "yi": "yiddish",
}  # fmt: skip
_WITH_STOP_WORDS = {
    "danish", "dutch", "english", "finnish", "french", "german", "hungarian", "italian",
    "norwegian", "portuguese", "russian", "spanish", "swedish",
}  # fmt: skip

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]"
_WORD = rf"\d+(?:[.,/:\-]\d+)+|{_LETTER}+"
_SIGNED = r"[A-Za-z](?:\+\+|#)(?![\w+#])"
_TOKEN = regex.compile(rf"(?V1)[{UNSPACED}]+|{_SIGNED}|{_WORD}")
_EARLIER_TOKEN = regex.compile(rf"(?V1)[{UNSPACED}]+|{_WORD}")
_WRITTEN_WORD = regex.compile(rf"(?V1)[{UNSPACED}]|{_SIGNED}|{_WORD}")
_IS_UNSPACED = regex.compile(rf"[{UNSPACED}]")
_THOUSANDS = regex.compile(r"(?<=\d)[.,](?=\d{3}(?!\d))")
_SEPARATOR = regex.compile(r"[.,/:\-]")
# Normalising would make letters of the trade marks, and join them to their word.
_UNSEEN = regex.compile(r"[™℠\u200b\u2060\ufeff]")
# Nobody joins two long words, such as those of three-dimensional, unless a line's end split them.
_HYPHENATED = regex.compile(
    r"(?|\b(\w{1,3})[\-\u2010](\w+)|\b(\w++)[\-\u2010](?|(\d+|\w{1,2})\b|\r?\n *(\w+)))"
)
_LETTERS_OR_DIGITS = regex.compile(r"\d+|\D+")
_ACRONYM_PLURAL = regex.compile(r"s\b(?<=[A-Z]{2}s)")
_CAPITALS = regex.compile(r"\b\p{Lu}{2,3}\b(?<!\p{Lu}\W+\p{Lu}+)(?!\W+\p{Lu}{2})")
# Only these scripts' marks are accents that people leave out; elsewhere a mark is a vowel.
_ACCENT = regex.compile(r"(?<=[\p{Latin}\p{Greek}\p{Arabic}\p{Hebrew}])\p{Mn}+")
# Unicode takes no accent off these, yet people type them as plain letters.
_PLAIN_LETTERS = str.maketrans(
    dict(zip("łøıđðħæœþ", ["l", "o", "i", "d", "d", "h", "ae", "oe", "th"], strict=True))
)
_TURKISH_CAPITALS = str.maketrans("Iİ", "ıi")  # noqa: RUF001
# Stop lists hold it for the verb, but it is also a noun.
_ALSO_A_NOUN = {"will"}
_CONNECTORS = {"AND", "OR", "NOT"}
_LONGEST_TERM = 64


class Analyzer:
    """Stems words, folds accents, keeps references whole, and cuts unspaced scripts into pairs.

    With `before_layout_3`, a query gets the terms that an index from that time holds.
    """

    def __init__(self, language: str, before_layout_3: bool = False) -> None:
        self.language, self._algorithm = language, STEMMERS.get(language)
        self._earlier = before_layout_3
        self._without_stop_words = _stop_filter(self._algorithm)
        self._fold = _without_accents if before_layout_3 else folded
        self._expand = lru_cache(maxsize=1 << 18)(self._token_terms)

    def terms(self, text: str, indexing: bool = False) -> list[str]:
        """Terms in reading order, and then the acronyms that look like stop words, as IT does.

        `indexing` adds other ways to write a word: without accents, and joined or split.
        """
        if self._earlier:
            tokens = _EARLIER_TOKEN.findall(unicodedata.normalize("NFKC", text).casefold())
            return [term for token in tokens for term in self._expand(token, indexing)]
        text = singular_acronyms(_normalized(text))
        lower = (text.translate(_TURKISH_CAPITALS) if self.language == "tr" else text).casefold()
        tokens = _TOKEN.findall(lower)
        tokens += [word for word, _ in joined_words(lower)] if indexing else []
        terms = [term for token in tokens for term in self._expand(token, indexing)]
        capitals = (word for word in _CAPITALS.findall(text) if word not in _CONNECTORS)
        return terms + [word for word in capitals if not self._expand(word.casefold(), False)]

    def hashes(self, text: str, indexing: bool = False) -> Terms:
        """The terms as numbers, which is how stores and signals handle them."""
        return np.fromiter(map(crc32, map(str.encode, self.terms(text, indexing))), np.uint32)

    def marked(
        self, text: str, query: str, starts: Set[int] = frozenset()
    ) -> list[tuple[str, bool]]:
        """`text` in pieces, each with whether it is a word of the query or at one of `starts`."""
        wanted, pieces, end = set(self.terms(query)), [], 0
        for word in _WRITTEN_WORD.finditer(text):
            if word.start() in starts or wanted.intersection(self.terms(word[0], indexing=True)):
                pieces += [(text[end : word.start()], False), (word[0], True)]
                end = word.end()
        return [*pieces, (text[end:], False)]

    def _token_terms(self, token: str, indexing: bool) -> tuple[str, ...]:
        if _IS_UNSPACED.match(token):
            return (*token, *(token[start : start + 2] for start in range(len(token) - 1)))
        token = token[:_LONGEST_TERM]
        if _SEPARATOR.search(token):
            # "8.666/93" is found whole, and as 8666 by someone who writes "8666/1993".
            whole = _THOUSANDS.sub("", token)
            return tuple(dict.fromkeys([whole, *_SEPARATOR.split(whole)]))
        is_noun = token in _ALSO_A_NOUN and not self._earlier
        if not is_noun and not self._without_stop_words.analyze(token):
            return ()
        # Stemmers need the accents, so they are folded afterwards.
        stems = [self._fold(self._stem(token))]
        if indexing:
            stems.append(self._stem(self._fold(token)))
            # KX200 is found as KX-200, and s21 as section 21.
            if len(parts := _LETTERS_OR_DIGITS.findall(token)) == 2:
                stems += [term for part in parts for term in self._token_terms(part, False)]
        return tuple(dict.fromkeys(stems))

    def _stem(self, word: str) -> str:
        # A stemmer must not be shared between threads, and costs little to make.
        return Stemmer.Stemmer(self._algorithm, 0).stemWord(word) if self._algorithm else word


def written_words(text: str) -> list[str]:
    """Every word in lower case, with no stemming. In an unspaced script, every character."""
    words: list[str] = _WRITTEN_WORD.findall(_normalized(without_markup(text)).casefold())
    return words


def phrase_starts(text: str, phrase: Sequence[str]) -> set[int]:
    """Where each word begins that is part of this phrase of folded words."""
    found = [
        (x.start(), folded("".join(written_words(x[0])))) for x in _WRITTEN_WORD.finditer(text)
    ]
    words, size = [word for _, word in found], len(phrase)
    firsts = (at for at in range(len(words)) if words[at : at + size] == list(phrase))
    return {start for at in firsts for start, _ in found[at : at + size]}


def joined_words(text: str) -> list[tuple[str, str]]:
    """Each word that its hyphen may be left out of: written as one word, and as two."""
    found = _HYPHENATED.findall(text) if "-" in text or "\u2010" in text else []
    return [("".join(x), " ".join(x)) for x in found if not "".join(x).isdigit()]


def singular_acronyms(text: str) -> str:
    """A stemmer does not know that NDAs is a plural."""
    singular: str = _ACRONYM_PLURAL.sub("", text)
    return singular


@lru_cache(maxsize=1 << 18)
def folded(word: str) -> str:
    """A word in lower case, as it is typed on a keyboard with no accents."""
    return word if word.isascii() else _without_accents(word).translate(_PLAIN_LETTERS)


def _normalized(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", _UNSEEN.sub("", text))


def _stop_filter(algorithm: str | None) -> tantivy.TextAnalyzer:
    builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.raw())
    if algorithm in _WITH_STOP_WORDS:
        builder = builder.filter(tantivy.Filter.stopword(algorithm))
    return builder.build()


def _without_accents(word: str) -> str:
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", word)))
