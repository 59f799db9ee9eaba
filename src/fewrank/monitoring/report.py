"""The monitor's findings, as JSON and as one offline page."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fewrank.evaluation.findings import QueryChange
from fewrank.evaluation.metrics import TITLES
from fewrank.monitoring.checks import RELEVANCE, Check
from fewrank.monitoring.signals import DescribedTexts
from fewrank.monitoring.subjects import Subject
from fewrank.pages import render

_SHOWN = 10
_TRENDS = {
    "replayed_ndcg_at_10": "nDCG@10 on the release's test queries",
    "human_precision_at_5": "P@5 on queries newly judged by people",
    "model_precision_at_5": "P@5 on model-labelled queries",
    "mostly_weak": "Queries that find nothing good",
    "mostly_empty": "Queries that find nothing at all",
    "server_errors": "Searches that fail",
    "slow_answers": "Searches that are slow",
}


@dataclass(frozen=True)
class Findings:
    """`relevance` has, for each source of grades, the metrics and the number of `queries`."""

    at: str
    release: str
    release_name: str
    verdict: str
    message: str
    checks: list[Check]
    relevance: dict[str, dict[str, float]]
    drifted_queries: list[str]
    subjects: list[Subject]
    worsened_queries: list[QueryChange]
    theme_shares: list[tuple[str, float, float]]

    def trend_point(self) -> dict[str, Any]:
        """Holds no user's text, so it can be kept for longer than the log."""
        figures = {check.signal: check.now for check in self.checks} | {
            f"{source}_{name}": value
            for source, own in self.relevance.items()
            for name, value in own.items()
        }
        return {"at": self.at, "release": self.release, "verdict": self.verdict, "figures": figures}

    def html(self, history: Sequence[Mapping[str, Any]], page: str) -> str:
        metrics = {name: TITLES[name] for name in RELEVANCE}
        shown = {"history": history, "trends": _TRENDS, "metrics": metrics}
        return render(__file__, **vars(self), **shown, page=page.rstrip("/"))


def theme_shares(
    reference: DescribedTexts, current: DescribedTexts
) -> list[tuple[str, float, float]]:
    """The themes whose share of the queries moved most, with their share before and now."""
    old, new = (Counter(side.signals.get("query_theme", [])) for side in (reference, current))
    shares = [
        (x, old[x] / old.total(), new[x] / new.total()) for x in sorted(old | new) if old and new
    ]
    return sorted(shares, key=lambda share: -abs(share[2] - share[1]))[:_SHOWN]
