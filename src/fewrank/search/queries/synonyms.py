"""The team's synonyms, which add to a query the other ways to say what it says."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from fewrank.records import Synonym
from fewrank.search.analysis import Analyzer, singular_acronyms, written_words


class Synonyms:
    """A term and all of its synonyms stand for each other."""

    def __init__(self, rows: Sequence[Synonym], analyzer: Analyzer) -> None:
        self._analyzer = analyzer
        groups = defaultdict[tuple[str, ...], list[str]](list)
        for row in rows:
            groups[self._key(singular_acronyms(row.term))] += [row.term, row.synonym]
        self._others = defaultdict[tuple[str, ...], list[str]](list)
        for group in groups.values():
            by_key = {self._key(singular_acronyms(text)): text for text in group}
            for key in by_key:
                self._others[key] += [text for other, text in by_key.items() if other != key]
        self._longest = max(map(len, self._others), default=0)
        self.words = {word for group in groups.values() for word in written_words(" ".join(group))}

    def replacements(self, text: str) -> Iterator[tuple[str, str]]:
        """The words of `text` that have a synonym, with each synonym. The longest match wins."""
        text = singular_acronyms(text)
        words, key, start = written_words(text), self._key(text), 0
        while start < len(key):
            ends = range(min(len(key), start + self._longest), start, -1)
            end = next((end for end in ends if key[start:end] in self._others), start + 1)
            found = " ".join(words[start:end])
            # "It" is not "IT", which alone has terms.
            if self._analyzer.terms(found) or found.upper() in text:
                yield from ((found, other) for other in self._others.get(key[start:end], ()))
            start = end

    def _key(self, text: str) -> tuple[str, ...]:
        return tuple(" ".join(self._analyzer.terms(word)) or word for word in written_words(text))
