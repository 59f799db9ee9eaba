"""Renders one HTML file that needs no network, no script and no other file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from fewrank.evaluation.findings import Findings
from fewrank.evaluation.metrics import TITLES
from fewrank.evaluation.steps import Step


@dataclass(frozen=True)
class Report:
    """`curve` maps a number of training queries to nDCG@10. `findings` needs test queries."""

    data: Mapping[str, Any]
    models: Mapping[str, str]
    relevant_grade: int
    steps: Sequence[Step]
    findings: Findings | None
    curve: Mapping[int, float]
    themes: Mapping[str, float]

    def html(self) -> str:
        pages = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
        pages.filters["points"] = lambda share: f"{share * 100:.1f}"
        template = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
        return pages.from_string(template).render(vars(self), titles=TITLES)
