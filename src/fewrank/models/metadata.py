"""Puts metadata before a text (Teschke, 2019), in one way for training and for serving."""

import unicodedata
from collections.abc import Mapping, Sequence

from fewrank.models.tokenizer import ModelTokenizer

_PREFIX_SHARE = 1 / 3
_UNTAGGED = str.maketrans("[]", "()")


def with_metadata(
    texts: Sequence[str],
    metadata: Sequence[Mapping[str, str]],
    columns: Sequence[str],
    tokenizer: ModelTokenizer,
) -> list[str]:
    """Each text as `[column] value ... [text] text`, without the tags of missing values.

    Values are cut so that the prefix takes at most a third of what the encoder reads.
    """
    if not columns:
        return list(texts)
    tags = [f"[{_untagged(column)}]" for column in columns]
    room = tokenizer.room("document") * _PREFIX_SHARE - len(tokenizer.bare(["[text]"])[0])
    tag_sizes = [len(encoding) for encoding in tokenizer.bare(tags)]
    rows = [{name.casefold(): value for name, value in each.items()} for each in metadata]
    prefixes, left = [""] * len(texts), [int(room)] * len(texts)
    for number, (column, tag, tag_size) in enumerate(zip(columns, tags, tag_sizes, strict=True)):
        values = [_untagged(row.get(column.casefold(), "")[:1000]) for row in rows]
        for at, (value, tokens) in enumerate(zip(values, tokenizer.bare(values), strict=True)):
            # An even share of what earlier columns left, or all that is left if that is too few.
            share = left[at] // (len(columns) - number) - tag_size
            size = min(len(tokens), max(share, min(4, left[at] - tag_size)))
            if size > 0:
                prefixes[at] += f"{tag} {value[: tokens.offsets[size - 1][1]]} "
                left[at] -= tag_size + size
    return [f"{prefix}[text] {_untagged(x)}" for prefix, x in zip(prefixes, texts, strict=True)]


def _untagged(text: str) -> str:
    """Only tags hold square brackets, so no text can pass for one."""
    return unicodedata.normalize("NFKC", text).translate(_UNTAGGED)
