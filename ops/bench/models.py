"""The bundled models beside transformers' pipeline on XLM-R base, on one core: `python -m ops.bench.models`."""

import os
import random
import statistics
import time
from collections.abc import Callable

from ops import corpora
from pipeline import Analyzer

PEER = "FacebookAI/xlm-roberta-base"  # its head is untrained, which costs the same as a trained one
ROUNDS, PEER_TWEETS = 3, 128


def rate(score: Callable[[list[str]], object], texts: list[str]) -> float:
    began = time.perf_counter()
    score(texts)
    return len(texts) / (time.perf_counter() - began)


def main() -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # before torch counts the cores
    import transformers

    tweets = [row["text"] for row in random.Random(0).sample(corpora.rows("tweeteval/test"), 12_000)]
    reviews = [row["text"] for row in corpora.rows("imdb/test")[:300]]
    peer, general, fast = transformers.pipeline("text-classification", PEER), Analyzer(), Analyzer(model="fast")
    trials = {
        "transformers, one at a time, as its manual advises for a CPU": (peer, tweets[:PEER_TWEETS]),
        "transformers, sorted by length, 16 at a time": (
            lambda texts: peer(sorted(texts, key=len), batch_size=16),
            tweets[:PEER_TWEETS],
        ),
        "general": (general.analyze, tweets[:1500]),
        "general, one at a time": (lambda texts: [general.analyze([text]) for text in texts], tweets[:500]),
        "general, imdb": (general.analyze, reviews),
        "fast": (fast.analyze, tweets),
    }
    for score, texts in trials.values():
        score(texts[:16])
    rounds = [{name: rate(*trial) for name, trial in trials.items()} for _ in range(ROUNDS)]
    for name in trials:
        print(f"{name}: {statistics.median(each[name] for each in rounds):,.1f} a second")


if __name__ == "__main__":
    main()
