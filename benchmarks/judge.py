"""A language model's agreement with people: with no, random and evolved demonstrations.

    python benchmarks/judge.py DATA/acord WORK --model NAME --endpoint http://127.0.0.1:8080/v1

DATA is that of ranking.py. Answers are cached in WORK, so an interrupted run goes on. Without an
endpoint the model runs here. The reported grades are of queries that chose and fitted nothing.
"""

import argparse
import csv
import random
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from fewrank.judge.calibration import Calibration
from fewrank.judge.demonstrations import Evolution
from fewrank.judge.grader import CallBudget, Grader
from fewrank.judge.language_models import language_model
from fewrank.judge.selection import Case, Cases, agreement, ask, choose

OF_A_GRADE = 5
RESAMPLES = 1000


def read_cases(folder, longest):
    """As in `fewrank judge`, a query gives no more than a few results of each grade."""

    def rows(name):
        with (folder / f"{name}.csv").open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    queries, texts = ({x["id"]: x["text"] for x in rows(name)} for name in ("queries", "documents"))
    piles = defaultdict(list)
    for row in rows("judgments"):
        query, text, grade = queries[row["query_id"]], texts[row["document_id"]], int(row["grade"])
        if len(text) <= longest:
            piles[query, grade].append(Case(query, text, grade, query))
    return [case for pile in piles.values() for case in pile[:OF_A_GRADE]]


def resampled(answered, calibration, cases):
    """Kappa, then the same for each draw of whole queries. Every call makes the same draws."""
    by_query = defaultdict(list)
    for case, each in zip(cases, answered, strict=True):
        by_query[case.group].append(each)
    groups, chance = list(by_query.values()), random.Random(0)
    draws = [groups, *(chance.choices(groups, k=len(groups)) for _ in range(RESAMPLES))]
    return np.array(
        [agreement([x for group in draw for x in group], calibration) for draw in draws]
    )


def with_interval(values):
    low, high = np.percentile(values[1:], [2.5, 97.5])
    return f"{values[0]:.2f} ({low:.2f} to {high:.2f})"


def prompts(grader, cases, arguments):
    yield "None", []
    evolution = Evolution()
    chosen = choose(evolution, grader, grader, cases, [], arguments.rounds, lambda: None)
    # Where having none wins, the last option shows what was turned down.
    evolved = chosen or evolution.shown(evolution.options[-1])
    yield f"Evolved, {'chosen' if chosen else 'not chosen'}", evolved
    for seed in range(arguments.draws):
        drawn = random.Random(seed).sample(cases.supplying[:60], 2)
        yield f"Two at random, draw {seed + 1}", [x.shown_as(x.grade) for x in drawn]
    each = list({x.grade: x for x in reversed(cases.supplying)}.values())
    # In no order of grade, which a model might continue.
    each = sorted(each, key=lambda x: (x.grade % 2 == 0, x.grade))
    yield "One of each grade", [x.shown_as(x.grade) for x in each]


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collection", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--model", default="google/flan-t5-base")
    parser.add_argument("--endpoint")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--draws", type=int, default=1)
    parser.add_argument("--longest", type=int, default=400, help="characters of a document")
    parser.add_argument("--choosing", type=int, default=40)
    parser.add_argument("--reported", type=int, default=60)
    return parser.parse_args()


def split_cases(arguments):
    found = read_cases(arguments.collection, arguments.longest)
    cases = Cases.of(found, len(found))
    parts = cases.choosing[: arguments.choosing], cases.confirming[: arguments.reported]
    # In order of query, a server reads each query once.
    return Cases(cases.supplying, *(sorted(part, key=lambda x: x.query) for part in parts))


def main():
    arguments = parse_arguments()
    cases, model = split_cases(arguments), language_model(arguments.model, arguments.endpoint)
    arguments.work.mkdir(parents=True, exist_ok=True)
    top_grade = max(x.grade for part in vars(cases).values() for x in part)
    grader = Grader(model, top_grade, arguments.work / "answers.sqlite", CallBudget(10**6))
    reported, plain = cases.confirming, None
    grades = dict(sorted(Counter(x.grade for x in reported).items()))
    print(f"Weighted kappa (95% interval) on {len({x.group for x in reported})} queries: {grades}")
    print("| Demonstrations | Written grade | Expected grade, cut-offs | Gain over none |")
    print("|---|---|---|---|", flush=True)
    for title, shown in prompts(grader, cases, arguments):
        fitted = Calibration.fit(ask(grader, shown, cases.choosing))
        answered = ask(grader, shown, reported)
        written, expected = (resampled(answered, x, reported) for x in (Calibration(), fitted))
        plain = expected if plain is None else plain
        cells = map(with_interval, (written, expected, expected - plain))
        print("|", title, "|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
