"""Every use of the private parts of Faust and aiokafka. Both are pinned, and each use has a test."""

import asyncio
import logging
from collections.abc import Iterable
from typing import Any

import faust
from faust.stores.base import Store


class AgentsOnly(faust.App):
    """Runs agents and holds tables. Faust's own consumer, producer, recovery and web server never start.

    Its consumer costs 45 µs a record, its transactions fail with two workers, and its server listens on every address.
    """

    logger = logging.getLogger("faust.app")

    def __init__(self, name: str) -> None:
        super().__init__(name, web_enabled=False, store="memory://")

    def on_init_dependencies(self) -> Iterable[Any]:
        return [self.agents]

    async def on_first_start(self) -> None:
        """Faust would make data folders in the working directory."""

    async def on_start(self) -> None:
        self.finalize()
        self.flow_control.resume()

    async def _wait_for_table_recovery_completed(self) -> bool:
        return False


def table_on(app: faust.App, name: str, store: type[Store[Any, Any]]) -> Any:
    """A Faust table on a store class that no entry point names."""
    table: Any = app.Table(name)
    table._data = store(f"{name}://", app, table)
    return table


def vital_tasks(consumer: Any) -> list[asyncio.Future[Any]]:
    """A started consumer's background tasks. One can fail in silence and leave it hanging, outside the group."""
    return [consumer._client._sync_task, consumer._fetcher._fetch_task, consumer._coordinator._coordination_task]
