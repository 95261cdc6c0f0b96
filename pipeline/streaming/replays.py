"""Turns records of `replays` back into the input records that they once were."""

import dataclasses
import itertools
from collections.abc import Iterator

import numpy as np

from pipeline.kafka.dead_letters import DeadLetter
from pipeline.kafka.records import ConsumerRecords, TopicPartition
from pipeline.streaming.stage import Chunk

_MAIN_ONLY = ("InternalError", "TooLarge")  # the aspect stage may well have read such a comment the first time


def as_input(chunk: Chunk, stage: str) -> Iterator[Chunk]:
    """The chunk itself or, if it is of `replays`, a chunk for each run of letters from one input partition.

    Those have the letters' first offsets and times, from which default ids and times are made, and share its outbox.
    """
    if chunk.tp.topic != getattr(chunk.outbox.topics.get("replays"), "name", None):
        yield chunk
        return
    letters = [(DeadLetter.read(message), message) for message in chunk.records.messages]
    wanted = [(letter, message) for letter, message in letters if _is_for(stage, letter)]
    for tp, run in itertools.groupby(wanted, lambda pair: TopicPartition(pair[0].topic, pair[0].partition)):
        own, messages = zip(*run, strict=True)
        offsets, times = np.array([letter.offset for letter in own]), np.array([letter.time_ms for letter in own])
        records = ConsumerRecords.of(messages)._replace(offsets=offsets, times=times)
        yield dataclasses.replace(chunk, tp=tp, records=records)


def _is_for(stage: str, letter: DeadLetter) -> bool:
    if stage == "aspects":
        return letter.is_only_for(stage) or letter.reject.reason not in _MAIN_ONLY
    return not letter.is_only_for("aspects")
