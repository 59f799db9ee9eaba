"""Times one stock encoder for encoding.py, in a process that need not have fewrank installed.

    python benchmarks/stock_encoders.py SETTING FOLDER

FOLDER holds texts.json, which maps names to lists of texts. Vectors and times are saved beside it.
"""

import json
import os
import sys
from pathlib import Path

import numpy as np
from timing import seconds

os.environ |= {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_UPDATE_DOWNLOAD_COUNTS": "0",
}
# OpenVINO and NNCF report home unless these are set.
os.environ |= {"CI": "true", "OPENVINO_TELEMETRY_OPTOUT": "1", "NNCF_CI": "1"}

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MAX_TOKENS = 256
IN_TORCH = ("default", "bf16")
APART = ("onnx", "onnx-int8", "openvino", "openvino-int8", "fastembed")


def sentence_transformer(setting, folder, texts):
    import sentence_transformers as library
    import torch

    backend, _, rounded = setting.partition("-")
    if setting in IN_TORCH:
        model = library.SentenceTransformer(MINILM)
        return (model.bfloat16() if setting == "bf16" else model).encode
    saved = str(folder / setting)
    library.SentenceTransformer(MINILM).save(saved)
    model = library.SentenceTransformer(saved, backend=backend)
    if not rounded:
        return model.encode
    if backend == "onnx":
        processor = "avx512_vnni" if torch.cpu._is_vnni_supported() else "avx2"
        library.export_dynamic_quantized_onnx_model(model, processor, saved, file_suffix="int8")
        file = "onnx/model_int8.onnx"
    else:
        sample = folder / "calibration"
        sample.mkdir()
        (sample / "train.json").write_text(json.dumps([{"text": text} for text in texts]))
        data = {"dataset_config_name": "default", "dataset_split": "train", "column_name": "text"}
        library.export_static_quantized_openvino_model(model, None, saved, str(sample), **data)
        file = "openvino/openvino_model_qint8_quantized.xml"
    options = {"backend": backend, "model_kwargs": {"file_name": file}}
    return library.SentenceTransformer(saved, **options).encode


def fastembed():
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    source = ModelSource(hf="Xenova/all-MiniLM-L6-v2")
    TextEmbedding.add_custom_model("MiniLM", PoolingType.MEAN, True, source, dim=384)
    model = TextEmbedding("MiniLM")
    model.model.tokenizer.enable_truncation(MAX_TOKENS)
    model.model.tokenizer.enable_padding()
    return lambda texts: np.array(list(model.embed(texts, batch_size=32)))


def main():
    setting, folder = sys.argv[1], Path(sys.argv[2])
    inputs = json.loads((folder / "texts.json").read_bytes())
    sample = [text for texts in inputs.values() for text in texts[:20]]
    encode = (
        fastembed() if setting == "fastembed" else sentence_transformer(setting, folder, sample)
    )
    encode(sample)
    timed = {name: seconds(encode, texts) for name, texts in inputs.items()}
    np.savez(folder / "vectors.npz", **{name: vectors for name, (_, vectors) in timed.items()})
    (folder / "times.json").write_text(json.dumps({name: x for name, (x, _) in timed.items()}))


if __name__ == "__main__":
    main()
