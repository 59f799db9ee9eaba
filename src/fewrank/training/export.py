"""Saves a model as a sentence-transformers folder with an ONNX graph beside it for serving."""

import hashlib
import json
import logging
import warnings
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from onnxruntime.quantization import quantize_dynamic
from tokenizers import Encoding

from fewrank.errors import ModelError
from fewrank.models.network import GRAPH_FILE, ModelCard, Network
from fewrank.records import Floats
from fewrank.training.trainable import Trainable

# The share of the variance between the probe's outputs that int8 rounding may add.
_TOLERATED_NOISE = 0.05
_PROBE_TEXTS = 24


def export(model: Trainable, folder: Path, probe: Sequence[Encoding], quantize: bool) -> None:
    """Write `folder`. The graph is int8 only if it stays close to torch on the `probe` inputs."""
    model.cpu().eval()
    with torch.inference_mode():
        expected = model.run(probe).numpy()
    if not np.isfinite(expected).all():
        raise ModelError(f"{model.source} gives NaN or infinity. Choose another model.")
    model.model.save(str(folder), create_model_card=False)
    graph = folder / GRAPH_FILE
    with TemporaryDirectory(dir=folder) as scratch:
        precise = Path(scratch, GRAPH_FILE)
        _trace(model, probe[0], precise)
        if quantize:
            _quantize(precise, graph)
            quantize = _is_faithful(Network(graph)(probe), expected)
        if not quantize:
            # A graph above 2 GB keeps its weights in further files.
            for file in Path(scratch).iterdir():
                file.replace(folder / file.name)
    ModelCard(
        source=model.source,
        fingerprint=_fingerprint(model, graph),
        max_tokens=model.tokenizer.max_tokens,
        prompts=model.tokenizer.prompts,
        width=expected.shape[1],
        precision="int8" if quantize else "float32",
    ).save(folder)


def export_tuned(encoder: Trainable, folder: Path, base: Path, texts: Sequence[str]) -> None:
    """Export a tuned encoder at the precision of the `base` that it came from."""
    probe = encoder.tokenizer.singles(texts[:: len(texts) // _PROBE_TEXTS + 1], "document")
    export(encoder, folder, probe, ModelCard.load(base).precision == "int8")


def _trace(model: Trainable, example: Encoding, graph: Path) -> None:
    inputs = {"input_ids": torch.tensor([example.ids])}
    if model.takes_types:
        inputs["token_type_ids"] = torch.tensor([example.type_ids])
    # The tracing exporter is several times faster than the dynamo one. It warns of branches on
    # padding, which never vary here.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            model,
            tuple(inputs.values()),
            graph,
            input_names=list(inputs),
            dynamic_axes={name: {1: "tokens"} for name in inputs},
            opset_version=17,
            dynamo=False,
        )


def _quantize(precise: Path, graph: Path) -> None:
    # Silences advice to pre-process the graph, which the runtime does when it loads one.
    logging.disable(logging.WARNING)
    try:
        # Seven-bit weights cannot overflow on processors without VNNI, so a release is portable.
        quantize_dynamic(precise, graph, ["MatMul", "Gather"], per_channel=True, reduce_range=True)
    finally:
        logging.disable(logging.NOTSET)


def _is_faithful(found: Floats, expected: Floats) -> bool:
    noise = (found - expected).var(axis=0).sum()
    return bool(noise < _TOLERATED_NOISE * expected.var(axis=0).sum())


def _fingerprint(model: Trainable, graph: Path) -> str:
    digest = hashlib.sha256()
    for file in (graph, graph.with_name("model.safetensors"), graph.with_name("tokenizer.json")):
        if file.exists():
            with file.open("rb") as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
    settings = [model.tokenizer.max_tokens, model.tokenizer.prompts]
    digest.update(json.dumps(settings, sort_keys=True).encode())
    return digest.hexdigest()[:16]
