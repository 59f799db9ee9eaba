"""Names the language of a collection."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import py3langid

SAMPLE_TEXTS = 120
_TEXTS_PER_GROUP = 3
_ENGLISH_MODEL_SHARE = 0.8


@dataclass(frozen=True)
class Language:
    """`code` is ISO 639 and picks the stemmer; `multilingual` picks the default models."""

    code: str
    multilingual: bool


def choose_language(setting: str, texts: Sequence[str]) -> Language:
    if setting != "auto":
        return Language(setting, setting != "en")
    stride = max(1, len(texts) // SAMPLE_TEXTS)
    sample = [text[:500] for text in texts[::stride]]
    # One short text is easily mistaken, so a few vote together.
    votes = Counter(
        py3langid.classify(" ".join(sample[start : start + _TEXTS_PER_GROUP]))[0]
        for start in range(0, len(sample), _TEXTS_PER_GROUP)
    )
    return Language(votes.most_common(1)[0][0], votes["en"] < _ENGLISH_MODEL_SHARE * votes.total())
