"""Measures how often `weak` marks a first result, for a corpus's own queries and for others'.

    python benchmarks/weak.py FIELD=WORKSPACE ... [--questions TABLE ...] [--fit]

Each workspace has been run. Its own queries are its training queries, without their grades. The
others are those of the workspaces in its language with another FIELD, and the `text` of each TABLE.
`--fit` prints the weights that these workspaces would give.
"""

import argparse
import random
from dataclasses import replace
from pathlib import Path

from sklearn.linear_model import LogisticRegression

import fewrank
from fewrank.ingest.command_inputs import read_texts
from fewrank.records import Query
from fewrank.search.results.weakness import WEIGHTS, Weakness
from fewrank.stages.artifacts import Artifacts
from fewrank.storage import read_records
from fewrank.workspace import Workspace

OWN, OTHERS = 90, 25
# Calling a good result weak is the worse mistake.
OWN_WEIGHT = 2


def some(texts, count):
    return random.Random(0).sample(texts, min(count, len(texts)))


def first_results(searcher, texts):
    """For each query, whether its first result is weak, and the facts that decide it."""
    for text in texts:
        if found := searcher.search(text, 1):
            shortlist = searcher.shortlist(text, {})
            weakness = Weakness(shortlist.question, searcher.baseline, searcher.index.statistics)
            row = shortlist.candidates.ids.index(found[0].id)
            yield found[0].weak, [*weakness.evidence(shortlist.candidates, row)[1].values()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspaces", nargs="+")
    parser.add_argument("--questions", type=Path, nargs="*", default=[])
    parser.add_argument("--fit", action="store_true")
    arguments = parser.parse_args()
    sets = []
    for field, _, folder in (each.partition("=") for each in arguments.workspaces):
        queries = read_records(Artifacts(Workspace.at(folder)).training_queries, Query)
        searcher = fewrank.open(folder).current().searcher.measured()
        # The reranker only reorders the first few, and would take most of the time.
        searcher = replace(searcher, reranker=None)
        sets.append((field, Path(folder).name, searcher, [x.text for x in queries if x.answers()]))
    questions = [x for table in arguments.questions for x in some(read_texts(table)[0], OTHERS)]
    facts, is_own, weights = [], [], []
    print("| Collection | Its own queries | Another field's |\n|---|---|---|")
    for field, name, searcher, own in sets:
        others = questions + [
            text
            for its_field, _, other, texts in sets
            if its_field != field and other.analyzer.language == searcher.analyzer.language
            for text in some(texts, OTHERS)
        ]
        cells = []
        for texts, weight in ((some(own, OWN), OWN_WEIGHT), (others, 1)):
            found = list(first_results(searcher, texts))
            cells.append(f"{sum(x for x, _ in found) / max(1, len(found)):.0%} of {len(found)}")
            facts += [row for _, row in found]
            is_own += [weight == OWN_WEIGHT] * len(found)
            weights += [100 * weight / len(found) for _ in found]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    if arguments.fit:
        model = LogisticRegression(C=30, fit_intercept=False, max_iter=1000)
        model.fit(facts, is_own, weights)
        print(dict(zip(WEIGHTS, model.coef_[0].round(2).tolist(), strict=True)))


if __name__ == "__main__":
    main()
