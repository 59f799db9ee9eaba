"""The study's page: a table and its plots, in one offline file."""

import base64
import io
from collections.abc import Sequence
from itertools import groupby

import numpy as np
from matplotlib.figure import Figure

from fewrank.pages import render
from fewrank.study.comparison import MEASURES, Outcome


def study_page(outcomes: Sequence[Outcome], ratings: Sequence[float]) -> str:
    """Each encoder and pooling has its raw outcome first, and then its whitened ones."""
    grouped = groupby(outcomes, key=lambda each: f"{each.encoder}, {each.pooling}")
    groups = {name: list(own) for name, own in grouped}
    measures = {name: title for name, title in MEASURES.items() if name in outcomes[0].figures}
    scored = [name for name in measures if name != "isoscore"]
    best = {measures[name]: max(outcomes, key=lambda each: each.figures[name]) for name in scored}
    plots = {f"Gain or loss from whitening: {measures[x]}": _gains(groups, x) for x in scored}
    plots |= {name: _raw_and_whitened(own[0], own[1], ratings) for name, own in groups.items()}
    pictures = {title: _png(figure) for title, figure in plots.items()}
    return render(__file__, outcomes=outcomes, measures=measures, best=best, pictures=pictures)


def _gains(groups: dict[str, list[Outcome]], measure: str) -> Figure:
    """The bar is the mean over the whitenings, and the line their range."""
    figure = Figure((9, 1 + 0.45 * len(groups)), layout="constrained")
    axes = figure.subplots()
    for row, (raw, *whitened) in enumerate(groups.values()):
        gains = 100 * (np.array([x.figures[measure] for x in whitened]) - raw.figures[measure])
        axes.barh(row, gains.mean(), 0.6, color="#0b5cad" if gains.mean() > 0 else "#b3261e")
        axes.plot([gains.min(), gains.max()], [row, row], color="black")
    axes.axvline(0, color="grey")
    axes.set_yticks(range(len(groups)), [name[-60:] for name in groups], parse_math=False)
    axes.set_xlabel("points")
    return figure


def _raw_and_whitened(raw: Outcome, whitened: Outcome, ratings: Sequence[float]) -> Figure:
    figure = Figure((12, 3), layout="constrained")
    *scatters, density, last = figure.subplots(1, 4)
    unlike = np.array(ratings) <= np.quantile(ratings, 0.2) if ratings else slice(None)
    for axes, name, outcome in zip(scatters, ("Raw", "Whitened"), (raw, whitened), strict=True):
        axes.scatter(*outcome.points.T, c=outcome.classes, s=5, cmap="tab20")
        axes.set(title=f"{name}: first two principal axes", xticks=[], yticks=[])
        density.hist(outcome.cosines[unlike], 40, (-1, 1), density=True, alpha=0.6, label=name)
        if ratings:
            last.scatter(ratings, outcome.cosines, s=3, alpha=0.4)
        else:
            last.bar(name, outcome.figures["isoscore"])
    density.set(
        title="Cosines of unlike pairs" if ratings else "Cosines of arbitrary pairs", yticks=[]
    )
    density.legend()
    last.set(title="Anisotropy: cosine by rating" if ratings else "Isotropy: IsoScore")
    return figure


def _png(figure: Figure) -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=90)
    return base64.b64encode(picture.getvalue()).decode()
