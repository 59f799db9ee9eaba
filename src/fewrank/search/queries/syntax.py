"""Finds a query's operators: "a phrase", -word and -"a phrase". The rest is ordinary text."""

from dataclasses import dataclass

import regex

from fewrank.search.analysis import UNSPACED, folded, written_words

# A mark that touches a word on its outer side is one for inches, or is in a name.
_IN_WORD = rf"[\w--[{UNSPACED}]]"
_QUOTED = rf'(?<!{_IN_WORD})["“„«](?P<quoted>[^"“”„«»]*)["”“»](?!{_IN_WORD})'
# Not a dash that a later one closes, as in Smith -v- Jones, nor the bullet of a pasted list.
_WORD = r"(?<!\n\h*-)(?!(?<=\A-).*\n\h*-)(?![^\n\-]*\w-(?:\s(?!and|or)|$))(?P<word>\p{L}\S*)"
_OPERATOR = regex.compile(rf"(?V1)(?P<minus>(?<!\S)-)?{_QUOTED}|(?P<minus>(?<!\S)-){_WORD}")

Phrase = tuple[str, ...]
"""Folded words, in their order."""


@dataclass(frozen=True)
class Operators:
    required: frozenset[Phrase] = frozenset()
    excluded_phrases: frozenset[Phrase] = frozenset()
    excluded_words: frozenset[str] = frozenset()

    def __len__(self) -> int:
        return len(self.required) + len(self.excluded_phrases) + len(self.excluded_words)


@dataclass(frozen=True)
class ParsedQuery:
    """`pieces` make up the query without what it excludes. Each says whether it is in quotes."""

    pieces: list[tuple[str, bool]]
    operators: Operators

    @property
    def unquoted(self) -> str:
        return " ".join(text for text, quoted in self.pieces if not quoted)


def parse(text: str) -> ParsedQuery:
    pieces, end = list[tuple[str, bool]](), 0
    required, phrases, words = list[Phrase](), list[Phrase](), list[str]()
    for match in _OPERATOR.finditer(text) if regex.search(r'["“„«\-]', text) else ():
        if not (phrase := phrase_of(match["quoted"] or match["word"] or "")):
            continue
        pieces.append((text[end : match.start()], False))
        end = match.end()
        if not match["minus"]:
            pieces.append((match[0], True))
            required.append(phrase)
        elif match["quoted"] or len(phrase) > 1 or any(map(str.isdigit, phrase[0])):
            phrases.append(phrase)
        else:
            words.append(match["word"])
    operators = Operators(frozenset(required), frozenset(phrases), frozenset(words))
    return ParsedQuery([*pieces, (text[end:], False)], operators)


def phrase_of(text: str) -> Phrase:
    return tuple(map(folded, written_words(text)))
