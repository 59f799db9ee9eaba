"""Tests each signal for drift with Evidently. No other module imports it."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from evidently import DataDefinition, Dataset, Report
from evidently.metrics import ValueDrift

FEWEST_ROWS = 20
_PROJECT = "fewrank"


@dataclass(frozen=True)
class Drift:
    """A two-sided p-value for each column that could be tested, and Evidently's record of them."""

    p_values: dict[str, float]
    snapshot: Any


def measure_drift(reference: pd.DataFrame, current: pd.DataFrame, threshold: float) -> Drift:
    """The tests are fixed, since Evidently's own choice flips with the size of the reference.

    Both are two-sample tests, which allow for the reference being a sample too.
    """
    names = [
        name
        for name in current.columns.intersection(reference.columns)
        if min(reference[name].count(), current[name].count()) >= FEWEST_ROWS
    ]
    both = pd.concat([reference[names], current[names]], ignore_index=True)
    constant = {name: 1.0 for name in names if both[name].nunique() < 2}
    both = both.drop(columns=list(constant))
    if both.columns.empty:
        return Drift(constant, None)
    categories = [name for name in both if not pd.api.types.is_numeric_dtype(both[name])]
    for name in categories:
        # Evidently writes values into its pages unescaped, so it never gets a user's text.
        both[name] = both[name].map(
            {x: f"value {n}" for n, x in enumerate(both[name].dropna().unique())}
        )
    definition = DataDefinition(
        numerical_columns=[name for name in both if name not in categories],
        categorical_columns=categories,
    )
    metrics = [
        ValueDrift(
            column=name, method="TVD" if name in categories else "t_test", threshold=threshold
        )
        for name in both
    ]
    sides = (
        Dataset.from_pandas(x, definition) for x in (both[len(reference) :], both[: len(reference)])
    )
    with warnings.catch_warnings(action="ignore"):
        snapshot = Report(metrics).run(*sides)
    values = (float(metric["value"]) for metric in snapshot.dict()["metrics"])
    return Drift(constant | dict(zip(both.columns, values, strict=True)), snapshot)


def store_snapshots(folder: Path, snapshots: Sequence[Any]) -> None:
    """Add them to the workspace that `evidently ui` shows."""
    from evidently.ui.workspace import Workspace

    workspace = Workspace.create(str(folder))
    project = next(iter(workspace.search_project(_PROJECT)), None) or workspace.create_project(
        _PROJECT
    )
    for snapshot in snapshots:
        workspace.add_run(project.id, snapshot)
