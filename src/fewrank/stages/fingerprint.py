"""Writes a file for each stage, which changes when something DVC cannot see calls for a rerun."""

from pathlib import Path

from fewrank.ingest.tables import files_under
from fewrank.params import Params
from fewrank.pipeline.fingerprints import code_fingerprint
from fewrank.releases.registry import read_state, release_of
from fewrank.stages.artifacts import STAGES, Artifacts
from fewrank.storage import digest, write_json


def run(artifacts: Artifacts, params: Params) -> None:
    workspace = artifacts.workspace
    state = read_state(workspace)
    live = state.record(state.live)
    local_models = (Path(name) for name in (params.models.encoder, params.models.reranker))
    further = {
        # DVC hashes data/raw after ingest has read it, and would miss an edit made in between.
        "ingest": digest(*files_under(workspace.raw)),
        "base": [digest(*files_under(workspace.root / folder)) for folder in local_models],
        "release": {
            "rolled_back": state.rolled_back,
            "damaged": live is not None and not release_of(workspace, live).is_whole(False),
            "experiment": artifacts.in_experiment,
        },
    }
    artifacts.fingerprints.mkdir(parents=True, exist_ok=True)
    for stage in STAGES[1:]:
        facts = [code_fingerprint(f"stages.{stage}"), further.get(stage)]
        write_json(artifacts.fingerprints / stage, facts)
