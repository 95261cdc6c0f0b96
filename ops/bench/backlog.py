"""Drains a backlog of tweets with one worker, exactly once: `python -m ops.bench.backlog [COUNT]`."""

import sys

from ops.bench import rig


def main(count: int = 2_000_000) -> None:
    tweets = rig.corpus_comments("tweets/test")
    with rig.broker() as kafka, rig.running(kafka, rig.moodvane()) as job:
        rig.drain(job, tweets, 200_000)  # warms the worker and the broker
        rate = rig.drain(job, tweets, count)
        print(f"{count:,} tweets, one result each: {rate:,.0f} a second, in {job.peak_megabytes():.0f} MB at most")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
