"""Where everything lives in a workspace."""

import os
from dataclasses import dataclass
from pathlib import Path

from fewrank.errors import WorkspaceError

FORMAT_VERSION = 1
FORMAT_FILE = ".fewrank"


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def at(cls, folder: str | os.PathLike[str]) -> "Workspace":
        root = Path(folder).resolve()
        if not (root / FORMAT_FILE).is_file():
            raise WorkspaceError(
                f"{root} is not a fewrank workspace. "
                "Name one with -C, or make one with `fewrank init DIR`."
            )
        version = (root / FORMAT_FILE).read_text().strip()
        if version != str(FORMAT_VERSION):
            raise WorkspaceError(
                f"{root} has workspace format {version}, and this fewrank reads format "
                f"{FORMAT_VERSION}. Upgrade fewrank."
            )
        return cls(root)

    @property
    def params(self) -> Path:
        return self.root / "params.yaml"

    @property
    def raw(self) -> Path:
        return self.root / "data" / "raw"

    @property
    def artifacts(self) -> Path:
        """Stage outputs. DVC deletes them before a stage runs, so nothing is served from here."""
        return self.root / "artifacts"

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    @property
    def releases(self) -> Path:
        """Live state, which DVC never touches."""
        return self.root / "releases"

    @property
    def cache(self) -> Path:
        """Vectors and reranker scores. Safe to delete, and to share between workspaces."""
        return Path(os.environ.get("FEWRANK_CACHE") or self.root / ".cache")

    @property
    def live_snapshot(self) -> Path:
        """The live release as DVC versions it, from which a fresh clone starts."""
        return self.artifacts / "live"

    @property
    def verdict(self) -> Path:
        return self.reports / "verdict.json"
