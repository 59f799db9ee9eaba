"""Runs an exported transformer with ONNX Runtime."""

import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import onnxruntime

from fewrank.errors import ModelError
from fewrank.models.tokenizer import Tokens
from fewrank.records import Floats

GRAPH_FILE = "serving.onnx"
QUERY_GRAPH_FILE = "serving.query.onnx"
CARD_FILE = "serving.json"
WEIGHTS_FILE = "model.safetensors"
"""Only tuning and sentence-transformers read it."""

_CUDA = "CUDAExecutionProvider"
_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
_WORKERS = ThreadPoolExecutor(_CORES)


@dataclass(frozen=True)
class ModelCard:
    """What serving needs to know of a model folder. `fingerprint` changes when its output can.

    A `routed` encoder has a graph and a tokenizer of their own for queries. Fields that earlier
    releases lack have defaults.
    """

    source: str
    fingerprint: str
    max_tokens: int
    prompts: dict[str, str]
    width: int
    precision: str
    templates: dict[str, str] = field(default_factory=dict)
    max_query_tokens: int | None = None
    routed: bool = False

    @classmethod
    def load(cls, folder: Path) -> "ModelCard":
        return cls(**json.loads((folder / CARD_FILE).read_bytes()))

    def save(self, folder: Path) -> None:
        (folder / CARD_FILE).write_text(json.dumps(asdict(self), indent=2))


class Network:
    """Feeds each core one text at a time.

    Nothing is padded, no core waits for another, and int8 activation scales come from the text
    alone, so that its output does not depend on what else is being encoded.
    """

    def __init__(self, graph: Path, alone: bool = True, gpu: bool = False) -> None:
        """A network that is not `alone` on its machine keeps to one core."""
        self._alone = alone
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        if gpu and _CUDA not in onnxruntime.get_available_providers():
            raise ModelError("A GPU worker needs onnxruntime-gpu in place of onnxruntime.")
        providers = [_CUDA] * gpu + ["CPUExecutionProvider"]
        # That fused kernel is slower than its two parts on AVX2, and no faster on AVX-512.
        self._session = onnxruntime.InferenceSession(
            graph, options, providers, disabled_optimizers=["SkipLayerNormFusion"]
        )
        self._takes_types = len(self._session.get_inputs()) > 1

    def __call__(self, inputs: Sequence[Tokens]) -> Floats:
        """One output row for each input."""
        spread = _WORKERS.map if self._alone and len(inputs) > 1 else map
        # The longest first, so that the cores finish together.
        order = np.argsort([-len(tokens) for tokens in inputs])
        outputs: Floats = np.concatenate(list(spread(self._run, [inputs[at] for at in order])))
        return outputs[order.argsort()]

    def _run(self, tokens: Tokens) -> Floats:
        return self.every_output(tokens)[0]

    def every_output(self, tokens: Tokens) -> list[Floats]:
        inputs = {"input_ids": np.array([tokens.ids], np.int64)}
        if self._takes_types:
            inputs["token_type_ids"] = np.array([tokens.type_ids], np.int64)
        return list(self._session.run(None, inputs))
