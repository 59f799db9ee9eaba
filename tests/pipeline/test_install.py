import json
import sys
import sysconfig

import pytest
from support import ROOT, command, fewrank_json, make_quick, repro

from fewrank.errors import WorkspaceError
from fewrank.pipeline.create import create_workspace
from fewrank.pipeline.dag import stage_names
from fewrank.workspace import Workspace


def test_a_wheel_elsewhere_reaches_by_dvc_repro_the_release_of_fewrank_run(
    trained, tiny_model, tmp_path
):
    command(
        ROOT,
        "uv",
        "build",
        "--wheel",
        "--no-build-isolation",
        "--python",
        sys.executable,
        "--out-dir",
        tmp_path,
    )
    command(tmp_path, sys.executable, "-m", "venv", "--without-pip", "env")
    scripts, [wheel] = tmp_path / "env/bin", tmp_path.glob("*.whl")
    command(tmp_path, "uv", "pip", "install", "--no-deps", "--python", scripts / "python", wheel)
    # The dependencies are borrowed. The checkout is not, since their folder's .pth files go unread.
    [packages] = tmp_path.glob("env/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    where = command(tmp_path, scripts / "python", "-c", "import fewrank; print(fewrank.__file__)")
    assert where.stdout.startswith(str(packages))

    command(tmp_path, scripts / "fewrank", "init", "w", "--sample")
    workspace = make_quick(Workspace.at(tmp_path / "w"), tiny_model)
    repro(workspace, scripts)
    assert fewrank_json(workspace, "status")["live"] == fewrank_json(trained, "status")["live"]
    found = command(workspace.root, scripts / "fewrank", "search", "deposit", "--json").stdout
    assert json.loads(found) == fewrank_json(trained, "search", "deposit")
    assert str(packages) not in (workspace.root / "dvc.lock").read_text()


@pytest.mark.parametrize(
    ("folder", "own_repository"), [(".", True), ("a/b", False), ("ignored", True)]
)
def test_a_workspace_can_be_made_in_a_git_repository(tmp_path, folder, own_repository):
    command(tmp_path, "git", "init")
    (tmp_path / ".gitignore").write_text("ignored")
    workspace = create_workspace(tmp_path / folder, sample=False)
    assert stage_names(workspace)[-1] == "release"
    assert (workspace.root / ".git").exists() == own_repository
    assert "ignored" in (tmp_path / ".gitignore").read_text().splitlines()


def test_a_workspace_can_be_made_without_git(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert stage_names(create_workspace(tmp_path, sample=False))[-1] == "release"


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "data/raw").mkdir(parents=True)
    (tmp_path / "data/raw/documents.csv").write_text("mine")
    with pytest.raises(WorkspaceError, match=r"already holds data/raw/documents\.csv"):
        create_workspace(tmp_path, sample=True)
    create_workspace(tmp_path, sample=False)
    with pytest.raises(WorkspaceError, match=r"already holds dvc\.yaml"):
        create_workspace(tmp_path, sample=False)
    assert (tmp_path / "data/raw/documents.csv").read_text() == "mine"
