"""Feeds the second stage scores of a test's own choosing."""

import zlib

import numpy as np

from pipeline.classifier.labels import NEUTRAL, ONE
from pipeline.context.events import EVENT, KEYWORD, THREAD, VERDICT

HOUR = 3_600_000


def event(context, negative, hour=0, neutral=False, whole=True):
    kind = KEYWORD if context.startswith("keyword:") else THREAD
    score, key = round(negative * ONE), zlib.crc32(context.encode())
    label = NEUTRAL if neutral else int(score > ONE // 2)
    return key * 0x9E3779B9, key, int(hour * HOUR), score, ONE * neutral, label, kind, whole


def alerts(contexts, events):
    """(entry, alert) pairs. An entry's id and snippet are its number."""
    events = np.array(events, EVENT)
    return contexts.correct(
        events, np.arange(len(events)), np.zeros(len(events), VERDICT), 0, lambda entry, _: b"%d" % entry
    )


def correct(contexts, events, now=0):
    events = np.array(events, EVENT)
    verdicts = np.zeros(len(events), VERDICT)
    contexts.correct(events, np.arange(len(events)), verdicts, now)
    return verdicts
