"""Turns a torch model into an ONNX graph for one unpadded text."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import onnx
import torch
from sentence_transformers import CrossEncoder
from tokenizers import Encoding
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutputWithPastAndCrossAttentions

from fewrank.training.trainable import Trainable

_BERT_FAMILY = ("bert", "roberta", "xlm-roberta", "camembert")
# The tracer stops at 20. The later sets only add types and operators, among them Attention.
_TRACED_OPSET, _SERVED_OPSET = 20, 23


def trace(model: Trainable, example: Encoding, scratch: Path) -> onnx.ModelProto:
    inputs = {"input_ids": torch.tensor([example.ids])}
    if model.takes_types:
        inputs["token_type_ids"] = torch.tensor([example.type_ids])
    # The tracing exporter is several times faster than the dynamo one. It warns of branches on
    # padding, which never vary here.
    with warnings.catch_warnings(action="ignore"), _lean_layers(model):
        torch.onnx.export(
            model,
            tuple(inputs.values()),
            scratch / "traced.onnx",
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


@contextmanager
def _lean_layers(model: Trainable) -> Iterator[None]:
    """Other architectures are traced as they are."""
    body: Any = model.model.transformers_model
    if model.config.model_type not in _BERT_FAMILY or model.config.is_decoder:
        yield
        return
    usual = body.base_model.encoder
    body.base_model.encoder = _LeanLayers(usual.layer, isinstance(model.model, CrossEncoder)).eval()
    try:
        yield
    finally:
        body.base_model.encoder = usual


class _LeanLayers(torch.nn.Module):
    """BERT's layers with no masks and no reshaping, and attention as one operator.

    A cross-encoder reads only its `first_token`, so its last layer computes no other.
    """

    def __init__(self, layers: Any, first_token: bool) -> None:
        super().__init__()
        self.layers, self._first_token = layers, first_token

    def forward(self, hidden: Any, **_: object) -> BaseModelOutputWithPastAndCrossAttentions:
        for layer in self.layers:
            own = layer.attention.self
            asking = hidden[:, :1] if self._first_token and layer is self.layers[-1] else hidden
            parts = own.query(asking), own.key(hidden), own.value(hidden)
            context = _Attention.apply(*parts, own.num_attention_heads)  # type: ignore[no-untyped-call]
            hidden = layer.feed_forward_chunk(layer.attention.output(context, asking))
        return BaseModelOutputWithPastAndCrossAttentions(last_hidden_state=hidden)


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(_: object, query: Tensor, key: Tensor, value: Tensor, heads: int) -> Tensor:
        """Tracing needs only the shape of the result."""
        return query.clone()

    @staticmethod
    def symbolic(graph: Any, query: Any, key: Any, value: Any, heads: int) -> Any:
        # In a domain of its own until `trace` ends, since the tracer does not know the operator.
        node = graph.op(
            "later::Attention", query, key, value, q_num_heads_i=heads, kv_num_heads_i=heads
        )
        return node.setType(query.type())
