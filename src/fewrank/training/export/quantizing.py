"""Rewrites an ONNX graph to keep its weights in 8 bits, and to multiply in integers."""

from collections.abc import Iterator

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, numpy_helper
from onnx.helper import make_graph, make_model, make_node

# Seven bits cannot overflow on processors without VNNI, so a release is portable.
_WEIGHT_LIMIT, _TABLE_LIMIT = 63, 127
_SMALL_TABLE = 2000


def quantized(precise: ModelProto) -> ModelProto:
    """ONNX Runtime's own quantizer gives the like, but takes as long as a short tuning."""
    source, added = precise.graph, list[TensorProto]()
    floats = {
        each.name: each
        for each in source.initializer
        if each.data_type == TensorProto.FLOAT and len(each.dims) == 2
    }
    nodes: dict[str, NodeProto] = {}
    for node in source.node:
        new = [node]
        if node.op_type == "MatMul" and node.input[1] in floats:
            new = list(_product(added, node, floats[node.input[1]]))
        elif node.op_type == "Gather" and node.input[0] in floats:
            table = floats[node.input[0]]
            new = list(_look_up(added, node, table)) if table.dims[0] > _SMALL_TABLE else new
        # Products that share an input share its quantizing.
        nodes |= {each.output[0]: each for each in new}
    used = {name for node in nodes.values() for name in node.input}
    tensors = [each for each in (*source.initializer, *added) if each.name in used]
    graph = make_graph([*nodes.values()], source.name, source.input, source.output, tensors)
    return make_model(graph, opset_imports=precise.opset_import, ir_version=precise.ir_version)


def _product(
    added: list[TensorProto], node: NodeProto, weights: TensorProto
) -> Iterator[NodeProto]:
    """The pattern that the runtime fuses into one kernel, with any bias after it."""
    given, out = node.input[0], node.output[0]
    values, scales = _add_rounded(added, out, weights, _WEIGHT_LIMIT, axis=0)
    rounded, scale, zero = (f"{given}/{part}" for part in ("rounded", "scale", "zero"))
    yield make_node("DynamicQuantizeLinear", [given], [rounded, scale, zero])
    yield make_node("Mul", [scale, scales], [f"{out}/both"])
    yield make_node("MatMulInteger", [rounded, values, zero], [f"{out}/whole"])
    yield make_node("Cast", [f"{out}/whole"], [f"{out}/float"], to=TensorProto.FLOAT)
    yield make_node("Mul", [f"{out}/float", f"{out}/both"], [out])


def _look_up(added: list[TensorProto], node: NodeProto, table: TensorProto) -> Iterator[NodeProto]:
    rows, out = node.input[1], node.output[0]
    values, scales = _add_rounded(added, out, table, _TABLE_LIMIT, axis=1)
    yield make_node("Gather", [values, rows], [f"{out}/whole"])
    yield make_node("Gather", [scales, rows], [f"{out}/own"])
    yield make_node("Cast", [f"{out}/whole"], [f"{out}/float"], to=TensorProto.FLOAT)
    yield make_node("Mul", [f"{out}/float", f"{out}/own"], [out])


def _add_rounded(
    added: list[TensorProto], name: str, tensor: TensorProto, limit: int, axis: int
) -> tuple[str, str]:
    """The names of the tensor's integers, and of a scale for each column (axis 0) or row."""
    precise = numpy_helper.to_array(tensor)
    scales = np.abs(precise).max(axis=axis, keepdims=axis == 1).clip(min=1e-12) / limit
    names = f"{name}/values", f"{name}/scales"
    arrays = np.rint(precise / scales).astype(np.int8), scales
    added.extend(map(numpy_helper.from_array, arrays, names))
    return names
