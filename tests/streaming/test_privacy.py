"""What `--carry` and `--redact` hold back reaches no topic but the input and the dead letters."""

import time

from pipeline.alerts.notes import KeptComment, Notes
from pipeline.settings import Settings
from pipeline.streaming.note_privacy import NotePrivacy
from tests.support import eventually, json_lines, moodvane

WRITTEN = ("sentiment", "alerts", "contexts-changelog", "scored", "checkpoints")


def souring(thread, complaint):
    texts = ["I love it, great"] * 60 + [complaint] * 30
    return [{"text": text, "thread": thread, "link": "https://example.com/hushed", "lang": "en"} for text in texts]


def everything(site, *more):
    return b"".join((m.key() or b"") + (m.value() or b"") for name in (*WRITTEN, *more) for m in site.read(name))


def test_what_is_left_out_or_masked_is_stored_nowhere(site):
    with site.running("--carry", "lang", "--field", "url=link", "--aspects", "--aspect", "display=screen"):
        site.send(souring("one", "The screen is awful and the zeppelin is terrible"))
        (alert, *_), aspects = site.results(1, "alerts"), site.results(90, "aspects")
        site.read("sentiment", 90)
    assert alert["about"] == [] and [example["snippet"] for example in alert["examples"]] == [""] * 3
    assert "display" in {mention["aspect"] for message in aspects for mention in message["aspects"]}
    assert not [word for word in (b"zeppelin", b"screen is", b"hushed") if word in everything(site, "aspects")]

    with site.running("--redact", "--retention-days", 3):
        site.send(
            souring("ann@example.org", "Awful and broken, " + "so bad " * 19 + "mail ann@example.org, 415-555-0199")
        )
        site.read("sentiment", 180)
        eventually(lambda: b"mail [em" in b"".join(message.value() for message in site.read("alerts")))
    assert not [word for word in (b"ann@", b"0199") if word in everything(site)]
    assert {site.configs(name)["retention.ms"] for name in ("comments", "sentiment", "alerts", "dead-letters")} == {
        "259200000"
    }
    assert site.configs("scored")["retention.ms"] == "-1"
    assert site.configs("contexts-changelog")["max.compaction.lag.ms"] == "86400000"


def test_the_administrator_is_told_of_the_retention():
    needs = {
        need["name"]: need for need in json_lines(moodvane("topics", "--retention-days", 1).stdout) if "configs" in need
    }
    assert needs["moodvane.dead-letters"]["configs"]["retention.ms"] == "86400000"
    assert "retention.ms" not in needs["moodvane.dead-letters"]["optional_configs"]


def test_kept_examples_follow_stricter_settings_and_expire():
    notes, now = Notes(), time.time()
    fresh, old = (
        KeptComment("1", "ask a@example.com", "https://example.com", int(at * 1000)) for at in (now, now - 2 * 86400)
    )
    notes.edit(1, 2, 3).examples = [old, fresh]
    notes.flush()
    NotePrivacy(Settings(redact=True, retention_days=1)).sweep(0, notes, now)
    assert notes.flush()[0].size == 1
    assert [(kept.id, kept.snippet) for kept in notes.edit(1, 2, 3).examples] == [("", ""), ("1", "ask [email]")]
    NotePrivacy(Settings(carry="none")).sweep(0, notes, now)
    assert notes.edit(1, 2, 3).examples[1] == KeptComment("1", "", None, fresh.time_ms)
