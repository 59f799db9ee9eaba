"""Checks that need no statistics: the server's answers, the store, refreshes and runs."""

from fewrank.activity.queries import Served
from fewrank.activity.upkeep import Outcome
from fewrank.monitoring.checks import Check
from fewrank.params import Monitor

_ERROR_SHARE, _SLOW_SHARE = 0.01, 0.05
# Fewer can be a restart, or the first search after one.
_FEWEST_FAULTS = 3
_REJECTIONS_ALLOWED = 2
# An approximate index can miss this many when nothing is wrong.
_UNREACHABLE_ALLOWED = 2


def server_checks(served: Served) -> list[Check]:
    faults = (
        ("server_errors", _ERROR_SHARE, served.failed),
        ("slow_answers", _SLOW_SHARE, served.slow),
    )
    return [
        Check.against_limit(signal, limit, count / served.requests, count >= _FEWEST_FAULTS)
        for signal, limit, count in faults
        if served.requests
    ]


def store_check(unreachable: int) -> Check:
    return Check.against_limit("unreachable_documents", _UNREACHABLE_ALLOWED, unreachable)


def upkeep_checks(
    refresh: Outcome | None, run: Outcome | None, waited_hours: float, settings: Monitor
) -> list[Check]:
    return [
        Check.against_limit("failed_refresh", 0, refresh.failures if refresh else 0),
        Check.against_limit("overdue_refresh", settings.overdue_hours, waited_hours),
        Check.against_limit("rejected_runs", _REJECTIONS_ALLOWED, run.failures if run else 0),
    ]
