"""Makes a workspace from the one at the root of the repository."""

import filecmp
import io
import logging
import shutil
import subprocess
from itertools import count
from pathlib import Path

from dvc.repo import Repo
from ruamel.yaml import YAML

from fewrank.errors import WorkspaceError
from fewrank.storage import add_lines, copy_tree
from fewrank.workspace import FORMAT_FILE, Workspace

_PIPELINE_FILES = (
    "dvc.yaml", "flows/pipeline.py", "flows/upkeep.py", "flows/prefect.yaml", "flows/compose.yaml",
)  # fmt: skip
_FILES = (*_PIPELINE_FILES, "params.yaml", FORMAT_FILE)
_IGNORED = (
    "/.cache/",
    "/artifacts/",
    "/logs/",
    "/releases/",
    "__pycache__/",
)


def create_workspace(folder: Path, sample: bool) -> Workspace:
    """Nothing that is already in `folder` is overwritten."""
    workspace, template = Workspace(folder.resolve()), _template()
    taken = [name for name in _FILES if (workspace.root / name).exists()]
    if sample:
        taken += [f"data/raw/{path.name}" for path in workspace.raw.glob("*")]
    if taken:
        raise WorkspaceError(f"{folder} already holds {taken[0]}. Choose another folder.")
    # Copies of the grades lie in releases, stage outputs and caches alike.
    workspace.root.mkdir(0o700, parents=True, exist_ok=True)
    workspace.raw.mkdir(parents=True, exist_ok=True)
    if not (workspace.root / ".dvc").exists():
        _start_dvc(workspace.root)
    _ignore(workspace)
    if sample:
        copy_tree(template / "data" / "raw", workspace.raw)
        if not (notice := workspace.raw.parent / "README.md").exists():
            shutil.copyfile(template / "data" / "README.md", notice)
    for name in _FILES:
        (workspace.root / name).parent.mkdir(exist_ok=True)
        shutil.copyfile(template / name, workspace.root / name)
    return workspace


def upgrade_workspace(workspace: Workspace) -> list[str]:
    """Bring the pipeline's files up to this version. Returns the names of the old ones, kept aside.

    Parameters keep their values and comments, and gain the new keys.
    """
    template, yaml, kept = _template(), YAML(), []
    for name in _PIPELINE_FILES:
        file = workspace.root / name
        if file.exists() and not filecmp.cmp(file, template / name, shallow=False):
            names = (f"{name}.old{number or ''}" for number in count())
            kept.append(next(x for x in names if not (workspace.root / x).exists()))
            file.rename(workspace.root / kept[-1])
        shutil.copyfile(template / name, file)
    given, text = yaml.load(workspace.params), io.StringIO()
    yaml.dump(
        {k: x for k, x in yaml.load(template / "params.yaml").items() if k not in given}, text
    )
    if text.getvalue().strip() != "{}":
        with workspace.params.open("a", encoding="utf-8") as stream:
            stream.write("\n" + text.getvalue())
    _ignore(workspace)
    shutil.copyfile(template / FORMAT_FILE, workspace.root / FORMAT_FILE)
    return kept


def _ignore(workspace: Workspace) -> None:
    add_lines(workspace.root / ".gitignore", _IGNORED)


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
