"""Fits the default ranker's weights across collections, and measures each one left out.

    python benchmarks/default_ranker.py WORK/juristcu WORK/acord WORK/cranfield ...

It reads the training queries of workspaces that benchmarks/ranking.py has made.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from untuned import queries_of, untuned_searcher

from fewrank.evaluation.metrics import answered
from fewrank.search.default_ranking import DEFAULT_RANKER, DEFAULT_WEIGHTS
from fewrank.training.ranker.examples import ndcg_of, ranking_examples, scored
from fewrank.training.ranker.fitting import fit_linear
from fewrank.training.validation import first_by_group

QUERIES = 300


def examples_of(folder):
    queries = first_by_group(answered(queries_of(folder)[0]), QUERIES)
    with TemporaryDirectory() as scratch:
        examples = ranking_examples(untuned_searcher(folder, scratch), queries, {})
    return [replace(x, signals={n: x.signals[n] for n in DEFAULT_WEIGHTS}) for x in examples]


def fitted(collections):
    """Each collection has the same say, and the weights start from nothing."""
    evened = [each[at % len(each)] for each in collections for at in range(QUERIES)]
    return fit_linear(evened, {})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspaces", nargs="+", type=Path)
    collections = {folder.name: examples_of(folder) for folder in parser.parse_args().workspaces}
    rows = {"Plain fusion": [], "Fitted on the others": [], "As shipped": []}
    for name, own in collections.items():
        left_out = fitted([each for other, each in collections.items() if other != name])
        scores = [[x.signals["fused"] for x in own]]
        scores += [scored(own, [ranker] * len(own)) for ranker in (left_out, DEFAULT_RANKER)]
        for row, score in zip(rows.values(), scores, strict=True):
            row.append(100 * ndcg_of(own, score).mean())
    print("| nDCG@10 |", " | ".join(collections), "| mean |")
    print("|---" * (len(collections) + 2) + "|")
    for title, row in rows.items():
        print("|", title, "|", " | ".join(f"{x:.1f}" for x in (*row, fmean(row))), "|")
    ranker = fitted(collections.values())
    for name, weight in zip(ranker.signals, ranker.weights, strict=True):
        print(f"{name}: {weight:.2f}")


if __name__ == "__main__":
    main()
