"""Decides what to do about an alarm, and tells the webhook."""

import os
import time
from collections.abc import Mapping
from dataclasses import dataclass

import httpx

from fewrank.errors import ParamsError, PassingError
from fewrank.ingest.files import labels_and_judgments_digest
from fewrank.params import Params
from fewrank.storage import read_json_or, write_json
from fewrank.workspace import Workspace

_STATE_FILE, _WEBHOOK = "alarms.json", "FEWRANK_WEBHOOK_URL"
RETRAIN = "retrain"
"""The kind under which a retrain's cool-down is kept, beside those of the notices."""


@dataclass(frozen=True)
class AlarmResponse:
    """`retrain` says that there is something new to learn, and `start` that a retrain is due."""

    retrain: bool
    start: bool
    message: str

    @property
    def kind(self) -> str:
        return "new data" if self.retrain else "queue"


def respond(workspace: Workspace, params: Params, drifted: int) -> AlarmResponse:
    learned = read_json_or(workspace.verdict, {}).get("teaching")
    retrain = labels_and_judgments_digest(workspace.raw, workspace.collected) != learned
    start = retrain and is_due(workspace, params, RETRAIN)
    if not retrain:
        message = "There are no new labels or judgments, so retraining cannot help."
        message += f" {drifted} drifted queries are first in the judging queue." * bool(drifted)
    elif start:
        message = "There are new labels or judgments, so a retrain starts."
    else:
        message = "A retrain started within monitor.cool_down_hours, so none starts now."
    return AlarmResponse(retrain, start, message)


def is_due(workspace: Workspace, params: Params, kind: str) -> bool:
    return (
        time.time() - _cool_down_starts(workspace).get(kind, 0)
        >= params.monitor.cool_down_hours * 3600
    )


def start_cool_down(workspace: Workspace, kind: str) -> None:
    write_json(
        workspace.made_logs() / _STATE_FILE, _cool_down_starts(workspace) | {kind: time.time()}
    )


def notify(workspace: Workspace, params: Params, kind: str, facts: Mapping[str, object]) -> None:
    """The cool-down of this kind of notice starts only once one has been delivered.

    The URL is a secret, so it comes from the environment and stays out of errors.
    """
    if (url := os.environ.get(_WEBHOOK)) and is_due(workspace, params, kind):
        _deliver(url, facts)
        start_cool_down(workspace, kind)


def _deliver(url: str, facts: Mapping[str, object]) -> None:
    from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType

    # Its pictures would be fetched from another site by everyone who reads the notice.
    services = Apprise(asset=AppriseAsset(app_id="fewrank", image_url_mask="", image_url_logo=""))
    if services.add([url]):
        if not services.notify(str(facts["text"]), "", NotifyType.WARNING, NotifyFormat.TEXT):
            raise PassingError("The notification service refused the notice, or cannot be reached.")
    elif url.lower().startswith(("http://", "https://")):
        try:
            httpx.post(url, json=facts, timeout=15).raise_for_status()
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise PassingError(f"The webhook failed with {type(error).__name__}.") from None
    else:
        raise ParamsError(f"{_WEBHOOK} is neither a web address nor a URL that Apprise knows.")


def _cool_down_starts(workspace: Workspace) -> dict[str, float]:
    return dict(read_json_or(workspace.logs / _STATE_FILE, {}))
