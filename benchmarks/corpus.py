"""Time and peak memory of checking, ingesting and indexing a corpus, and of refreshing 1% of it.

    python benchmarks/corpus.py DATA/nfcorpus --documents 100000

Documents are runs of the collection's words, each of them different.
"""

import argparse
import csv
import os
import random
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from fewrank.pipeline.create import create_workspace
from fewrank.stages.artifacts import STAGES


def write_corpus(file, words, count, length, changed_every=None):
    """Of the changed documents a third are deleted, a third edited and a third renamed."""
    draw = random.Random(0)
    with file.open("w", encoding="utf-8", newline="") as stream:
        rows = csv.writer(stream)
        rows.writerow(["id", "text", "shelf"])
        for number in range(count):
            start = draw.randrange(len(words) - length)
            key, text = str(number), " ".join([*words[start : start + length], str(number)])
            kind = number % 3 if changed_every and number % changed_every == 0 else None
            if kind != 0:
                rows.writerow([key + "b" * (kind == 2), text + " too" * bool(kind), number % 10])


def measure(workspace, *arguments):
    started = time.perf_counter()
    process = subprocess.Popen(
        ["fewrank", "-C", workspace.root, *arguments], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    took = time.perf_counter() - started
    print(f"{' '.join(arguments)}: {took:.1f} s, {usage.ru_maxrss / 1000:.0f} MB", flush=True)
    return took


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collection", type=Path)
    parser.add_argument("--documents", type=int, default=100_000)
    parser.add_argument("--words", type=int, default=12, help="in each")
    parser.add_argument("--encoder", default="auto")
    parser.add_argument("--until", choices=STAGES[1:], default="release")
    arguments = parser.parse_args()
    words = (arguments.collection / "documents.csv").read_text(encoding="utf-8").split()
    os.environ.pop("FEWRANK_CACHE", None)
    with TemporaryDirectory() as folder:
        workspace = create_workspace(Path(folder), sample=False)
        settings = workspace.params.read_text().replace(
            "encoder: auto", f"encoder: {arguments.encoder}"
        )
        workspace.params.write_text(settings)
        corpus = workspace.raw / "documents.csv", words, arguments.documents, arguments.words
        write_corpus(*corpus)
        measure(workspace, "check")
        stages = STAGES[1 : STAGES.index(arguments.until) + 1]
        took = {stage: measure(workspace, "stage", stage) for stage in stages}
        if "release" in took:
            write_corpus(*corpus, changed_every=100)
            build = took["ingest"] + took["index"] + took["release"]
            print(f"A full build takes {build / measure(workspace, 'refresh'):.1f} times as long")


if __name__ == "__main__":
    main()
