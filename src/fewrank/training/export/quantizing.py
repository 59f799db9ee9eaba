"""Rewrites an ONNX graph to keep its weights in 8 bits, and to multiply in integers.

A few channels and a few tokens of a transformer carry values many times the rest, and one scale
for a whole input would round the rest away. So channels are evened out against the weights (Xiao
et al., 2023, "SmoothQuant"), and the feed-forward output, the worst case, is scaled token by token.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, numpy_helper
from onnx.helper import make_graph, make_model, make_node

from fewrank.records import Floats

# Seven bits cannot overflow on processors without VNNI, so a release is portable.
_WEIGHT_LIMIT, _TABLE_LIMIT = 63, 127
_SMALL_TABLE = 2000
_TINY = np.float32(1e-12)


def multiplied(precise: ModelProto) -> dict[str, list[TensorProto]]:
    """Each value that the graph multiplies by weights, and those weights."""
    matrices, found = _matrices(precise), dict[str, list[TensorProto]]()
    for node in precise.graph.node:
        if node.op_type == "MatMul" and node.input[1] in matrices:
            found.setdefault(node.input[0], []).append(matrices[node.input[1]])
    return found


def quantized(precise: ModelProto, peaks: dict[str, Floats]) -> ModelProto:
    """`peaks` has the largest magnitude seen in each channel of each value that is `multiplied`.

    ONNX Runtime's own quantizer is less exact, and takes as long as a short tuning.
    """
    source, matrices, built = precise.graph, _matrices(precise), _Builder()
    divisors = {name: _divisors(peaks[name], each) for name, each in multiplied(precise).items()}
    for node in source.node:
        if node.op_type == "MatMul" and node.input[1] in matrices:
            weights = numpy_helper.to_array(matrices[node.input[1]])
            _product(built, node, weights, divisors[node.input[0]])
        elif node.op_type == "Gather" and _is_large(matrices.get(node.input[0])):
            _look_up(built, node, numpy_helper.to_array(matrices[node.input[0]]))
        else:
            built.nodes[node.output[0]] = node
    nodes = list(built.nodes.values())
    used = {name for node in nodes for name in node.input}
    tensors = [each for each in (*source.initializer, *built.tensors.values()) if each.name in used]
    graph = make_graph(nodes, source.name, source.input, source.output, tensors)
    return make_model(graph, opset_imports=precise.opset_import, ir_version=precise.ir_version)


class _Builder:
    """Keyed by name, so that products that share an input share its quantizing."""

    def __init__(self) -> None:
        self.nodes: dict[str, NodeProto] = {}
        self.tensors: dict[str, TensorProto] = {}

    def node(self, kind: str, inputs: list[str], *outputs: str, **attributes: Any) -> str:
        self.nodes[outputs[0]] = make_node(kind, inputs, outputs, **attributes)
        return outputs[0]

    def tensor(self, name: str, array: NDArray[Any]) -> str:
        self.tensors[name] = numpy_helper.from_array(array, name)
        return name

    def rounded(self, name: str, precise: Floats, limit: int, axis: int) -> tuple[str, str]:
        """The names of the integers, and of a scale for each column (axis 0) or row."""
        # A vocabulary's table is hundreds of megabytes, so it is copied only once.
        largest = np.maximum(precise.max(axis=axis), -precise.min(axis=axis)).clip(min=_TINY)
        scales = (largest[:, None] if axis == 1 else largest) / limit
        scaled = precise / scales
        values = np.rint(scaled, out=scaled).astype(np.int8)
        return self.tensor(f"{name}/values", values), self.tensor(f"{name}/scales", scales)


def _matrices(model: ModelProto) -> dict[str, TensorProto]:
    floats = (each for each in model.graph.initializer if each.data_type == TensorProto.FLOAT)
    return {each.name: each for each in floats if len(each.dims) == 2}


def _is_large(table: TensorProto | None) -> bool:
    return table is not None and table.dims[0] > _SMALL_TABLE


def _divisors(peaks: Floats, weights: list[TensorProto]) -> Floats:
    """What to move from each channel of an input to its row of the weights."""
    sizes = np.sqrt(sum(np.square(numpy_helper.to_array(each)).mean(axis=1) for each in weights))
    # A channel that was quiet when measured may not be on other texts.
    peaks, sizes = (each.clip(min=np.median(each) / 10 + _TINY) for each in (peaks, sizes))
    # In coarse steps, so that processors that round differently still write the same graph.
    divisors: Floats = np.sqrt(2 ** np.rint(np.log2(peaks / sizes))).astype(np.float32)
    return divisors


def _product(built: _Builder, node: NodeProto, weights: Floats, divisors: Floats) -> None:
    given, out = node.input[0], node.output[0]
    if weights.shape[0] <= weights.shape[1]:
        factors = built.tensor(f"{given}/factors", 1 / divisors)
        even = built.node("Mul", [given, factors], f"{given}/even")
        _integer_product(built, even, weights * divisors[:, None], out)
        return
    # The output is narrow here, so scaling it back costs little.
    sizes = built.node("Abs", [given], f"{given}/sizes")
    last, tiny = built.tensor("last_axis", np.array([-1])), built.tensor("tiny", np.array(_TINY))
    largest = built.node("ReduceMax", [sizes, last], f"{given}/largest")
    largest = built.node("Add", [largest, tiny], f"{given}/above_zero")
    level = built.node("Div", [given, largest], f"{given}/level")
    built.node("Mul", [_integer_product(built, level, weights, f"{out}/of_level"), largest], out)


def _integer_product(built: _Builder, given: str, weights: Floats, out: str) -> str:
    """The pattern that the runtime fuses into one kernel, with any bias after it."""
    values, scales = built.rounded(out, weights, _WEIGHT_LIMIT, axis=0)
    rounded, scale, zero = (f"{given}/{part}" for part in ("rounded", "scale", "zero"))
    built.node("DynamicQuantizeLinear", [given], rounded, scale, zero)
    both = built.node("Mul", [scale, scales], f"{out}/both")
    whole = built.node("MatMulInteger", [rounded, values, zero], f"{out}/whole")
    floats = built.node("Cast", [whole], f"{out}/float", to=TensorProto.FLOAT)
    return built.node("Mul", [floats, both], out)


def _look_up(built: _Builder, node: NodeProto, table: Floats) -> None:
    rows, out = node.input[1], node.output[0]
    values, scales = built.rounded(out, table, _TABLE_LIMIT, axis=1)
    whole = built.node("Gather", [values, rows], f"{out}/whole")
    floats = built.node("Cast", [whole], f"{out}/float", to=TensorProto.FLOAT)
    built.node("Mul", [floats, built.node("Gather", [scales, rows], f"{out}/own")], out)
