import os
import shutil

import pytest
from isolated import ENCODER, RERANKER, has_only_loopback
from support import TEXTS, fewrank, quick_workspace
from weaviate_server import WeaviateServer

from fewrank.ingest import unfinished
from fewrank.models.transformer import Encoder, Reranker
from fewrank.training.export.saving import export
from fewrank.training.trainable import load_encoder, load_reranker
from fewrank.workspace import Workspace


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """The first two layers of a pretrained encoder, as a sentence-transformers folder."""
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(ENCODER, config_kwargs={"num_hidden_layers": 2})
    model.max_seq_length = 96
    folder = tmp_path_factory.mktemp("tiny")
    model.save(str(folder), create_model_card=False)
    return folder


@pytest.fixture(scope="session")
def encoder(tiny_model, tmp_path_factory):
    model, folder = load_encoder(tiny_model), tmp_path_factory.mktemp("encoder")
    export(model, folder, model.tokenizer.singles(TEXTS, "document"), quantize=True)
    return Encoder(folder)


@pytest.fixture(scope="session")
def reranker(tmp_path_factory):
    model, folder = load_reranker(RERANKER), tmp_path_factory.mktemp("reranker")
    export(model, folder, model.tokenizer.pairs([(TEXTS[0], x) for x in TEXTS]), quantize=True)
    return Reranker(folder)


@pytest.fixture(scope="session")
def trained(tiny_model, tmp_path_factory):
    """The sample after `fewrank run`. Tests that change it take `workspace` instead."""
    workspace = quick_workspace(tmp_path_factory.mktemp("trained") / "jurídico search", tiny_model)
    fewrank(workspace, "run")
    return workspace


@pytest.fixture(autouse=True)
def files_rest_at_once(monkeypatch):
    """Spares each refresh in this process its wait for a file that was just written."""
    monkeypatch.setattr(unfinished, "QUIET_SECONDS", 0)


@pytest.fixture
def workspace(trained, tmp_path):
    def copy(source, target):
        """Models are large and never edited in place, so they are shared."""
        fixed = source.endswith((".onnx", ".safetensors")) or "/.dvc/cache/files/" in source
        return (os.link if fixed else shutil.copy2)(source, target)

    without_logs = shutil.ignore_patterns("logs")
    yield Workspace.at(shutil.copytree(trained.root, tmp_path / "copy", False, without_logs, copy))
    shutil.rmtree(tmp_path / "copy")


@pytest.fixture(scope="session")
def loopback_only():
    if not has_only_loopback():
        pytest.skip("This server listens on every interface. `make test` isolates it, on Linux.")


@pytest.fixture(scope="session")
def weaviate(request, tmp_path_factory):
    """A real server, named in the environment. None if it is the user's own."""
    if os.environ.get("WEAVIATE_URL"):
        yield None
        return
    if not shutil.which("weaviate"):
        pytest.skip("There is no server at WEAVIATE_URL, and no `weaviate` program on PATH.")
    request.getfixturevalue("loopback_only")
    server = WeaviateServer(tmp_path_factory.mktemp("weaviate"))
    with pytest.MonkeyPatch.context() as patch:
        for name, value in server.environment.items():
            patch.setenv(name, value)
        server.start()
        yield server
        server.kill()
