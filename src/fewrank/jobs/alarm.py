"""Decides what to do about the monitor's alarm, and tells the webhook."""

import os
import time
from dataclasses import dataclass

import httpx

from fewrank.errors import PassingError
from fewrank.ingest.tables import teaching_digest
from fewrank.params import Params
from fewrank.storage import read_json_or, write_json
from fewrank.workspace import Workspace

_STATE_FILE = "alarms.json"


@dataclass(frozen=True)
class Response:
    """`notify` is false while the same response is cooling down."""

    retrain: bool
    notify: bool
    message: str

    @property
    def kind(self) -> str:
        return "retrain" if self.retrain else "queue"


def respond(workspace: Workspace, params: Params, drifted: int) -> Response:
    """Retrain if there is anything new to learn from. The two responses cool down apart."""
    learned = read_json_or(workspace.verdict, {}).get("teaching")
    retrain = teaching_digest(workspace.raw, workspace.collected) != learned
    last = _times(workspace).get("retrain" if retrain else "queue", 0)
    due = time.time() - last >= params.monitor.cool_down_hours * 3600
    if not retrain:
        message = (
            "There are no new labels or judgments, so retraining cannot help. "
            f"{drifted} drifted queries are first in the judging queue."
        )
    elif due:
        message = "There are new labels or judgments, so a retrain starts."
    else:
        message = "A retrain started within monitor.cool_down_hours, so none starts now."
    return Response(retrain, due, message)


def start_cool_down(workspace: Workspace, response: Response) -> None:
    write_json(workspace.logs / _STATE_FILE, _times(workspace) | {response.kind: time.time()})


def call_webhook(facts: dict[str, object]) -> None:
    """The URL is a secret, so it comes from the environment and stays out of errors."""
    if url := os.environ.get("FEWRANK_WEBHOOK_URL"):
        try:
            httpx.post(url, json=facts, timeout=15).raise_for_status()
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise PassingError(f"The webhook failed with {type(error).__name__}.") from None


def _times(workspace: Workspace) -> dict[str, float]:
    return dict(read_json_or(workspace.logs / _STATE_FILE, {}))
