import json

import pytest

from pipeline.alerts.webhook_formats import FORMATS, body
from pipeline.errors import SettingsError
from pipeline.intake.times import NO_TIME
from pipeline.messages import Alert, Example, Surge
from pipeline.settings import Settings
from pipeline.streaming import metrics
from pipeline.streaming.freshness import Freshness
from pipeline.streaming.webhooks import Webhook, Webhooks

HOSTILE = "<!channel> <@U1> <at>x</at> [x](https://example.com) @everyone *bold* &amp;\x1b[2J\n\u202e\0"
ALERT = Alert(1, f"thread:{HOSTILE}", None, 0.2, 0.8, 10, [Example(HOSTILE, HOSTILE)], about=[HOSTILE])


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_has_the_figures_and_the_link_and_no_control_character(name):
    assert not any(part in json.dumps(json.loads(body(ALERT, name))) for part in ("u001b", "u202e", "u0000", r"[2J\n"))
    surge = Alert(
        1,
        "stream",
        0,
        0.7,
        0.7,
        90,
        [Example("1", "Bad", "https://example.com/1")],
        "surge",
        surge=Surge(63, 20, 16.4, 7),
    )
    assert "63 in 20 minutes, against 16 at that time on the 7 days before" in body(surge, name).decode()
    assert b"https://example.com/1" in body(surge, name)


def test_a_comment_can_ping_nobody_and_inject_no_markup():
    slack, teams, discord = (json.loads(body(ALERT, name)) for name in ("slack", "teams", "discord"))
    assert {text["type"] for text in [slack["blocks"][0]["text"], *slack["blocks"][1]["elements"]]} == {"plain_text"}
    assert slack["mrkdwn"] is False and not any(part in json.dumps(slack) for part in ("<", ">", "@everyone"))
    assert 'TextBlock"' not in json.dumps(teams).replace("RichTextBlock", "") and "<at>" not in json.dumps(teams)
    assert discord["allowed_mentions"] == {"parse": []} and len(discord["content"]) <= 2000
    assert not any(part in discord["content"] for part in ("@everyone", " *bold", "[x]", "https://"))


def test_a_metrics_label_has_no_control_character():
    results = metrics._Results()
    results.count_alerts([], [ALERT], 60)
    (sample,) = list(results.collect())[-1].samples
    assert sample.labels["context"].isprintable()


def test_a_keywords_alerts_go_to_its_own_webhook_in_that_hosts_format():
    hooks = ("https://example.com/a?b=c", "zoom=https://discord.com/api/webhooks/1", "zoom=json:http://example.com/z")
    webhooks = Webhooks(Settings(keyword=("zoom", "battery"), alert_webhook=hooks))
    assert [hook.format for hook in webhooks.of("keyword:zoom")] == ["discord", "json"]
    assert webhooks.of("keyword:battery") == webhooks.of("stream") == [Webhook(hooks[0], "slack")]
    with pytest.raises(SettingsError, match="one of the keywords") as refusal:
        Webhooks(Settings(alert_webhook=("zoom=https://example.com/secret",)))
    assert "secret" not in str(refusal.value)


def test_old_input_pages_nobody():
    now, minute, freshness = 1_700_000_000_000, 60_000, Freshness(Settings())
    assert [freshness.is_stale(ALERT, now - age * minute, now) for age in (5, 61)] == [False, True]
    assert freshness.is_stale(Alert(1, "stream", now - 25 * 60 * minute, 0.2, 0.8, 10, []), NO_TIME, now)
