"""All use of Faust: its agents run the stages, its timers the periodic work, and its table holds the contexts.

Its consumer, producer, recovery and web server never start. The consumer costs 45 µs a record, its transactions fail
with two workers, and the server shows the table on every address. Faust is pinned, and each override has a test.
"""

import asyncio
import logging
from collections.abc import AsyncIterable, Callable, Iterable, MutableMapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import faust

from pipeline.errors import MoodvaneError
from pipeline.streaming.stage import Chunk, Stage

log = logging.getLogger(__name__)


class _App(faust.App):
    logger = logging.getLogger("faust.app")

    def on_init_dependencies(self) -> Iterable[Any]:
        return [self.agents]

    async def on_first_start(self) -> None:
        """Overridden to do nothing: Faust would create data folders in the working directory."""

    async def on_start(self) -> None:
        self.finalize()
        self.flow_control.resume()

    async def _wait_for_table_recovery_completed(self) -> bool:
        return False  # False means "not stopped", so Faust goes on to start the timers


class _Table(faust.Table):  # type: ignore[type-arg]
    """A table that does not write Faust's changelog. The context stage writes its own, inside the transaction."""

    def on_key_set(self, key: Any, value: Any) -> None:
        pass

    def on_key_del(self, key: Any) -> None:
        pass


class FaustApp:
    """Create it in the event loop's thread, add the table, agents and timers, then `start` it."""

    def __init__(self, name: str) -> None:
        self._app, self._loop = (
            _App(name, web_enabled=False, store="memory://", Table=_Table),
            asyncio.get_running_loop(),
        )
        self._channels: dict[Stage, Any] = {}

    def table(self, name: str) -> MutableMapping[int, Any]:
        """A table of states by partition."""
        table: MutableMapping[int, Any] = self._app.Table(name)
        return table

    def add_agent(self, stage: Stage) -> None:
        self._channels[stage] = channel = self._app.channel()
        thread = ThreadPoolExecutor(1, stage.name) if stage.chunk_size else None

        async def agent(deliveries: AsyncIterable[list[Chunk]]) -> None:
            async for chunks in deliveries:
                for chunk in chunks:
                    if thread:
                        await self._loop.run_in_executor(thread, _process, stage, chunk)
                    else:
                        _process(stage, chunk)

        self._app.agent(channel, name=stage.name)(agent)

    def add_timer(self, seconds: float, work: Callable[[], object]) -> None:
        """Call `work` every `seconds` in a thread of its own, so it may block. An error is logged, and the timer goes on."""
        thread = ThreadPoolExecutor(1, work.__name__)

        async def timer() -> None:
            try:
                await self._loop.run_in_executor(thread, work)
            except MoodvaneError as error:
                log.debug("%s failed: %s", work.__name__, error)
            except Exception:  # Faust would stop the agents too
                log.exception("%s failed", work.__name__)

        self._app.timer(seconds, name=work.__name__)(timer)

    async def start(self) -> None:
        await self._app.start()

    def submit(self, stage: Stage, chunks: list[Chunk]) -> None:
        """Hand chunks to the stage's agent, from any thread."""
        asyncio.run_coroutine_threadsafe(self._channels[stage].put(chunks), self._loop)


def _process(stage: Stage, chunk: Chunk) -> None:
    """Run a stage, and pass its exception to the commit loop. Left to Faust, the agent would restart in silence."""
    try:
        if not chunk.dropped.is_set():
            stage.process(chunk)
    except Exception as error:
        chunk.done.set_exception(error)
    else:
        chunk.done.set_result(None)
