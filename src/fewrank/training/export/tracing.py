"""Turns a torch model into an ONNX graph for one unpadded text."""

import warnings
from pathlib import Path

import onnx
import torch
from sentence_transformers import CrossEncoder
from tokenizers import Encoding

from fewrank.training.export.layers import lean_layers
from fewrank.training.trainable import Trainable

# The tracer stops at 20. The later sets only add types and operators, among them Attention.
_TRACED_OPSET, _SERVED_OPSET = 20, 23


def trace(model: Trainable, example: Encoding, scratch: Path) -> onnx.ModelProto:
    inputs = {"input_ids": torch.tensor([example.ids])}
    if model.takes_types:
        inputs["token_type_ids"] = torch.tensor([example.type_ids])
    lean = lean_layers(model.model.transformers_model, _reads_first_token(model))
    # The tracing exporter is several times faster than the dynamo one. It warns of branches on
    # padding, which never vary here.
    with warnings.catch_warnings(action="ignore"), lean:
        torch.onnx.export(
            model,
            tuple(inputs.values()),
            str(scratch / "traced.onnx"),
            input_names=list(inputs),
            dynamic_axes={name: {1: "tokens"} for name in inputs},
            opset_version=_TRACED_OPSET,
            dynamo=False,
        )
    traced = onnx.load(scratch / "traced.onnx")
    for node in traced.graph.node:
        node.domain = ""
    del traced.opset_import[:]
    traced.opset_import.add(version=_SERVED_OPSET)
    return traced


def _reads_first_token(model: Trainable) -> bool:
    if isinstance(model.model, CrossEncoder):
        return getattr(model.config, "classifier_pooling", "cls") == "cls"
    return getattr(model.model[1], "pooling_mode", None) == "cls"
