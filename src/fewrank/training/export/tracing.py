"""Turns a torch model into an ONNX graph for one unpadded text."""

import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor

from fewrank.models.tokenizer import Task, Tokens
from fewrank.training.export.layers import has_lean_layers, lean_layers
from fewrank.training.routes import route
from fewrank.training.trainable import Trainable

# The tracer stops at 20. The later sets only add types and operators, among them Attention.
_TRACED_OPSET, _SERVED_OPSET = 20, 23


def trace(model: Trainable, examples: Sequence[Tokens], scratch: Path) -> onnx.ModelProto:
    """The graph of the route that `examples` take. One of them must be of full length."""
    modules = route(model.model, examples[0].task)
    body = getattr(modules[0], "model", None)
    lean = body is not None and has_lean_layers(body)
    # A stock model leaves out a mask that would hide nothing, such as a window on a short text.
    example = (min if lean else max)(examples, key=len)
    inputs = {"input_ids": torch.tensor([example.ids])}
    if model.takes_types(example.task):
        inputs["token_type_ids"] = torch.tensor([example.type_ids])
    layers = lean_layers(body, _reads_first_token(modules)) if lean else nullcontext()
    # The tracing exporter is several times faster than the dynamo one. It warns of branches on
    # padding, which never vary here.
    with warnings.catch_warnings(action="ignore"), torch.no_grad(), layers:
        torch.onnx.export(
            _Unpadded(model, example.task, masked=not lean).eval(),
            tuple(inputs.values()),
            # Above 2 GiB the weights go beside the file, for which torch needs a string.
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


class _Unpadded(torch.nn.Module):
    def __init__(self, model: Trainable, task: Task, masked: bool) -> None:
        super().__init__()
        self.model, self._task, self._masked = model, task, masked

    def forward(self, ids: Tensor, types: Tensor | None = None) -> Tensor:
        mask = torch.ones_like(ids) if self._masked else None
        output: Tensor = self.model(self._task, ids, types, mask)
        return output


def _reads_first_token(modules: list[Any]) -> bool:
    if modules[0].transformer_task == "sequence-classification":
        return getattr(modules[0].config, "classifier_pooling", "cls") == "cls"
    return getattr(modules[1], "pooling_mode", None) == "cls"
