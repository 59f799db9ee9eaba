"""Says in plain words what is live, how good it is, and what would improve it most."""

from collections.abc import Mapping
from dataclasses import dataclass

_ENOUGH_TEST_QUERIES = 30
_THIN_BELOW, _NAMED_THEMES = 5, 3


@dataclass(frozen=True)
class Holdings:
    """What a run had to work with. `theme_sizes` counts each theme's training labels."""

    documents: int
    test_queries: int
    theme_sizes: dict[str, int]


def standing(name: str, metrics: Mapping[str, float], searches: bool) -> str:
    """Of the live release, from the figures that it had when it was made."""
    sentences = [f"{name.capitalize()} is live."]
    if "gain_mean" in metrics:
        sentences.append(_gain(metrics))
    elif "ndcg_at_10" in metrics:
        sentences.append(f"Its ranking scores {metrics['ndcg_at_10'] * 100:.1f} out of 100.")
    elif searches:
        sentences.append("Its search could not be measured, since it had no graded test queries.")
    if "theme_accuracy" in metrics:
        share = metrics["theme_accuracy"] * 100
        sentences.append(f"It gives the right theme to {share:.1f}% of the test texts.")
    return " ".join(sentences)


def _gain(metrics: Mapping[str, float]) -> str:
    mean, low, high = (metrics[f"gain_{end}"] * 100 for end in ("mean", "low", "high"))
    certainty = "is unlikely to be chance" if low * high > 0 else "could be chance"
    return (
        f"Its ranking scores {metrics['ndcg_at_10'] * 100:.1f} out of 100, which is "
        f"{abs(mean):.1f} {'more' if mean >= 0 else 'less'} than the best untuned search. That "
        f"{certainty}: the true difference is probably between {low:+.1f} and {high:+.1f}."
    )


def next_step(holdings: Holdings, unsettled: int) -> str:
    """`unsettled` counts the results whose grades could overturn the gate's verdict."""
    sizes = holdings.theme_sizes
    thin = sorted((theme for theme in sizes if sizes[theme] < _THIN_BELOW), key=sizes.__getitem__)
    if unsettled:
        return (
            f"Grade the {unsettled} results that head the judging queue. They can settle this run."
        )
    if holdings.documents and holdings.test_queries < _ENOUGH_TEST_QUERIES:
        return (
            "Grade queries in the judging queue. A sure measurement takes "
            f"about {_ENOUGH_TEST_QUERIES} test queries, and there are {holdings.test_queries}."
        )
    if thin:
        more = f" and {len(thin) - _NAMED_THEMES} more" * (len(thin) > _NAMED_THEMES)
        named = ", ".join(thin[:_NAMED_THEMES]) + more
        return f"Label more texts of the themes that have under {_THIN_BELOW}: {named}."
    if holdings.documents:
        return "Grade new queries in the judging queue, which puts the most useful results first."
    return (
        "Add documents to data/raw. They can then be searched, and they teach the classifier too."
    )
