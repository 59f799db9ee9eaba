"""The grades on offer to a team that has not written a scale of its own."""

import math

from fewrank.params import Level

_LOWEST_TOP, _MOST_KEYS, _WIDE_STEPS = 2, 9, 4
_NONE = "Not relevant", "It would not help with this query."
_BARELY = "Barely related", "It touches the subject in passing."
_RELATED = "Related", "It is on the subject, but does not help with this query."
_PARTLY = "Partly relevant", "It answers a small part of the query."
_RELEVANT = "Relevant", "It helps with the query, though you would look further."
_VERY = "Very relevant", "It answers most of the query."
_BEST = "Best", "It is just what was sought, and belongs at the top."
_RELEVANT_WORDS = {1: [_RELEVANT], 2: [_RELEVANT, _BEST], 3: [_PARTLY, _RELEVANT, _BEST]}


def default_scale(highest_given: float, relevant_grade: float) -> list[Level]:
    """From 0 to 2, or further where grades already go further, so that old and new ones compare."""
    top = math.ceil(max(_LOWEST_TOP, highest_given, relevant_grade))
    steps = top if top <= _MOST_KEYS else _WIDE_STEPS
    grades = [round(top * step / steps) for step in range(steps + 1)]
    relevant = sum(grade >= relevant_grade for grade in grades)
    words = [
        _NONE,
        *_stretched([_BARELY, _RELATED], steps - relevant),
        *_RELEVANT_WORDS.get(
            relevant, [*_stretched([_PARTLY, _RELEVANT, _VERY], relevant - 1), _BEST]
        ),
    ]
    return [
        Level(grade=grade, name=name, guidance=guidance)
        for grade, (name, guidance) in zip(grades, words, strict=True)
    ]


def _stretched(words: list[tuple[str, str]], count: int) -> list[tuple[str, str]]:
    return [words[math.ceil(len(words) * step / count) - 1] for step in range(1, count + 1)]
