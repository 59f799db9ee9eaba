"""Measures the candidate on the test data, beside the untuned systems and each step added."""

import re
from dataclasses import replace
from statistics import fmean
from tempfile import TemporaryDirectory

from tqdm import tqdm

from fewrank.evaluation.findings import CANDIDATE, Findings, compare
from fewrank.evaluation.metrics import DEPTH, TITLES, correct_themes, ndcg
from fewrank.evaluation.report import Report
from fewrank.evaluation.steps import QUERY_TUNING, THEME_TUNING, Step
from fewrank.models.network import ModelCard
from fewrank.params import Params
from fewrank.records import Label, Query
from fewrank.search.ablation import added_steps, untuned_systems
from fewrank.search.bundle import has_model
from fewrank.search.index import Index
from fewrank.stages.artifacts import Artifacts
from fewrank.stages.candidate import candidate_bundle, trial_searcher
from fewrank.storage import read_json, read_records, write_json, write_table
from fewrank.training.curve import growing_searchers


def run(artifacts: Artifacts, params: Params) -> None:
    records = read_json(artifacts.retriever_steps) + read_json(artifacts.ranker_steps)
    steps = [Step(**record) for record in records]
    # Groups are hashes, so the first are a fair sample.
    tested = sorted(read_records(artifacts.test_queries, Query), key=lambda query: query.group)
    findings, curve = None, dict[int, float]()
    if tested:
        findings, curve = _search(artifacts, params, tested[: params.report.max_queries], steps)
    folders = {"Encoder": artifacts.encoder, "Reranker": artifacts.reranker}
    cards = {part: ModelCard.load(path) for part, path in folders.items() if has_model(path)}
    models = {part: f"{card.source}, served as {card.precision}" for part, card in cards.items()}
    data = read_json(artifacts.summary)
    _write(
        artifacts,
        Report(data, models, params.relevant_grade, steps, findings, curve, _themes(artifacts)),
    )


def _search(
    artifacts: Artifacts, params: Params, tested: list[Query], steps: list[Step]
) -> tuple[Findings, dict[int, float]]:
    trained = read_records(artifacts.training_queries, Query)
    candidate = candidate_bundle(artifacts).searcher(Index.open(artifacts.index))
    kept = {step.name for step in steps if step.kept}
    with TemporaryDirectory() as scratch:
        base = trial_searcher(artifacts, artifacts.base_encoder, scratch, themes=True)
        themed = None
        if {THEME_TUNING, QUERY_TUNING} <= kept:
            themed = trial_searcher(artifacts, artifacts.classifier, scratch)
        added = added_steps(candidate, themed, bool({THEME_TUNING, QUERY_TUNING} & kept))
        untuned, tuned = (
            {
                name: each.run(tested, DEPTH)
                for name, each in tqdm(systems.items(), title, disable=None)
            }
            for title, systems in (
                ("Untuned systems", untuned_systems(replace(base, reranker=candidate.reranker))),
                ("Tuned systems", added | {CANDIDATE: candidate}),
            )
        )
        curve = {}
        for count, searcher in growing_searchers(base, trained, params.relevant_grade, params.seed):
            rankings = searcher.run(tested, 10)
            curve[count] = fmean(ndcg(rankings[query.id], query.grades) for query in tested)
    return compare(untuned, tuned, tested, trained, params.relevant_grade), curve


def _themes(artifacts: Artifacts) -> dict[str, float]:
    labels = read_records(artifacts.test_labels, Label)
    classifier = candidate_bundle(artifacts).load_classifier()
    if not labels or classifier is None:
        return {}
    predictions = classifier.classify([label.text for label in labels])
    return {"theme_accuracy": fmean(correct_themes(predictions, labels))}


def _write(artifacts: Artifacts, report: Report) -> None:
    figures = report.findings.figures() if report.findings else {}
    rows = ({"system": name, **values} for name, values in figures.items())
    write_table(artifacts.systems, ["system", *TITLES], rows)
    points = ({"training_queries": n, "ndcg_at_10": value} for n, value in report.curve.items())
    write_table(artifacts.learning_curve, ["training_queries", "ndcg_at_10"], points)
    metrics = {re.sub(r"\W+", "_", name.lower()): values for name, values in figures.items()}
    write_json(artifacts.metrics, metrics | {"themes": report.themes})
    artifacts.report.write_text(report.html(), encoding="utf-8")
