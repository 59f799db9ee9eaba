"""Encoding beside sentence-transformers in each of its settings, and beside fastembed.

    python benchmarks/encoding.py DATA [--peers PYTHON]

The ONNX and OpenVINO settings need an older transformers than fewrank does, so they run in
another environment:

    pip install "sentence-transformers[onnx,openvino]" "torch<2.14" datasets fastembed
"""

import argparse
import subprocess
import sys
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np
import stock_encoders
from themes import MINILM, Trainer, read_labels
from timing import HEADER, both, print_row, seconds

from fewrank.evaluation.metrics import ndcg
from fewrank.ingest.dataset import read_dataset
from fewrank.models.transformer import Encoder
from fewrank.models.whitening import unit
from fewrank.params import Params
from fewrank.records import Label
from fewrank.storage import read_json, write_json


def vector_ndcg(queries, query_vectors, documents, document_vectors):
    rankings = np.argsort(-query_vectors @ unit(document_vectors).T)[:, :10]
    return fmean(
        ndcg([documents[at].id for at in ranking], query.grades)
        for query, ranking in zip(queries, rankings, strict=True)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peers", help="the Python of that environment")
    parser.add_argument("--without", nargs="+", default=[], help="bf16, where it is emulated")
    arguments = parser.parse_args()
    dataset = read_dataset(arguments.data / "cranfield", Params())
    documents, queries = list(dataset.documents), dataset.queries
    inputs = {
        "requests": [x.text for x in read_labels(arguments.data / "banking77" / "test.csv")],
        "sentences": [x.text for x in read_labels(arguments.data / "mr" / "test.csv")],
        "abstracts": [document.text for document in documents],
        "queries": [query.text for query in queries],
    }

    def quality(vectors):
        return vector_ndcg(queries, vectors["queries"], documents, vectors["abstracts"])

    pythons = dict.fromkeys(stock_encoders.IN_TORCH, sys.executable)
    pythons |= dict.fromkeys(stock_encoders.APART if arguments.peers else (), arguments.peers)
    pythons = {name: python for name, python in pythons.items() if name not in arguments.without}
    print(HEADER)
    with TemporaryDirectory() as scratch:
        base = Trainer(scratch, MINILM, [Label(text, "") for text in inputs["abstracts"]]).base
        encoder = Encoder(base.base_encoder)
        encoder.encode(inputs["abstracts"][:20], "document")
        timed = {name: seconds(encoder.encode, texts, "document") for name, texts in inputs.items()}
        ours = quality({name: vectors for name, (_, vectors) in timed.items()})
        write_json(Path(scratch, "texts.json"), inputs)
        for setting, python in pythons.items():
            subprocess.run([python, stock_encoders.__file__, setting, scratch], check=True)
            scores = both("nDCG@10", ours, quality(np.load(Path(scratch, "vectors.npz"))))
            for name, took in read_json(Path(scratch, "times.json")).items():
                path = f"Encoding {len(inputs[name]):,} {name}"
                print_row(path, setting, timed[name][0], took, scores * (name == "abstracts"))


if __name__ == "__main__":
    main()
