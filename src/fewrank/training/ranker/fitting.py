"""Fits the ranker: a listwise linear model (Cao et al., 2007), then LambdaMART on the rest."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import lightgbm
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from fewrank.models.ranker import Ranker
from fewrank.records import Floats, Rows
from fewrank.search.default_ranking import DEFAULT_WEIGHTS
from fewrank.search.signals import SIGNALS
from fewrank.training.ranker.examples import RankingExample
from fewrank.training.validation import assign_folds

_FOLDS = 4
# The pull towards the default weights. It is fixed, so its influence fades as queries are added.
_SHRINKAGE = 10.0


def fit_ranker(examples: Sequence[RankingExample], trees: int, seed: int) -> Ranker:
    linear, useful = fit_linear(examples, DEFAULT_WEIGHTS), _useful(examples)
    if not trees or not useful:
        return linear
    names, weights = linear.signals, linear.weights
    table, grades, sizes = _stacked(useful, names)
    gains = np.unique(np.r_[0, grades])
    settings = {
        "objective": "lambdarank",
        "label_gain": gains.tolist(),
        "lambdarank_truncation_level": 15,
        "monotone_constraints": [SIGNALS[name].direction for name in names],
        "num_leaves": 8,
        "learning_rate": 0.05,
        "min_data_in_leaf": 30,
        "lambda_l2": 5,
        "feature_fraction": 0.5,
        "max_bin": 63,
        "use_missing": False,
        "deterministic": True,
        "force_row_wise": True,
        "num_threads": 1,
        "seed": seed,
        "verbose": -1,
    }
    rows = lightgbm.Dataset(
        table, gains.searchsorted(grades), group=sizes, init_score=table @ weights
    )
    booster = lightgbm.train(settings, rows, trees)
    return _with_trees(names, weights, booster.dump_model()["tree_info"])


def out_of_fold_rankers(examples: Sequence[RankingExample], trees: int, seed: int) -> list[Ranker]:
    """For each example, a ranker that was fitted on others."""
    folds = assign_folds([example.query for example in examples], _FOLDS)
    rankers = {
        held: fit_ranker(
            [x for x, fold in zip(examples, folds, strict=True) if fold != held], trees, seed
        )
        for held in set(folds)
    }
    return [rankers[fold] for fold in folds]


def fit_linear(examples: Sequence[RankingExample], prior: Mapping[str, float]) -> Ranker:
    """Minimise the cross-entropy between each query's softmax and its squared grades.

    The weights are pulled towards the `prior`. None has the sign opposite to its direction.
    """
    names = list(examples[0].signals)
    ranker = Ranker.linear({name: prior.get(name, 0) for name in names})
    if not (useful := _useful(examples)):
        return ranker
    table, grades, sizes = _stacked(useful, names)
    starts = sizes.cumsum() - sizes

    def within_query(reduce: np.ufunc, values: NDArray[Any]) -> NDArray[Any]:
        reduced: NDArray[Any] = reduce.reduceat(values, starts).repeat(sizes, axis=0)
        return reduced

    centred = table - within_query(np.add, table.astype(float)) / sizes.repeat(sizes)[:, None]
    # A signal that hardly varies would otherwise have its rounding errors magnified.
    spread = centred.std(axis=0).clip(min=1e-3)
    scaled, wanted = centred / spread, grades**2 / within_query(np.add, grades**2)
    start = ranker.weights * spread

    def loss(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        scores = scaled @ weights
        scores -= within_query(np.maximum, scores)
        log_chances = scores - np.log(within_query(np.add, np.exp(scores)))
        away = weights - start
        gradient = (np.exp(log_chances) - wanted) @ scaled + _SHRINKAGE * away
        return _SHRINKAGE / 2 * away @ away - wanted @ log_chances, gradient

    directions = (SIGNALS[name].direction for name in names)
    bounds = [(0 if way > 0 else None, 0 if way < 0 else None) for way in directions]
    found = minimize(
        loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 100}
    )
    return replace(ranker, weights=(found.x / spread).astype(np.float32))


def _useful(examples: Sequence[RankingExample]) -> list[RankingExample]:
    return [each for one in examples for each in (one, one.harder) if each and each.grades.any()]


def _stacked(examples: Sequence[RankingExample], names: list[str]) -> tuple[Floats, Floats, Rows]:
    """Every candidate's signals and grade, and how many candidates each example has."""
    table = np.concatenate([np.stack([x.signals[n] for n in names], axis=1) for x in examples])
    grades = np.concatenate([example.grades for example in examples])
    return table, grades, np.array([len(example.ids) for example in examples])


def _with_trees(names: list[str], weights: Floats, trees: list[dict[str, Any]]) -> Ranker:
    """Flatten LightGBM's trees, so that serving does not wait a second and more to import it."""
    nodes: list[dict[str, Any]] = []
    children: list[list[int]] = []

    def add(node: dict[str, Any]) -> int:
        number = len(nodes)
        nodes.append(node)
        children.append([number, number])
        if "split_feature" in node:
            children[number] = [add(node["left_child"]), add(node["right_child"])]
        return number

    roots = [add(tree["tree_structure"]) for tree in trees]
    return Ranker(
        names,
        weights,
        roots=np.array(roots, np.int64),
        tests=np.array([node.get("split_feature", 0) for node in nodes], np.int64),
        thresholds=np.array([node.get("threshold", 0) for node in nodes], np.float32),
        children=np.array(children, np.int64).reshape(-1, 2),
        values=np.array([n.get("leaf_value", n.get("internal_value")) for n in nodes], np.float32),
    )
