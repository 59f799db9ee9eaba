"""Common architectures restated for one unpadded text, with attention as one operator."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.nn import ModuleList
from transformers.modeling_outputs import BaseModelOutput, BaseModelOutputWithPastAndCrossAttentions

from fewrank.training.export.operators import attention, rotated

_BERT_FAMILY = ("bert", "roberta", "xlm-roberta", "camembert")


def has_lean_layers(body: Any) -> bool:
    config = body.config
    if config.model_type in _BERT_FAMILY:
        return not config.is_decoder
    return bool(config.model_type == "modernbert")


@contextmanager
def lean_layers(body: Any, first_token: bool) -> Iterator[None]:
    """Make `body`, a transformers model that `has_lean_layers`, fit for tracing only.

    Where only the `first_token` is read, the last layers compute no more than it depends on.
    """
    lean: torch.nn.Module
    base = body.base_model
    if body.config.model_type in _BERT_FAMILY:
        owner, lean = base.encoder, _Bert(base.encoder.layer, first_token)
    else:
        owner, lean = base, _ModernBert(base, first_token)
    # As a child, so that the tracer takes its weights for weights and not for constants.
    owner.lean, owner.forward = lean.eval(), lean.forward
    try:
        yield
    finally:
        del owner.lean, owner.forward


class _Bert(torch.nn.Module):
    def __init__(self, layers: Any, first_token: bool) -> None:
        super().__init__()
        self._layers, self._first_token = list(layers), first_token

    def forward(self, hidden: Any, **_: object) -> BaseModelOutputWithPastAndCrossAttentions:
        for layer in self._layers:
            own = layer.attention.self
            asking = hidden[:, :1] if self._first_token and layer is self._layers[-1] else hidden
            parts = own.query(asking), own.key(hidden), own.value(hidden)
            context = attention(*parts, own.num_attention_heads)
            hidden = layer.feed_forward_chunk(layer.attention.output(context, asking))
        return BaseModelOutputWithPastAndCrossAttentions(last_hidden_state=hidden)


class _ModernBert(torch.nn.Module):
    def __init__(self, base: Any, first_token: bool) -> None:
        super().__init__()
        self._embeddings, self._rotary = base.embeddings, base.rotary_emb
        self._norm = base.final_norm
        self._layers, self._heads = list(base.layers), base.config.num_attention_heads
        self._window, self._kinds = base.config.sliding_window, base.config.layer_types
        # How many leading tokens each layer must give, from the last layer back. None is all.
        self._needed: list[int | None] = [1 if first_token else None]
        for kind in self._kinds[:0:-1]:
            later = self._needed[0]
            local = later and kind == "sliding_attention"
            self._needed.insert(0, later + self._window if local else None)
        # Apart, each product is quantized by itself, and no result has to be split.
        self._attending: Any = ModuleList(_parts(layer.attn.Wqkv, 3) for layer in base.layers)
        self._gating: Any = ModuleList(_parts(layer.mlp.Wi, 2) for layer in base.layers)

    def forward(self, input_ids: Tensor, **_: object) -> BaseModelOutput:
        hidden = self._embeddings(input_ids=input_ids)
        places = torch.arange(input_ids.shape[1])
        far = (places[:, None] - places).abs() > self._window
        window = torch.where(far, torch.finfo(torch.float32).min, 0.0)
        angles = {kind: self._angles(hidden, places, kind) for kind in dict.fromkeys(self._kinds)}
        given = None
        for number, layer in enumerate(self._layers):
            kind, needed = self._kinds[number], self._needed[number]
            to_query, to_key, to_value = self._attending[number]
            normed = layer.attn_norm(hidden)
            query = self._rotated(to_query(_leading(normed, needed)), angles[kind], needed)
            key = self._rotated(to_key(normed), angles[kind], given)
            mask = None
            if kind == "sliding_attention":
                mask = window[:needed, :given] if needed else window
            context = attention(query, key, to_value(normed), self._heads, mask)
            hidden = _leading(hidden, needed) + layer.attn.Wo(context)
            normed, (to_input, to_gate) = layer.mlp_norm(hidden), self._gating[number]
            hidden = hidden + layer.mlp.Wo(layer.mlp.act(to_input(normed)) * to_gate(normed))
            given = needed
        return BaseModelOutput(last_hidden_state=self._norm(hidden))

    def _angles(self, hidden: Tensor, places: Tensor, kind: str) -> list[Tensor]:
        half = self._layers[0].attn.head_dim // 2
        return [each[..., :half] for each in self._rotary(hidden, places[None], kind)]

    def _rotated(self, vectors: Tensor, angles: list[Tensor], tokens: int | None) -> Tensor:
        cosines, sines = (_leading(each, tokens) for each in angles)
        return rotated(vectors, cosines, sines, self._heads)


def _leading(rows: Tensor, tokens: int | None) -> Tensor:
    return rows[:, :tokens] if tokens else rows


def _parts(whole: torch.nn.Linear, count: int) -> ModuleList:
    parts = ModuleList()
    for number, weight in enumerate(whole.weight.detach().chunk(count)):
        part = torch.nn.Linear(1, 1, bias=False)
        part.weight = torch.nn.Parameter(weight, requires_grad=False)
        if whole.bias is not None:
            part.bias = torch.nn.Parameter(whole.bias.chunk(count)[number], requires_grad=False)
        parts.append(part)
    return parts
