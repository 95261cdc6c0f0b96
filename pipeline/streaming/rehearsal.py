"""Runs both stages once without Kafka, so that settings and model are checked and kernels compiled before joining.

Compiling takes longer than the group waits for a heartbeat.
"""

import asyncio

import msgspec

from pipeline.broker import records
from pipeline.broker.topics import CONFIGS, Topic
from pipeline.context.contexts import Contexts
from pipeline.context.table import Table
from pipeline.intake.comments import Intake
from pipeline.settings import Settings
from pipeline.streaming import metrics
from pipeline.streaming.checkpoints import Checkpoint
from pipeline.streaming.classifying import Classifying
from pipeline.streaming.correcting import Correcting
from pipeline.streaming.lane import Chunk
from pipeline.streaming.outbox import Outbox
from pipeline.streaming.tally import ResultTally
from pipeline.streaming.webhook import Posting


def _as_fetched(batch: records.RecordBatch) -> records.Records:
    return records.decode(bytes(batch.seal(0, 0, 0, 0, transactional=False)), 0, ())[0]


def sample_chunk() -> Chunk:
    """One comment, as a lane would hand it over."""
    outbox = Outbox({name: Topic(name, "", 1, 1 << 20, "") for name in CONFIGS})
    outbox.add("comments", 0, *records.columns([(None, b'{"text": "good", "thread": "a"}')]))
    fetched, never = _as_fetched(outbox.batches["comments", 0][0]), asyncio.get_running_loop().create_future()
    return Chunk("comments", 0, fetched, outbox, Checkpoint("", 0), False, never)


async def rehearse(settings: Settings) -> None:
    Intake(settings)
    if settings.alert_webhook:
        Posting(settings)
    plain = msgspec.structs.replace(settings, field=(), where=())
    sample = sample_chunk()
    outbox, topics, never = sample.outbox, sample.outbox.topics, sample.handled
    for stage in (Classifying(plain, topics), Correcting(plain, topics, {0: Contexts(plain)})):
        fetched = _as_fetched(outbox.batches[stage.source, 0][0])
        await stage.handle(Chunk(stage.source, 0, fetched, outbox, Checkpoint("", 0), False, never))
    for action in outbox.once_committed:
        action()
    metrics.RESULTS.tally = ResultTally(())
    Table().load(*records.columns([(bytes(16), None)]))
