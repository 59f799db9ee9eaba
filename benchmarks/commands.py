"""Times what has no stock peer, as whole processes, and classification in Python and over HTTP.

    python benchmarks/commands.py WORKSPACE TEXTS

WORKSPACE has a release with a classifier, and TEXTS is a table with a text column.
"""

import argparse
import subprocess
import sys
from pathlib import Path
from statistics import median

from served import served
from themes import read_labels
from timing import seconds

import fewrank
from fewrank.server.searching import MAX_TEXTS
from fewrank.stages.artifacts import STAGES
from fewrank.storage import batched

TOO_LITTLE_DATA = 4


def process(*command, repeats=3):
    def run():
        code = subprocess.run(command, stdout=subprocess.DEVNULL).returncode
        assert code == 0 or (code == TOO_LITTLE_DATA and command[-1] == "monitor")

    return median(seconds(run)[0] for _ in range(repeats))


def classify_over_http(client, texts):
    for batch in batched(texts, MAX_TEXTS):
        client.post("/api/classify", json={"texts": batch}).raise_for_status()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("texts", type=Path)
    arguments = parser.parse_args()
    texts = [x.text for x in read_labels(arguments.texts)]
    own = ["fewrank", "-C", arguments.workspace]
    for command in (["--help"], ["status"], ["search", texts[0]], ["run"], ["check"]):
        print(f"fewrank {command[0]}: {process(*own, *command):.2f} s", flush=True)
    for command in (["classify", "--file", arguments.texts], ["monitor"], ["study"]):
        print(f"fewrank {command[0]}: {process(*own, *command, repeats=1):.1f} s", flush=True)
    took, _ = seconds(fewrank.open(arguments.workspace).classify, texts)
    print(f"Classifying the {len(texts):,} texts in Python: {took:.1f} s")
    with served([*own, "serve"]) as client:
        print(f"The same over HTTP: {seconds(classify_over_http, client, texts)[0]:.1f} s")
    modules = [f"stages.{stage}" for stage in STAGES] + ["training.export.saving"]
    for module in modules:
        took = process(sys.executable, "-c", f"import fewrank.{module}", repeats=1)
        print(f"Importing {module}: {took:.1f} s")


if __name__ == "__main__":
    main()
