"""Chooses the metadata columns that go before a labelled text."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fewrank.errors import ParamsError
from fewrank.evaluation.steps import Step, as_set, validate_theme_step
from fewrank.models.metadata import with_metadata
from fewrank.models.transformer import Encoder
from fewrank.training.themes.head import HeadRecipe, validated_themes, with_best_strength
from fewrank.training.themes.labelled import Labelled

_MOST_COLUMNS = 6
_FILLED_SHARE = 0.25


def choose_columns(
    labelled: Labelled,
    encoder: Encoder,
    setting: list[str] | str,
    giveaways: Sequence[str],
    seed: int,
) -> tuple[list[str], list[Step]]:
    """With "auto", the fullest columns together, if they gain over the text alone."""
    filled = Counter(column for row in labelled.metadata for column in row)
    if isinstance(setting, list):
        if unknown := [x for x in setting if x.casefold() not in map(str.casefold, filled)]:
            raise ParamsError(
                f"themes.metadata names {unknown[0]!r}, which no label has. "
                f"They have: {', '.join(sorted(filled)) or 'no metadata'}."
            )
        return setting, [as_set(_name(setting), True)] * bool(setting)
    if not (columns := usable_columns(labelled, giveaways)):
        return [], []
    rows = labelled.sample(seed)
    texts, metadata = [labelled.texts[at] for at in rows], [labelled.metadata[at] for at in rows]

    def hits_with(chosen: list[str]) -> NDArray[np.bool_]:
        shown = with_metadata(texts, metadata, chosen, encoder.tokenizer)
        recipe, vectors = HeadRecipe(labelled.multi_label), encoder.encode(shown, "document")
        return with_best_strength(recipe, vectors, labelled.targets[rows])[1]

    without = hits_with([])
    if not len(without):
        return [], []
    themes = validated_themes(labelled.targets[rows])
    step = validate_theme_step(_name(columns), hits_with(columns), without, themes)
    return columns if step.kept else [], [step]


def usable_columns(labelled: Labelled, giveaways: Sequence[str]) -> list[str]:
    """The fullest ones."""
    filled = Counter(column for row in labelled.metadata for column in row)
    return [
        column
        for column in sorted(filled, key=lambda column: (-filled[column], column))
        # Tomorrow's dates are never among those that were learned.
        if column not in (*giveaways, "date")
        and filled[column] >= _FILLED_SHARE * len(labelled.texts)
    ][:_MOST_COLUMNS]


def _name(columns: list[str]) -> str:
    return f"Metadata before the text ({', '.join(columns)})"
