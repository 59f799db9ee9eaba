"""Runs the default pipeline on judged collections, and prints the table of docs/benchmarks.md.

    python benchmarks/ranking.py DATA WORK juristcu:2 acord:2 cranfield scifact nfcorpus

A collection is a folder of DATA laid out as data/raw, with its relevant grade after a colon.
Each gets a workspace under WORK. Run it again after an interruption: finished stages are skipped.
"""

import argparse
import shutil
from pathlib import Path
from statistics import fmean

from timing import seconds

from fewrank.pipeline.create import create_workspace
from fewrank.pipeline.dag import reproduce, stage_names
from fewrank.storage import read_json
from fewrank.workspace import Workspace

STOCK = "untuned_encoder_reranker"


def new_workspace(folder, files, relevant_grade):
    """An existing one is taken as it is."""
    if not folder.exists():
        workspace = create_workspace(folder, sample=False)
        for file in files:
            shutil.copy(file, workspace.raw)
        params = workspace.params.read_text()
        workspace.params.write_text(params.replace("grade: 1", f"grade: {relevant_grade}"))
    return Workspace.at(folder)


def measure(source, folder, relevant_grade):
    workspace = new_workspace(folder, source.glob("*.csv"), relevant_grade)
    for stage in stage_names(workspace):
        print(f"Stage {stage}: {seconds(reproduce, workspace, stage)[0]:.0f} s", flush=True)
    return read_json(workspace.reports / "metrics.json")


def rows_of(metrics):
    untuned = [each for name, each in metrics.items() if name.startswith(("untuned", "keywords"))]
    best, candidate = max(untuned, key=lambda each: each["ndcg_at_10"]), metrics["candidate"]
    rows = {}
    for title, metric, reference, name in (
        ("nDCG@10", "ndcg_at_10", best, "best untuned pipeline"),
        ("Related nDCG@10", "related_ndcg_at_10", best, "best untuned pipeline"),
        ("Novel nDCG@10", "novel_ndcg_at_10", best, "best untuned pipeline"),
        ("Success@5", "success_at_5", metrics[STOCK], "untuned encoder + reranker"),
        ("P@5", "precision_at_5", metrics[STOCK], "untuned encoder + reranker"),
    ):
        rows[f"{title}, {name}"] = reference.get(metric)
        rows[f"{title}, fewrank"] = candidate.get(metric)
        if metric == "ndcg_at_10":
            rows[f"{title}, fewrank with documents alone"] = metrics["documents_alone"][metric]
    return rows | {"Judged nDCG@10, fewrank": candidate.get("judged_ndcg_at_10")}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("collections", nargs="+")
    arguments = parser.parse_args()
    columns = {}
    for collection in arguments.collections:
        name, _, grade = collection.partition(":")
        columns[name] = rows_of(measure(arguments.data / name, arguments.work / name, grade or 1))
    print("| |", " | ".join(columns), "| mean |")
    print("|---" * (len(columns) + 2) + "|")
    for row in next(iter(columns.values())):
        values = [column[row] for column in columns.values()]
        values.append(None if None in values else fmean(values))
        cells = ("none" if value is None else f"{value * 100:.1f}" for value in values)
        print("|", row, "|", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
