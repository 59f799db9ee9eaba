"""Shared data, and ways to drive a workspace."""

import csv
import importlib
import json
import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

from ruamel.yaml import YAML

from fewrank.params import load_params
from fewrank.pipeline.create import create_workspace
from fewrank.search.analysis import Analyzer
from fewrank.search.index import Indexer
from fewrank.search.searcher import Searcher
from fewrank.stages.artifacts import STAGES, Artifacts
from fewrank.storage import read_json

ROOT = Path(__file__).parents[1]
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
TEXTS = [
    "The landlord kept the deposit after the tenancy ended.",
    "A nurse was dismissed for reporting unsafe staffing levels.",
    "The shipment of timber arrived three weeks late.",
    "Planning permission for the wind farm was refused.",
    "Customer records were sold to advertisers without consent.",
    "Damp and mould made the flat unfit to live in.",
]


def command(folder, *arguments, scripts=None, check=True):
    path = [scripts or "", sysconfig.get_path("scripts"), os.environ["PATH"]]
    identity = {
        f"GIT_{role}_{part}": "test"
        for role in ("AUTHOR", "COMMITTER")
        for part in ("NAME", "EMAIL")
    }
    environment = os.environ | identity | {"PATH": os.pathsep.join(filter(None, map(str, path)))}
    done = subprocess.run(
        list(map(str, arguments)), cwd=folder, env=environment, capture_output=True, text=True
    )
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def fewrank(workspace, *arguments, check=True):
    return command(workspace.root.parent, "fewrank", "-C", workspace.root, *arguments, check=check)


def fewrank_json(workspace, *arguments):
    return json.loads(fewrank(workspace, *arguments, "--json").stdout)


def repro(workspace, scripts=None):
    """Run `dvc repro`, and return the stages that did work."""
    output = command(workspace.root, "dvc", "repro", scripts=scripts).stdout
    return re.findall(r"Running stage '(\w+)'", output)[1:]


def set_params(workspace, **changes):
    yaml = YAML()
    params = yaml.load(workspace.params)
    for key, value in changes.items():
        params[key] = {**params[key], **value} if isinstance(value, dict) else value
    yaml.dump(params, workspace.params)


def make_quick(workspace, encoder):
    set_params(
        workspace,
        models={"encoder": str(encoder), "reranker": "none"},
        themes={"steps": 4},
        retriever={"steps": 6, "learning_rate": 3e-4},
    )
    return workspace


def quick_workspace(folder, encoder, sample=True):
    return make_quick(create_workspace(folder, sample), encoder)


def run_stages(workspace, *names):
    """Run stages in this process, which is far quicker than DVC, and return the verdict."""
    artifacts, outputs = Artifacts(workspace), YAML().load(workspace.root / "dvc.yaml")["stages"]
    for name in names or STAGES[1:]:
        for output in outputs[name]["outs"]:
            if isinstance(output, str):
                shutil.rmtree(workspace.root / output, ignore_errors=True)
        stage = importlib.import_module(f"fewrank.stages.{name}")
        stage.run(artifacts, load_params(workspace.params))
    return read_json(workspace.verdict) if workspace.verdict.exists() else None


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def write_csv(path, rows, encoding="utf-8", **dialect):
    with path.open("w", encoding=encoding, newline="") as stream:
        writer = csv.DictWriter(stream, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)


def searcher_over(documents, encoder, folder, language="en", **parts):
    analyzer = Analyzer(language)
    index = Indexer(encoder, analyzer, None, exact_up_to=10_000).build(documents, folder / "index")
    return Searcher(encoder, analyzer, index, **parts)
