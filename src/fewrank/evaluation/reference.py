"""What a release was measured on, which monitoring later compares with."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

from fewrank.records import Query
from fewrank.storage import read_json, write_json


@dataclass(frozen=True)
class Reference:
    """`scores` has each metric's value for each of the test `queries`. `trained` are the texts of
    the training queries."""

    queries: list[Query] = field(default_factory=list)
    scores: dict[str, list[float]] = field(default_factory=dict)
    trained: list[str] = field(default_factory=list)

    @classmethod
    def load(cls, path: Path) -> "Reference":
        if not path.exists():
            return cls()
        saved = read_json(path)
        return cls([Query(**each) for each in saved["queries"]], saved["scores"], saved["trained"])

    def save(self, path: Path) -> None:
        write_json(path, asdict(self))
