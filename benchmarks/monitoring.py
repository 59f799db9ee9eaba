"""How often the monitor alarms on windows of real queries, beside Evidently's default tests.

    python benchmarks/monitoring.py WORK/nfcorpus WORK/cranfield WORK/acord

The first workspace of ranking.py is the search; the others lend queries from other fields. Each
trial draws a new reference and a new window, each of 100 requests in which queries repeat.
"""

import argparse
import random
import warnings
from statistics import fmean
from tempfile import TemporaryDirectory

from untuned import queries_of, untuned_searcher

from fewrank.activity.queries import Asked
from fewrank.evaluation.metrics import score_run
from fewrank.monitoring.assessment import Evidence, assess, relevance_table
from fewrank.monitoring.signals import describe_queries, with_likeness
from fewrank.params import Monitor

# isort: split
from evidently import Report
from evidently.presets import DataDriftPreset

WINDOW, FOREIGN_SHARE, DEPTH = 100, 0.3, 60


def requests(pool, count, draw):
    """Rows of the pool, the earlier ones asked more often."""
    return draw.choices(pool, [(rank + 10) ** -0.7 for rank in range(len(pool))], k=count)


def with_half_lost(run, queries, draw):
    """As if half of the documents that are relevant to any query had been deleted."""
    relevant = sorted({key for query in queries for key in query.relevant(1)})
    lost = set(draw.sample(relevant, len(relevant) // 2))
    return {key: [x for x in ranking if x not in lost] for key, ranking in run.items()}


def default_alarm(before, now):
    """Whether any column drifts under the tests that Evidently picks by itself."""
    with warnings.catch_warnings(action="ignore"):
        return bool(
            Report([DataDriftPreset()]).run(now, before).dict()["metrics"][0]["value"]["count"]
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace")
    parser.add_argument("others", nargs="+")
    parser.add_argument("--trials", type=int, default=100)
    arguments = parser.parse_args()
    own = [query for part in queries_of(arguments.workspace) for query in part]
    own = random.Random(0).sample(own, min(len(own), 1500))
    foreign = [query for other in arguments.others for part in queries_of(other) for query in part]
    with TemporaryDirectory() as scratch:
        searcher = untuned_searcher(arguments.workspace, scratch)
        described = describe_queries(
            searcher, None, [Asked(x.text, 1, False) for x in own + foreign], set()
        )
        run = searcher.run(own, DEPTH)

    def relevance(rankings, rows):
        return relevance_table(score_run(rankings, [own[row] for row in rows], 1))

    usual, strange = range(len(own)), range(len(own), len(own) + len(foreign))
    print("| Window | fewrank alarms | Evidently's default alarms |")
    for name, share, lost in (
        ("Unchanged", 0, 0),
        ("30% foreign", FOREIGN_SHARE, 0),
        ("Half lost", 0, 1),
    ):
        alarms = []
        for trial in range(arguments.trials):
            draw, strangers = random.Random(f"{name} {trial}"), round(WINDOW * share)
            before = requests(usual, WINDOW, draw)
            now = requests(usual, WINDOW - strangers, draw) + requests(strange, strangers, draw)
            tested, judged = draw.sample(usual, WINDOW), draw.sample(usual, 30)
            today = with_half_lost(run, own, draw) if lost else run
            measured = relevance(run, tested)
            evidence = Evidence(
                (described.only(sorted({*before})), described.only(sorted({*now}))),
                replayed=(measured, relevance(today, tested)),
                judged=(measured, relevance(today, judged)),
            )
            raw = with_likeness("query_likeness", described.only(before), described.only(now))
            tables = [x.join(y) for x, y in zip(raw, evidence.replayed, strict=True)]
            verdict = assess(evidence, Monitor().false_alarms).verdict
            alarms.append((verdict == "alarm", default_alarm(*tables)))
        print(
            "|",
            name,
            "|",
            " | ".join(f"{fmean(x):.0%}" for x in zip(*alarms, strict=True)),
            "|",
            flush=True,
        )


if __name__ == "__main__":
    main()
