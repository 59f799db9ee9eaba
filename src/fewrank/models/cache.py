"""Remembers model outputs on disk, in one SQLite shard for each model."""

import hashlib
import json
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from fewrank.records import Floats


class OutputCache:
    def __init__(self, folder: Path, fingerprint: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._shard = sqlite3.connect(folder / f"{fingerprint}.sqlite", timeout=60)
        # Not WAL, which breaks when machines share the folder over a network. A shard that has it
        # can give it up only while nobody else has the shard open.
        with suppress(sqlite3.OperationalError):
            self._shard.execute("PRAGMA journal_mode = DELETE")
        self._shard.executescript("""
            PRAGMA synchronous = NORMAL;
            CREATE TABLE IF NOT EXISTS outputs (key BLOB PRIMARY KEY, value BLOB);
        """)

    def get(self, inputs: Sequence[tuple[str, str]]) -> dict[tuple[str, str], Floats]:
        """The outputs known for these inputs."""
        select = "SELECT value FROM outputs WHERE key = ?"
        with self._shard:
            # One lock for them all.
            self._shard.execute("BEGIN")
            rows = [(x, self._shard.execute(select, [_key(x)]).fetchone()) for x in inputs]
        return {item: np.frombuffer(row[0], np.float32) for item, row in rows if row}

    def put(self, outputs: dict[tuple[str, str], Floats]) -> None:
        rows = [(_key(item), output.tobytes()) for item, output in outputs.items()]
        with self._shard:
            self._shard.executemany("INSERT OR IGNORE INTO outputs VALUES (?, ?)", rows)


def drop_other_shards(folder: Path, fingerprints: set[str]) -> None:
    for file in folder.glob("*.sqlite*"):
        if file.stem not in fingerprints:
            file.unlink(missing_ok=True)


def _key(item: tuple[str, str]) -> bytes:
    return hashlib.blake2b(json.dumps(item).encode(), digest_size=16).digest()
