"""What a release was trained and measured on, which the gate and the monitor later go by."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

from fewrank.records import Query, Run, plain_text
from fewrank.storage import digest, read_json, write_json


@dataclass(frozen=True)
class Reference:
    """`scores` has each metric's value for each of the test `queries`, and `untuned` is the untuned
    search's run on them. `trained` are the texts of the training queries, and `labelled` the
    hashes of the training labels' texts, which older releases lack."""

    queries: list[Query] = field(default_factory=list)
    scores: dict[str, list[float]] = field(default_factory=dict)
    trained: list[str] = field(default_factory=list)
    labelled: list[str] | None = None
    untuned: Run = field(default_factory=dict)

    @classmethod
    def load(cls, path: Path) -> "Reference":
        if not path.exists():
            return cls()
        saved = read_json(path)
        return cls(**saved | {"queries": [Query(**each) for each in saved["queries"]]})

    def save(self, path: Path) -> None:
        write_json(path, asdict(self))


def label_hash(text: str) -> str:
    return digest(salt=plain_text(text))
