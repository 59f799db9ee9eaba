"""Deletes old versions of stage outputs from DVC's cache, and lists the remotes."""

import shutil
from collections.abc import Callable
from pathlib import Path

from dvc.repo import Repo

from fewrank.storage import read_json
from fewrank.workspace import Workspace

# Each stage's folder of documents holds one of these, and no folder of a user's does.
_STAGE_FILES = {"teaching.json", "statistics.npz"}


def delete_cached_versions(workspace: Workspace, is_unwanted: Callable[[str], bool]) -> None:
    """Delete every cached version of the stage outputs whose names are unwanted.

    `dvc gc` would also delete old versions of the user's own data, which may be the only copies.
    """
    with Repo(str(workspace.root)) as repo, repo.lock:
        cache = repo.cache.local
        for listing in Path(cache.path).glob("*/*.dir"):
            entries = read_json(listing)
            if _STAGE_FILES & {Path(entry["relpath"]).name for entry in entries}:
                for entry in entries:
                    if is_unwanted(entry["relpath"]):
                        Path(cache.oid_to_path(entry["md5"])).unlink(missing_ok=True)
        # Its records would have DVC restore what is gone, in place of running the stage.
        shutil.rmtree(repo.stage_cache.cache_dir, ignore_errors=True)


def remotes(workspace: Workspace) -> list[str]:
    with Repo(str(workspace.root)) as repo:
        return sorted(repo.config["remote"])
