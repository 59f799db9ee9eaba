"""A language model's agreement with people: with no, random and evolved demonstrations.

    python benchmarks/judge.py WORK/acord --model google/flan-t5-base

WORK is that of ranking.py. Answers are cached there, so an interrupted run goes on.
"""

import argparse
import random
from statistics import fmean

import fewrank
from fewrank.jobs.current_judgments import judged_queries, top_grade
from fewrank.jobs.judge import cases_of
from fewrank.judge.demonstrations import Demonstration, Evolution
from fewrank.judge.grader import CallBudget, Grader
from fewrank.judge.language_models import LocalModel
from fewrank.judge.selection import agreement, choose
from fewrank.workspace import Workspace


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Workspace.at)
    parser.add_argument("--model", default="google/flan-t5-base")
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--draws", type=int, default=2)
    arguments = parser.parse_args()
    workspace, judged = arguments.workspace, judged_queries(arguments.workspace)
    cases = cases_of(fewrank.open(workspace.root).current(), judged.values())
    workspace.logs.mkdir(exist_ok=True)
    cache = workspace.logs / "answers.sqlite"
    grader = Grader(LocalModel(arguments.model), top_grade(judged, 1), cache, CallBudget(10**6))
    print(f"Weighted kappa on {len(cases.confirming)} grades of queries that chose nothing")
    print(f"No demonstrations: {agreement(grader, [], cases.confirming):.2f}", flush=True)
    graded = [
        Demonstration({"query": x.query, "passage": x.passage}, x.grade) for x in cases.supplying
    ]
    drawn = (random.Random(seed).sample(graded[:60], 2) for seed in range(arguments.draws))
    found = [agreement(grader, shown, cases.confirming) for shown in drawn]
    print(f"Two at random: {fmean(found):.2f}", [round(x, 2) for x in found], flush=True)
    evolution = Evolution()
    shown = choose(evolution, grader, grader, cases, [], arguments.rounds, lambda: None)
    print(
        f"Evolved ({len(shown)} chosen, of {len(evolution.options)} options): "
        f"{agreement(grader, shown, cases.confirming):.2f}"
    )


if __name__ == "__main__":
    main()
