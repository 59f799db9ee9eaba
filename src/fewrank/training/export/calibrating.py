"""Measures the values inside a graph, which quantizing has to fit into 8 bits."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from onnx import ModelProto
from onnx.helper import make_empty_tensor_value_info
from tokenizers import Encoding

from fewrank.models.network import Network
from fewrank.records import Floats
from fewrank.training.export.graph_file import save_graph
from fewrank.training.export.quantizing import multiplied

_TEXTS = 8


def channel_peaks(
    precise: ModelProto, probe: Sequence[Encoding], scratch: Path
) -> dict[str, Floats]:
    """The largest magnitude in each channel of each value that is multiplied by weights."""
    names, outputs = list(multiplied(precise)), precise.graph.output
    outputs.extend(map(make_empty_tensor_value_info, names))
    save_graph(precise, scratch / "watched.onnx")
    del outputs[1:]
    network, peaks = Network(scratch / "watched.onnx"), dict[str, Floats]()
    for encoding in probe[:_TEXTS]:
        for name, values in zip(names, network.every_output(encoding)[1:], strict=True):
            seen = np.abs(values).reshape(-1, values.shape[-1]).max(axis=0)
            peaks[name] = np.maximum(peaks.get(name, seen), seen)
    return peaks
