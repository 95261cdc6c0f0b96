"""Cuts an aspects message to the size that its topic takes."""

import bisect

import msgspec

from pipeline.messages import Aspects


def encode_within(message: Aspects, limit: int) -> bytes:
    """The message's JSON. If that is over `limit` bytes, its lists are cut to the longest start of the text that fits."""
    whole = msgspec.json.encode(message)
    if len(whole) <= limit:
        return whole

    def up_to(end: int) -> bytes:
        sentences = [sentence for sentence in message.sentences if sentence.end <= end]
        aspects = [mention for mention in message.aspects if mention.end <= end]
        return msgspec.json.encode(msgspec.structs.replace(message, sentences=sentences, aspects=aspects, cut=True))

    ends = sorted({0, *(each.end for each in message.sentences), *(each.end for each in message.aspects)})
    return up_to(ends[max(0, bisect.bisect_right(ends, limit, key=lambda end: len(up_to(end))) - 1)])
