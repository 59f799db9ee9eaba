"""Finds metadata that gives a label away."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from fewrank.records import Label, plain_text

_TOO_GOOD = 0.98
_FEWEST_LABELS = 10


def giveaway_columns(labels: Sequence[Label]) -> list[str]:
    """Columns that hold the theme's name, or whose value all but always goes with one theme.

    Such a column is usually filled in after labelling, and so is absent when it is needed.
    """
    themes: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for label in labels:
        for column, value in label.metadata.items():
            themes[column][value][label.theme] += 1
    return [name for name in sorted(themes) if _gives_away(themes[name], len(labels))]


def _gives_away(themes_of: dict[str, Counter[str]], labels: int) -> bool:
    # A value that occurs once goes with one theme by necessity, unless it spells that theme.
    telling = [
        themes
        for value, themes in themes_of.items()
        if themes.total() > 1 or plain_text(value[:200]) == plain_text(next(iter(themes)))
    ]
    covered = sum(themes.total() for themes in telling)
    agreeing = sum(max(themes.values()) for themes in telling)
    return covered >= max(_FEWEST_LABELS, labels / 2) and agreeing >= _TOO_GOOD * covered
