"""Plays a team that starts with documents alone, and plots how its search gains with each round.

    python benchmarks/loop.py DATA WORK cranfield acord:2 --plot docs/loop.png

In each round the team asks some more of a collection's training queries, grades what the judging
queue offers, and runs the pipeline, all with default parameters. A grade is the published one, or
0 where there is none. The collection's test queries are held back: the team never asks them.
Run it again after an interruption: finished rounds are kept.
"""

import argparse
import random
from pathlib import Path
from statistics import fmean

from fastapi.testclient import TestClient
from ranking import new_workspace

from fewrank.activity.collected import read_collected
from fewrank.evaluation.comparison import paired_difference
from fewrank.evaluation.metrics import answered, ndcg, novel
from fewrank.ingest.dataset import read_dataset
from fewrank.params import load_params
from fewrank.pipeline.dag import reproduce, stage_names
from fewrank.records import Query, query_key
from fewrank.releases.live import OpenRelease
from fewrank.releases.registry import live_record, read_state, release_of
from fewrank.server.app import create_app
from fewrank.storage import read_json, read_json_or, read_records, write_json

KINDS = ("judged", "related", "novel", "held back")


def search_and_grade(workspace, asked, published, budget):
    app = create_app(workspace, load_params(workspace.params))
    with TestClient(app, "http://127.0.0.1") as page:
        for query in asked:
            page.get("/api/search", params={"q": query.text}).raise_for_status()
        while budget > 0 and (cards := [x for x in page.get("/api/queue").json() if x["query"]]):
            for card in cards[:budget]:
                grade = published[query_key(card["query"])].get(card["id"], 0)
                judgment = {"query": card["query"], "document_id": card["id"], "grade": grade}
                page.post("/api/judgments", json=judgment).raise_for_status()
            budget -= len(cards)


def measure(workspace, held_back):
    """The live search's nDCG@10 on each held-back query, and on the team's own grades."""
    release = release_of(workspace, live_record(read_state(workspace)))
    searcher, collected = OpenRelease(release, workspace.cache).searcher, workspace.collected
    run, given = searcher.run(held_back, 10), read_collected(collected)
    judged = answered(Query(key, given.texts[key], x) for key, x in given.grades.items())
    return {
        "held back": [ndcg(run[query.id], query.grades) for query in held_back],
        "judged": [ndcg([x.id for x in searcher.search(q.text, 10)], q.grades) for q in judged],
        "grades": sum(map(len, given.grades.values())),
        "verdict": read_json(workspace.verdict),
    }


def play(source, folder, relevant_grade, rounds, budget):
    workspace = new_workspace(folder, [source / "documents.csv"], relevant_grade)
    queries = read_dataset(source, load_params(workspace.params)).queries
    held_back = [query for query in queries if query.split == "test"]
    own = [query for query in queries if query.split != "test"]
    random.Random(0).shuffle(own)
    published = {query_key(query.text): query.grades for query in own}
    history = read_json_or(folder / "rounds.json", [])
    for number in range(len(history), rounds + 1):
        if number:
            given = sum(map(len, read_collected(workspace.collected).grades.values()))
            search_and_grade(
                workspace, own[number - 1 :: rounds], published, number * budget - given
            )
        for stage in stage_names(workspace):
            reproduce(workspace, stage)
        history.append(measure(workspace, held_back))
        write_json(folder / "rounds.json", history)
        last = history[-1]
        print(
            number, f"{100 * fmean(last['held back']):.1f}", last["verdict"]["message"], flush=True
        )
    # A query keeps one kind in all rounds, so that the rounds can be compared: that of the last.
    trained = read_records(workspace.artifacts / "data" / "training_queries.jsonl", Query)
    kinds = ["novel" if x else "related" for x in novel(held_back, trained, relevant_grade)]
    for each in history:
        for kind in ("related", "novel"):
            each[kind] = [x for x, k in zip(each["held back"], kinds, strict=True) if k == kind]
    return history


def points(history, kind):
    return [100 * fmean(each[kind]) if each[kind] else float("nan") for each in history]


def print_table(name, history):
    print(f"| {name}, round |", " | ".join(map(str, range(len(history)))), "|")
    print("|---" * (len(history) + 1) + "|")
    for kind in KINDS:
        cells = (f"{value:.1f}".replace("nan", "") for value in points(history, kind))
        print(f"| {kind.capitalize()} ({len(history[-1][kind])}) |", " | ".join(cells), "|")
    print("| Promoted |", " | ".join("yes" * x["verdict"]["promoted"] for x in history), "|")
    gain = paired_difference(history[-1]["held back"], history[0]["held back"])
    print(f"\nLast round against the first: {gain}\n")


def plot(histories, file):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4.5 * len(histories), 3.6), layout="constrained")
    panels = figure.subplots(1, len(histories), squeeze=False)[0]
    for panel, (name, history) in zip(panels, histories.items(), strict=True):
        for kind in KINDS[:3]:
            panel.plot(points(history, kind), marker="o", label=kind)
        panel.set(title=name, xlabel="round", ylabel="nDCG@10", ylim=(0, 105))
        panel.grid(alpha=0.3)
    panels[0].legend()
    figure.savefig(file, dpi=100)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("collections", nargs="+")
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--grades", type=int, default=240, help="in each round")
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    histories = {}
    for collection in arguments.collections:
        name, _, grade = collection.partition(":")
        places = arguments.data / name, arguments.work / name
        histories[name] = play(*places, int(grade or 1), arguments.rounds, arguments.grades)
        print_table(name, histories[name])
    if arguments.plot:
        plot(histories, arguments.plot)


if __name__ == "__main__":
    main()
