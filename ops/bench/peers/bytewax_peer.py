"""Bytewax: at least once, without recovery. It regroups in memory, so it does less than the others."""

import bytewax.operators as op
import msgspec
from bytewax.connectors.kafka import KafkaSink, KafkaSinkMessage, KafkaSource
from bytewax.dataflow import Dataflow
from bytewax.run import cli_main
from common import BATCH, INPUT, OUTPUT, SERVERS, calm_the_collector, classifier, corrected


class Comment(msgspec.Struct, gc=False):
    id: str
    text: str
    thread: str
    raw: float = 0
    corrected: float = 0
    n: int = 0


score, decode, encode = classifier(), msgspec.json.Decoder(Comment).decode, msgspec.json.Encoder().encode


def classify(messages: list) -> list:
    comments = [decode(message.value) for message in messages]
    for comment, raw in zip(comments, score([c.text for c in comments]) if comments else (), strict=True):
        comment.raw = raw
    return [(comment.thread, comment) for comment in comments]


class Correct(op.StatefulBatchLogic):
    def __init__(self, state: tuple[int, float] | None) -> None:
        self.state = state or (0, 0.0)

    def on_batch(self, comments: list[Comment]) -> tuple[list, bool]:
        (count, total), key, messages = self.state, comments[0].thread.encode(), []
        for comment in comments:
            comment.corrected, comment.n = corrected(comment.raw, count, total), count
            messages.append(KafkaSinkMessage(key, encode(comment)))
            count, total = count + 1, total + comment.raw
        self.state = count, total
        return messages, self.RETAIN

    def snapshot(self) -> tuple[int, float]:
        return self.state


reading = {"fetch.queue.backoff.ms": "10", "queued.min.messages": "10000"}
flow = Dataflow("peer")
comments = op.input("read", flow, KafkaSource([SERVERS], [INPUT], batch_size=BATCH, add_config=reading))
results = op.stateful_batch("correct", op.flat_map_batch("classify", comments, classify), Correct)
messages = op.flat_map_batch("unkey", results, lambda pairs: [message for _, message in pairs])
op.output("write", messages, KafkaSink([SERVERS], OUTPUT, add_config={"linger.ms": "5", "batch.size": "900000"}))
calm_the_collector()
cli_main(flow)
