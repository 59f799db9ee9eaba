"""Opens a candidate's report with the verdict, which comes only after the report is written."""

import re

from fewrank.pages import render

_PLACE = "<!-- verdict -->"


def with_verdict(report: str, standing: str, next_step: str, message: str) -> str:
    opening = render(__file__, standing=standing, next_step=next_step, message=message)
    return report.replace(_PLACE, opening, 1)


def without_quotations(report: str) -> str:
    """A report quotes documents and labelled texts only between these tags."""
    return re.sub(r"<q>[^<]*</q>", "<q>(erased)</q>", report)
