"""Writes an ONNX graph of any size."""

import math
from pathlib import Path

import onnx

# A graph's file cannot pass 2 GB, so a larger model keeps its weights in another.
_LARGEST_GRAPH = 2e9


def save_graph(model: onnx.ModelProto, graph: Path) -> None:
    """`model` is left as it was."""
    weights = graph.with_suffix(".weights")
    weights.unlink(missing_ok=True)
    large = sum(map(_size, model.graph.initializer)) > _LARGEST_GRAPH
    onnx.save(model, graph, save_as_external_data=large, location=weights.name)
    if large:
        onnx.load_external_data_for_model(model, str(graph.parent))


def _size(tensor: onnx.TensorProto) -> int:
    return math.prod(tensor.dims) * onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type).itemsize
