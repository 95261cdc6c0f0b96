"""Feeds the second stage scores of a test's own choosing."""

import zlib

import numpy as np

from pipeline.classifier.labels import NEUTRAL, ONE
from pipeline.context.events import EVENT, KEYWORD, STREAM, THREAD, VERDICT
from pipeline.context.table import SERIAL
from pipeline.job.partition_state import PartitionState

HOUR = 3_600_000


def event(context, negative, hour=0, neutral=False, whole=True):
    kind = {"keyword": KEYWORD, "thread": THREAD, "stream": STREAM}[context.partition(":")[0]]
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


def restored(state, changelog, settings, **options):
    """A new state, from all that `state` has ever flushed to `changelog` and from what its checkpoint would hold."""
    changelog += state.flush()
    new = PartitionState(settings, **options)
    for keys, values in changelog:
        new.load(keys, values)
    new.table.loaded(state.table.counters[SERIAL])
    new.history.loaded(state.history.counters[SERIAL])
    new.streams[:], new.openings[:] = state.streams, state.openings
    return new
