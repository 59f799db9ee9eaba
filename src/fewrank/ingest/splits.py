"""Assigns queries to splits so that no query ever moves, and copies stay together."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from fewrank.errors import DataError
from fewrank.ingest.validation import one_of
from fewrank.records import Split, plain_text
from fewrank.search.near_copies import NEAR_COPY, LetterTriples
from fewrank.storage import merge_by_line, write_text

SPLIT_NAMES: dict[str, Split] = {
    "train": "train", "training": "train", "test": "test", "testing": "test", "eval": "test",
    "valid": "valid", "validation": "valid", "val": "valid", "dev": "valid",
}  # fmt: skip
SPLIT_RULE = one_of("split", list(SPLIT_NAMES), "split is not train, valid or test")


def split_named(name: str) -> Split | None:
    """The split that the name of a file or a sheet gives, as `qrels.test.tsv` does."""
    named = (SPLIT_NAMES.get(word) for word in re.findall("[a-z]+", name.casefold())[::-1])
    return next(filter(None, named), None)


def query_hash(text: str) -> str:
    return hashlib.sha256(plain_text(text).encode()).hexdigest()[:16]


def assign_splits(
    texts: Sequence[str],
    given: Sequence[Split | None],
    placed: Mapping[str, Split],
    test_share: float,
) -> tuple[list[Split], list[str]]:
    """The split and the group of each query. The order of the queries makes no difference.

    A given split comes first, and then one that is `placed` under the query's hash. A new query
    takes the split of its near-copies, and with none its hash decides.
    """
    hashes, triples = list(map(query_hash, texts)), LetterTriples(texts)
    splits = [own or placed.get(key) for own, key in zip(given, hashes, strict=True)]
    order = sorted(range(len(texts)), key=lambda at: (splits[at] is None, hashes[at]))
    groups, assigned = [*hashes], list[Split](["train"] * len(texts))
    positions = np.argsort(order)
    for position, at in enumerate(order):
        near = np.flatnonzero((triples.overlaps(texts[at]) >= NEAR_COPY) & (positions < position))
        assigned[at] = "test" if int(hashes[at], 16) / 16**16 < test_share else "train"
        if len(near):
            first = near[positions[near].argmin()]
            # A near-copy of a test query must not train, even if it is near a training query too.
            tested = any(assigned[other] == "test" for other in near)
            groups[at], assigned[at] = groups[first], "test" if tested else assigned[first]
        assigned[at] = splits[at] or assigned[at]
    return assigned, groups


def read_placed(path: Path) -> dict[str, Split]:
    """Where a merge left a query on both sides it trains, as it already has on one of them."""
    placed: dict[str, Split] = {}
    lines = path.read_text("utf-8-sig", "replace").splitlines() if path.exists() else []
    for number, line in enumerate(lines, 1):
        match line.split():
            case [key, split] if split in SPLIT_NAMES:
                if placed.get(key, "test") == "test":
                    placed[key] = SPLIT_NAMES[split]
            case [_, *_]:
                raise DataError(f"{path}, line {number}: not a hash and a split. Delete the line.")
    return placed


def record_placed(path: Path, new: Mapping[str, Split]) -> None:
    known = read_placed(path)
    if not new.keys() <= known.keys():
        merge_by_line(path)
        write_text(path, "".join(f"{k} {x}\n" for k, x in sorted({**new, **known}.items())))
