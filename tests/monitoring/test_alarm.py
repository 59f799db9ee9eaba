import pytest
import requests
from support import answering

from fewrank.errors import PassingError
from fewrank.jobs.alarm import notify
from fewrank.params import Params
from fewrank.workspace import Workspace

FACTS = {"text": "Search needs attention.", "release": "r", "retrain": False}


def test_a_notice_rests_only_once_it_was_delivered(tmp_path, monkeypatch):
    statuses, told = [500, 200], []
    with answering(lambda body: told.append(body) or (statuses.pop(0), {})) as url:
        monkeypatch.setenv("FEWRANK_WEBHOOK_URL", f"{url}/secret")
        with pytest.raises(PassingError) as failure:
            notify(Workspace(tmp_path), Params(), "queue", FACTS)
        for _ in range(2):
            notify(Workspace(tmp_path), Params(), "queue", FACTS)
    assert told == [FACTS] * 2 and "secret" not in str(failure.value)


@pytest.mark.parametrize(
    ("url", "field"),
    [
        ("https://discord.com/api/webhooks/1234567890/" + "a" * 64, '"content"'),
        ("https://hooks.slack.com/services/T0000/B0000/" + "a" * 24, '"attachments"'),
        (
            "https://prod-1.westus.logic.azure.com:443/workflows/abc/triggers/manual/paths/invoke"
            "?api-version=2016-06-01&sig=xyz",
            "AdaptiveCard",
        ),
    ],
    ids=["Discord", "Slack", "Teams"],
)
def test_each_chat_service_gets_a_body_of_its_own(tmp_path, monkeypatch, url, field):
    sent = []

    def send(_, request, **__):
        sent.append(str(request.body))
        response = requests.Response()
        response.status_code, response._content = 200, b"ok"
        return response

    monkeypatch.setattr(requests.Session, "send", send)
    monkeypatch.setenv("FEWRANK_WEBHOOK_URL", url)
    notify(Workspace(tmp_path), Params(), "queue", FACTS)
    assert field in sent[0] and "needs attention" in sent[0] and "github" not in sent[0]
