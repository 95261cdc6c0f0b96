"""`moodvane replay`, after a producer has renamed a field."""

import json
import subprocess
import sys
from collections import Counter

from tests.support import MOODVANE, eventually, json_lines, moodvane, refusal

# Dies inside its third transaction, with the records written.
KILLED = """
import os
from pipeline.cli.main import main
from pipeline.kafka import replay, transactions
replay._TRANSACTION_BYTES, commit, commits = 2000, transactions.TransactionalProducer.commit, []
def die_or_commit(self):
    commits.append(self._producer.flush())
    os._exit(9) if len(commits) == 3 else commit(self)
transactions.TransactionalProducer.commit = die_or_commit
main()
"""


def test_each_letter_is_replayed_once_under_its_first_id_and_time(site):
    source = site.create("theirs", 2)
    flags = [*site.flags, "--input-topic", source]

    def call(*words):
        outcome = moodvane(*words, *flags)
        assert outcome.returncode == 0, outcome.stderr
        return json_lines(outcome.stdout)

    def open_letters():
        return call("status")[0]["dead_letters"]["reasons"]

    for partition in (0, 1):
        site.send(
            [{"body": "The screen is great", "thread": "t"}] * 200 + [b"{", {"text": "Fine"}], "theirs", partition
        )
    site.send([{"neither": 1}, b'{"text": "%s"}' % (b"a" * 600_000)], "theirs")
    site.create("dead-letters", 2, max_message_bytes=100_000)
    with site.running("--input-topic", source, "--aspects"):
        site.read("dead-letters", 404), site.read("sentiment", 2), site.read("aspects", 2)
        assert "--input-topic" in refusal(moodvane("publish", "-", *site.flags, stdin='{"text": "a"}'))
    assert call("replay", "--dry-run")[0]["reasons"] == {"MissingText": 401, "NotJson": 2}
    assert "nothing reads" in refusal(moodvane("publish", "-", *site.flags, stdin='{"text": "a"}'))

    with site.running("--input-topic", source, "--aspects", "--field", "text=text|body"):
        assert subprocess.run([sys.executable, "-c", KILLED, "replay", *flags]).returncode == 9
        rivals = [subprocess.Popen([*MOODVANE, "replay", *flags, "--reason", "TooLarge"]) for _ in range(2)]
        assert 0 in [rival.wait() for rival in rivals]
        assert 0 < call("replay", "--reason", "MissingText")[0]["count"] < 401
        site.read("sentiment", 402), site.read("aspects", 402), site.read("dead-letters", 405)
        assert open_letters() == {"NotJson": 2, "MissingText": 1, "TooLarge": 1}
        assert call("replay", "--dismiss", "--before", "1d")[0]["count"] == 0
        assert call("replay", "--dismiss", "--reason", "notjson", "--reason", "MissingText")[0]["count"] == 3
        assert call("replay")[0] == {
            "action": "replay",
            "dry_run": False,
            "count": 0,
            "reasons": {},
            "left": {"TooLarge": 1},
        }
        eventually(lambda: not site.read("replays"))

    inputs = {f"{source}:{m.partition()}:{m.offset()}": m for m in site.read("theirs")}
    good = {name: m.timestamp()[1] for name, m in inputs.items() if b"great" in m.value() or b"Fine" in m.value()}
    results = call("tail", "--exit")
    assert len(inputs) == 406 and len(results) == 402 and {r["id"]: r["time_ms"] for r in results} == good
    assert sorted(r["context_size"] for r in results if r["context"]) == list(range(400))
    assert Counter(json.loads(m.value())["id"] for m in site.read("aspects")) == Counter(good.keys())
    again = [letter for letter in call("tail", "dead-letters", "--exit") if "neither" in letter["value"]]
    assert [(letter["topic"], letter["partition"], letter["offset"]) for letter in again] == [(source, 0, 202)] * 2
    assert open_letters() == {"TooLarge": 1}
