"""Streams of awkward shapes, beside the plain one: `python -m ops.bench.shapes`."""

import re
from collections import Counter

from ops import corpora
from ops.bench import rig

COUNT = 1_200_000


def keywords() -> list[str]:
    """The words that rank from 500 to 1,499 in the training tweets. A tweet mentions about two."""
    words = Counter(
        word for row in corpora.rows("tweets/train") for word in re.findall("[a-z]{3,}", row["text"].lower())
    )
    return [f"--keyword={word}" for word, _ in words.most_common(1500)[500:]]


def main() -> None:
    tweets = rig.corpus_comments("tweets/test")
    apart = rig.corpus_comments("tweets/test", lambda number, _: f"thread-{number}")
    shapes = {
        "plain": (tweets, [], 4),
        "a thread for each comment": (apart, [], 4),
        "one hot thread": (rig.corpus_comments("tweets/test", lambda *_: "hot"), [], 4),
        "1,000 keywords": (tweets, keywords(), 4),
        "32 partitions": (tweets, [], 32),
    }
    with rig.broker() as kafka:
        for name, (comments, flags, partitions) in shapes.items():
            with rig.running(kafka, rig.moodvane(*flags), partitions) as job:
                rig.drain(job, comments, {"plain": 3_000_000, "a thread for each comment": 500_000}.get(name, 100_000))
                rate = rig.drain(job, comments, COUNT)
                print(f"| {name} | {round(rate, -3):,.0f} | {job.peak_megabytes():.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
