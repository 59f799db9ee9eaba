"""Measures the candidate on the test data, beside the untuned systems and each step added."""

import re
from dataclasses import replace
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from fewrank.evaluation.findings import CANDIDATE, DOCUMENTS_ALONE, Findings, KindScore, compare
from fewrank.evaluation.metrics import DEPTH, TITLES, answered, ndcg, score_run
from fewrank.evaluation.reference import Reference, label_hash
from fewrank.evaluation.report import Report, ThemeFindings
from fewrank.evaluation.steps import QUERY_TUNING, THEME_TUNING, Step
from fewrank.evaluation.themes import confusion, theme_figures, theme_pairs
from fewrank.models.classifier import Classifier, Head
from fewrank.models.network import ModelCard
from fewrank.params import Params
from fewrank.records import GradedQuery, Label, Query, Run
from fewrank.search.ablation import added_steps, untuned_systems
from fewrank.search.bundle import has_model
from fewrank.search.default_ranking import DEFAULT_RANKER
from fewrank.search.index import Index
from fewrank.search.searcher import Searcher
from fewrank.stages.artifacts import Artifacts, read_steps
from fewrank.stages.candidate import candidate_bundle, trial_searcher, untuned_recipe
from fewrank.stages.labelled import ThemeData
from fewrank.storage import read_json, read_records, write_json, write_table
from fewrank.training.ranker.curve import growing_searchers
from fewrank.training.themes.head import HeadRecipe
from fewrank.training.validation import first_by_group

_ASKED_AGAIN = 60


def run(artifacts: Artifacts, params: Params) -> None:
    steps = [Step(**record) for record in read_json(artifacts.theme_plan)["steps"]]
    steps += read_steps(artifacts.hallucinate_steps, artifacts.classifier_steps)
    if artifacts.has_documents:
        steps += read_steps(
            artifacts.retriever_steps, artifacts.whiten_steps, artifacts.ranker_steps
        )
    trained = read_records(artifacts.training_queries, Query)
    tested = answered(read_records(artifacts.test_queries, Query))
    tested = first_by_group(tested, params.report.max_queries)
    findings, curve, rankings, untuned = None, dict[int, float](), Run(), Run()
    if tested:
        findings, curve, rankings, untuned = _search(artifacts, params, tested, trained, steps)
    scores = score_run(rankings, tested, params.relevant_grade)
    Reference(
        tested,
        {metric: values.tolist() for metric, values in scores.items()},
        [query.text for query in trained],
        sorted({label_hash(x.text) for x in read_records(artifacts.training_labels, Label)}),
        untuned,
    ).save(artifacts.reference)
    folders = {
        "Encoder": artifacts.encoder,
        "Reranker": artifacts.reranker,
        "Classifier": artifacts.classifier,
    }
    cards = {part: ModelCard.load(path) for part, path in folders.items() if has_model(path)}
    models = {part: f"{card.source}, served as {card.precision}" for part, card in cards.items()}
    data, themes = read_json(artifacts.summary), _themes(artifacts, params.seed)
    _write(artifacts, Report(data, models, params.relevant_grade, steps, findings, curve, themes))


def _search(
    artifacts: Artifacts,
    params: Params,
    tested: list[Query],
    trained: list[Query],
    steps: list[Step],
) -> tuple[Findings, dict[int, float], Run, Run]:
    """The findings, the learning curve, and the runs of the candidate and the untuned search."""
    candidate = candidate_bundle(artifacts).searcher(Index.open(artifacts.index))
    kept = {step.name for step in steps if step.kept}
    with TemporaryDirectory() as scratch:
        base = trial_searcher(artifacts, artifacts.base_encoder, scratch, themes=True, whole=True)
        base, themed = replace(base, reranker=candidate.reranker), None
        stock = untuned_systems(base)
        if {THEME_TUNING, QUERY_TUNING} <= kept:
            themed = trial_searcher(artifacts, artifacts.themed_search_encoder, scratch, whole=True)
        changed = bool({THEME_TUNING, QUERY_TUNING} & kept or candidate.encoder.whitening)
        default = replace(base, ranker=DEFAULT_RANKER, recipe=untuned_recipe(artifacts, params))
        own = {DOCUMENTS_ALONE: default} | added_steps(candidate, themed, changed)
        untuned, tuned = (
            {
                name: each.run(tested, DEPTH)
                for name, each in tqdm(systems.items(), title, disable=None)
            }
            for title, systems in (
                ("Untuned systems", stock),
                ("Tuned systems", own | {CANDIDATE: candidate}),
            )
        )
        curve = {}
        for count, searcher in growing_searchers(base, trained, params.relevant_grade, params.seed):
            rankings = searcher.run(tested, 10)
            curve[count] = fmean(ndcg(rankings[query.id], query.grades) for query in tested)
        findings = compare(untuned, tuned, tested, trained, params.relevant_grade)
        if asked := first_by_group(answered(trained), _ASKED_AGAIN):
            graded = candidate.with_grades(read_records(artifacts.grades, GradedQuery))
            scores = (_asked_again(x, asked) for x in (graded, stock[findings.best_untuned]))
            findings.systems[-1].kinds["judged"] = KindScore.of(*scores)
    return findings, curve, tuned[CANDIDATE], tuned[DOCUMENTS_ALONE]


def _asked_again(searcher: Searcher, queries: list[Query]) -> NDArray[np.float64]:
    found = ([result.id for result in searcher.search(query.text, 10)] for query in queries)
    return np.array([*map(ndcg, found, (query.grades for query in queries))])


def _themes(artifacts: Artifacts, seed: int) -> ThemeFindings | None:
    labels, data = read_records(artifacts.test_labels, Label), ThemeData.open(artifacts, seed)
    if data is None:
        return None
    validation = read_json(artifacts.theme_validation)
    if not labels:
        where = (
            "labels held out of tuning"
            if validation["tuned"]
            else "cross-validated labels, with the untuned encoder"
        )
        return ThemeFindings({}, {}, confusion(validation["pairs"]), where)
    labelled = data.labelled
    tuned = Classifier.load(artifacts.classifier, artifacts.workspace.cache)
    vectors = data.untuned.encode(data.texts, "document")
    weights = HeadRecipe(**validation["recipe"])(vectors, labelled.targets)
    head = Head(labelled.themes, weights, labelled.multi_label, data.parents, data.plan.columns)
    asked = [label.text for label in labels], [label.metadata for label in labels]
    found, frozen = (each.classify(*asked) for each in (tuned, Classifier(data.untuned, head)))
    where = "the newest labels" if labels[0].by_date else "the test labels"
    figures = theme_figures(found, labels), theme_figures(frozen, labels)
    return ThemeFindings(*figures, confusion(theme_pairs(found, labels)), where)


def _write(artifacts: Artifacts, report: Report) -> None:
    figures = report.findings.figures() if report.findings else {}
    rows = ({"system": name, **values} for name, values in figures.items())
    write_table(artifacts.systems, ["system", *TITLES], rows)
    points = ({"training_queries": n, "ndcg_at_10": value} for n, value in report.curve.items())
    write_table(artifacts.learning_curve, ["training_queries", "ndcg_at_10"], points)
    metrics = {re.sub(r"\W+", "_", name.lower()): values for name, values in figures.items()}
    write_json(
        artifacts.metrics, metrics | {"themes": report.themes.figures if report.themes else {}}
    )
    artifacts.report.write_text(report.html(), encoding="utf-8")
