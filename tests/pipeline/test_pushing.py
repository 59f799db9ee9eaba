import pytest

from fewrank.activity.upkeep import record_outcome
from fewrank.releases.registry import changing
from fewrank.stages import pushing
from fewrank.workspace import Workspace


@pytest.mark.parametrize("lacking", [None, "a remote", "a run", "a change", "dvc"])
def test_only_a_workspace_that_can_push_records_its_release(tmp_path, monkeypatch, lacking):
    workspace, recorded = Workspace(tmp_path), []
    monkeypatch.setattr("fewrank.pipeline.snapshot.record_snapshot", recorded.append)
    (tmp_path / ".dvc").mkdir()
    (tmp_path / ".dvc/config").write_text("[core]\n" + "remote = shelf" * (lacking != "a remote"))
    if lacking != "a run":
        record_outcome(workspace, "run", "It ran.")
    with changing(workspace) as state:
        state.version += lacking != "a change"
    if lacking == "dvc":
        monkeypatch.setattr(pushing, "find_spec", lambda _: None)
    pushing.make_ready_to_push(workspace)
    assert recorded == ([] if lacking else [workspace])
