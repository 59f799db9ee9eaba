"""ONNX operators that are newer than torch's tracer. Tracing needs only their results' shapes."""

from typing import Any

import torch
from torch import Tensor


def attention(
    query: Tensor, key: Tensor, value: Tensor, heads: int, mask: Tensor | None = None
) -> Tensor:
    """Each is shaped (1, tokens, width). `mask`, (queries, keys), is added to the scores."""
    context: Tensor = _Attention.apply(heads, query, key, value, mask)  # type: ignore[no-untyped-call]
    return context


def rotated(vectors: Tensor, cosines: Tensor, sines: Tensor, heads: int) -> Tensor:
    """Rotary positions. The angles are shaped (1, tokens, half of a head's width)."""
    turned: Tensor = _Rotation.apply(heads, vectors, cosines, sines)  # type: ignore[no-untyped-call]
    return turned


# Each is in a domain of its own until tracing ends, since the tracer does not know it.
class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(_: object, heads: int, query: Tensor, *others: Tensor | None) -> Tensor:
        return query.clone()

    @staticmethod
    def symbolic(graph: Any, heads: int, *inputs: Any) -> Any:
        given = [each for each in inputs if each is not None]
        node = graph.op("later::Attention", *given, q_num_heads_i=heads, kv_num_heads_i=heads)
        return node.setType(inputs[0].type())


class _Rotation(torch.autograd.Function):
    @staticmethod
    def forward(_: object, heads: int, vectors: Tensor, *angles: Tensor) -> Tensor:
        return vectors.clone()

    @staticmethod
    def symbolic(graph: Any, heads: int, *inputs: Any) -> Any:
        node = graph.op("later::RotaryEmbedding", *inputs, num_heads_i=heads)
        return node.setType(inputs[0].type())
