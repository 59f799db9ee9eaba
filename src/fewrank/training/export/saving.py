"""Saves a model as a sentence-transformers folder with an ONNX graph beside it for serving."""

import json
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from tokenizers import Encoding

from fewrank.errors import ModelError
from fewrank.models.network import GRAPH_FILE, ModelCard, Network
from fewrank.records import Floats
from fewrank.storage import digest
from fewrank.training.export.calibrating import channel_peaks
from fewrank.training.export.graph_file import save_graph
from fewrank.training.export.quantizing import quantized
from fewrank.training.export.tracing import trace
from fewrank.training.trainable import Trainable

# The share of the variance between the probe's outputs that int8 rounding may add.
_TOLERATED_NOISE = 0.05
_PROBE_TEXTS = 24


def export(model: Trainable, folder: Path, probe: Sequence[Encoding], quantize: bool) -> None:
    """Write `folder`. The graph is int8 only if it stays close to torch on the `probe` inputs."""
    expected = model.cpu().eval().outputs(probe)
    if not np.isfinite(expected).all():
        raise ModelError(f"{model.source} gives NaN or infinity. Choose another model.")
    model.model.save(str(folder), create_model_card=False)
    graph = folder / GRAPH_FILE
    with TemporaryDirectory(dir=folder) as scratch:
        precise = trace(model, probe[0], Path(scratch))
        if quantize:
            save_graph(quantized(precise, channel_peaks(precise, probe, Path(scratch))), graph)
    if quantize:
        quantize = _is_faithful(Network(graph)(probe), expected)
    if not quantize:
        save_graph(precise, graph)
    files = filter(Path.exists, (graph, folder / "model.safetensors", folder / "tokenizer.json"))
    settings = json.dumps([model.tokenizer.max_tokens, model.tokenizer.prompts], sort_keys=True)
    ModelCard(
        source=model.source,
        fingerprint=digest(*files, salt=settings),
        max_tokens=model.tokenizer.max_tokens,
        prompts=model.tokenizer.prompts,
        width=expected.shape[1],
        precision="int8" if quantize else "float32",
    ).save(folder)


def export_tuned(encoder: Trainable, folder: Path, base: Path, texts: Sequence[str]) -> None:
    """Export a tuned encoder at the precision of the `base` that it came from."""
    probe = encoder.tokenizer.singles(texts[:: len(texts) // _PROBE_TEXTS + 1], "document")
    export(encoder, folder, probe, ModelCard.load(base).precision == "int8")


def _is_faithful(found: Floats, expected: Floats) -> bool:
    noise = (found - expected).var(axis=0).sum()
    return bool(noise < _TOLERATED_NOISE * expected.var(axis=0).sum())
