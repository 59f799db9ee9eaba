"""Makes a workspace from the one at the root of the repository."""

import logging
import shutil
import subprocess
from pathlib import Path

from dvc.repo import Repo

from fewrank.errors import WorkspaceError
from fewrank.storage import copy_tree
from fewrank.workspace import FORMAT_FILE, Workspace

_FILES = ("dvc.yaml", "params.yaml", "flows/pipeline.py", FORMAT_FILE)
_IGNORED = "/.cache/\n/artifacts/\n/releases/\n__pycache__/\n"


def create_workspace(folder: Path, sample: bool) -> Workspace:
    """Nothing that is already in `folder` is overwritten."""
    workspace, template = Workspace(folder.resolve()), _template()
    taken = [name for name in _FILES if (workspace.root / name).exists()]
    if sample:
        taken += [f"data/raw/{path.name}" for path in workspace.raw.glob("*")]
    if taken:
        raise WorkspaceError(f"{folder} already holds {taken[0]}. Choose another folder.")
    workspace.raw.mkdir(parents=True, exist_ok=True)
    if not (workspace.root / ".dvc").exists():
        _start_dvc(workspace.root)
    with (workspace.root / ".gitignore").open("a") as ignored:
        ignored.write("\n" * bool(ignored.tell()) + _IGNORED)
    if sample:
        copy_tree(template / "data" / "raw", workspace.raw)
        if not (notice := workspace.raw.parent / "README.md").exists():
            shutil.copyfile(template / "data" / "README.md", notice)
    for name in _FILES:
        (workspace.root / name).parent.mkdir(exist_ok=True)
        shutil.copyfile(template / name, workspace.root / name)
    return workspace


def _template() -> Path:
    """A wheel carries a copy of the repository's workspace; a checkout is the original."""
    package = Path(__file__).parents[1]
    return package / "template" if (package / "template").is_dir() else package.parents[1]


def _start_dvc(root: Path) -> None:
    """DVC needs git for experiments, so a folder that git does not track gets a repository."""

    def git(*arguments: str) -> int:
        return subprocess.run(["git", *arguments], cwd=root, capture_output=True).returncode

    has_git = shutil.which("git") is not None
    # check-ignore answers 1 for a path that a repository would track.
    if has_git and git("check-ignore", "dvc.yaml") != 1:
        git("init")
    # DVC's advice on what to do next is not fewrank's.
    logging.getLogger("dvc").setLevel(logging.WARNING)
    subdir = has_git and not (root / ".git").exists()
    with (
        Repo.init(str(root), no_scm=not has_git, subdir=subdir) as repo,
        repo.config.edit() as config,
    ):
        config["core"].update(analytics=False, check_update=False)
