"""The Faust application: an agent for each stage, fed chunks by the lanes, and the table on a store of our own."""

from collections.abc import AsyncIterable, Iterator, Mapping
from importlib.metadata import version
from typing import Any, NoReturn

import faust
from faust.stores.base import Store

from pipeline.broker.topics import Topic
from pipeline.context.contexts import Contexts
from pipeline.settings import Settings
from pipeline.streaming import metrics
from pipeline.streaming.classifying import Classifying
from pipeline.streaming.correcting import Correcting
from pipeline.streaming.internals import AgentsOnly, table_on
from pipeline.streaming.lane import Chunk, Stage
from pipeline.streaming.tally import ResultTally
from pipeline.streaming.webhook import Posting


class _Rows(Mapping[bytes, bytes]):
    def __init__(self, partitions: Mapping[int, Contexts]) -> None:
        self._partitions = partitions

    def __len__(self) -> int:
        return sum(len(contexts.table) for contexts in list(self._partitions.values()))

    def __iter__(self) -> Iterator[bytes]:
        return (key for contexts in self._partitions.values() for key in contexts.table.keys())  # noqa: SIM118

    def __getitem__(self, key: bytes) -> bytes:
        for contexts in self._partitions.values():
            if (value := contexts.table.get(key)) is not None:
                return value
        raise KeyError(key)


class ContextStore(Store[bytes, bytes]):
    """The rows of the partitions that this worker owns, under their changelog keys.

    The context agent changes them a batch at a time, and lanes restore and log them, so as a mapping it is read-only.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.partitions: dict[int, Contexts] = {}
        self.data = _Rows(self.partitions)  # type: ignore[assignment]

    def reset_state(self) -> None:
        self.partitions.clear()

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("only a lane's transaction may change the context table")

    apply_changelog_batch = backup_partition = restore_backup = _refuse


def add_agent(app: faust.App, stage: Stage) -> Stage:
    channel = app.channel()

    async def agent(chunks: AsyncIterable[Chunk]) -> None:
        async for chunk in chunks:
            if not chunk.handled.done():  # else its lane has closed
                with chunk.handling():
                    await stage.handle(chunk)

    app.agent(channel, name=stage.name)(agent)
    stage.deliver = channel.put  # type: ignore[assignment]
    return stage


def sentiment_app(settings: Settings, topics: Mapping[str, Topic]) -> tuple[faust.App, list[Stage]]:
    app = AgentsOnly(settings.prefix)
    table = table_on(app, "contexts", ContextStore)
    metrics.TABLE_ROWS.set_function(lambda: len(table))
    classifying = Classifying(settings, topics)
    metrics.RESULTS.tally = ResultTally(classifying.scorer.keywords.names)
    metrics.BUILD.labels(version("moodvane"), classifying.scorer.model.name).set(1)
    stages = [classifying, Correcting(settings, topics, table.data.partitions)]
    if settings.alert_webhook:
        stages.append(Posting(settings))
    return app, [add_agent(app, stage) for stage in stages]
