"""Turns text into keyword terms. Stores match terms as given, so all of them rank alike."""

import unicodedata
from functools import lru_cache
from zlib import crc32

import numpy as np
import regex
import Stemmer
import tantivy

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

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]"
_TOKEN = regex.compile(rf"(?V1)[{_UNSPACED}]+|\d+(?:[.,/:\-]\d+)+|{_LETTER}+")
_SHOWN_WORD = regex.compile(_TOKEN.pattern.replace("]+|", "]|", 1))
_IS_UNSPACED = regex.compile(rf"[{_UNSPACED}]")
_THOUSANDS = regex.compile(r"(?<=\d)[.,](?=\d{3}(?!\d))")
_SEPARATOR = regex.compile(r"[.,/:\-]")
# Only these scripts' marks are accents that people leave out; elsewhere a mark is a vowel.
_ACCENT = regex.compile(r"(?<=[\p{Latin}\p{Greek}\p{Arabic}\p{Hebrew}])\p{Mn}+")
_LONGEST_TERM = 64


class Analyzer:
    """Stems words, folds accents, keeps references whole, and cuts unspaced scripts into pairs."""

    def __init__(self, language: str) -> None:
        self.language, self._algorithm = language, STEMMERS.get(language)
        self._without_stop_words = _stop_filter(self._algorithm)
        self._expand = lru_cache(maxsize=1 << 18)(self._token_terms)

    def terms(self, text: str, indexing: bool = False) -> list[str]:
        """Terms in reading order. `indexing` adds the stems of the words without their accents."""
        tokens = _TOKEN.findall(unicodedata.normalize("NFKC", text).casefold())
        return [term for token in tokens for term in self._expand(token, indexing)]

    def hashes(self, text: str, indexing: bool = False) -> Terms:
        """The terms as numbers, which is how stores and signals handle them."""
        return np.fromiter(map(crc32, map(str.encode, self.terms(text, indexing))), np.uint32)

    def marked(self, text: str, query: str) -> list[tuple[str, bool]]:
        """`text` in pieces, each with whether it is a word of the query."""
        wanted, pieces, end = set(self.terms(query)), [], 0
        for word in _SHOWN_WORD.finditer(text):
            if wanted.intersection(self.terms(word[0], indexing=True)):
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
        if not self._without_stop_words.analyze(token):
            return ()
        # Stemmers need the accents, so they are folded afterwards.
        stem = _fold(self._stem(token))
        return tuple(dict.fromkeys([stem, self._stem(_fold(token))])) if indexing else (stem,)

    def _stem(self, word: str) -> str:
        # A stemmer must not be shared between threads, and costs little to make.
        return Stemmer.Stemmer(self._algorithm, 0).stemWord(word) if self._algorithm else word


def _stop_filter(algorithm: str | None) -> tantivy.TextAnalyzer:
    builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.raw())
    if algorithm in _WITH_STOP_WORDS:
        builder = builder.filter(tantivy.Filter.stopword(algorithm))
    return builder.build()


def _fold(word: str) -> str:
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", word)))
