"""Measures the values inside a graph, which quantizing has to fit into 8 bits."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from onnx import ModelProto
from onnx.helper import make_empty_tensor_value_info

from fewrank.models.network import Network
from fewrank.models.tokenizer import Tokens
from fewrank.records import Floats
from fewrank.training.export.graph_file import save_graph
from fewrank.training.export.quantizing import multiplied


def calibrate(
    precise: ModelProto, measured: Sequence[Tokens], others: Sequence[Tokens], scratch: Path
) -> tuple[Floats, dict[str, Floats]]:
    """The outputs for both lists, and each channel's peak in the values that are `multiplied`."""
    names, outputs = list(multiplied(precise)), precise.graph.output
    outputs.extend(map(make_empty_tensor_value_info, names))
    save_graph(precise, scratch / "watched.onnx")
    del outputs[1:]
    network, peaks, rows = Network(scratch / "watched.onnx"), dict[str, Floats](), []
    for tokens in measured:
        row, *inner = network.every_output(tokens)
        rows.append(row)
        for name, values in zip(names, inner, strict=True):
            seen = np.abs(values).reshape(-1, values.shape[-1]).max(axis=0)
            peaks[name] = np.maximum(peaks.get(name, seen), seen)
    return np.concatenate([*rows, network(others)]), peaks
