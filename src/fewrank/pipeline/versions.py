"""Deletes old versions of stage outputs from DVC's cache, and lists the remotes."""

import re
import shutil
from collections.abc import Callable
from pathlib import Path

from dvc.repo import Repo

from fewrank.storage import read_json
from fewrank.workspace import Workspace

# Each stage's folder of documents holds one of these, and no folder of a user's does.
_STAGE_FILES = {"teaching.json", "statistics.npz", "holdings.json"}
_REPORT_OPENING = re.compile(rb"\s*<!doctype html>.*<title>fewrank report</title>", re.DOTALL)


def delete_cached_versions(workspace: Workspace, is_unwanted: Callable[[str], bool]) -> None:
    """Delete every cached version of the stage outputs whose names are unwanted, and of the report.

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
        # The report is an output by itself, so no listing names it.
        for file in Path(cache.path).glob("*/*"):
            with file.open("rb") as stream:
                is_report = _REPORT_OPENING.match(stream.read(500))
            if is_report:
                file.unlink()
        # Its records would have DVC restore what is gone, in place of running the stage.
        shutil.rmtree(repo.stage_cache.cache_dir, ignore_errors=True)


def remotes(workspace: Workspace) -> list[str]:
    with Repo(str(workspace.root)) as repo:
        return sorted(repo.config["remote"])
