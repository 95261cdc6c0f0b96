"""Starts the workers, starts each again when it exits, and stops them all."""

import asyncio
import contextlib
import logging
import os
import sys
import time

import msgspec

from pipeline.settings import Settings
from pipeline.streaming.worker_config import COMPILED, DENIED, REFUSED, WorkerConfig

log = logging.getLogger(__name__)

WORKER = (sys.executable, "-P", "-m", "pipeline.streaming.worker")
_STOP_SECONDS = 10
_LONGEST_PAUSE = 8
# Make glibc keep freed memory. Otherwise it maps and page-faults each batch's buffers anew.
_TUNING = {
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
    "OPENBLAS_NUM_THREADS": "1",
}


class WorkerRefused(Exception):
    """A worker cannot run as it is set up, and has said why."""


class Supervisor:
    """Restarts workers that exit, with exponential backoff.

    Before a job's first worker has started, any failure ends the run. Afterwards only a sentiment worker's Fatal error
    does.
    """

    def __init__(self, settings: Settings, *, timeout: float = 8, quiet: bool = False) -> None:
        self._settings, self._timeout, self._quiet = settings, timeout, quiet
        self.started = asyncio.Event()

    async def run(self) -> None:
        """Until cancelled. Raises WorkerRefused."""
        main, aspects_started = self._settings.workers, asyncio.Event()
        aspect_workers = range(main, main + self._settings.aspect_workers * self._settings.aspects)
        try:
            async with asyncio.TaskGroup() as group:
                for index in aspect_workers[:1]:  # started first, so that a missing extra is reported before any work
                    group.create_task(self._keep(index, aspects_started))
                    await aspects_started.wait()
                group.create_task(self._keep(0, self.started))
                await self.started.wait()  # the first makes the topics and fills the compiler's cache
                for index in range(1, main):
                    group.create_task(self._keep(index, self.started))
                for index in aspect_workers[1:]:
                    group.create_task(self._keep(index, aspects_started))
        except* WorkerRefused:
            raise WorkerRefused from None

    async def _keep(self, index: int, started: asyncio.Event) -> None:
        restarts, pause = 0, 0.0
        while True:
            began = time.monotonic()
            config = WorkerConfig(self._settings, index, restarts, self._timeout, self._quiet)
            if (status := await self._run_once(config, started)) == COMPILED:
                status = await self._run_once(msgspec.structs.replace(config, has_compiled=True), started)
            if (status == REFUSED and config.job == "sentiment") or (status > 0 and not started.is_set()):
                raise WorkerRefused
            pause = 0.5 if time.monotonic() - began > 30 else min(_LONGEST_PAUSE, max(0.5, 2 * pause))
            cause = (
                f"was ended by signal {-status}"
                if status < 0
                else "was denied access"
                if status == DENIED
                else f"exited with {status}"
            )
            log.warning("%s %s, and starts again in %g s", config.name, cause, pause)
            await asyncio.sleep(pause)
            restarts += 1

    async def _run_once(self, config: WorkerConfig, started: asyncio.Event) -> int:
        pipe = asyncio.subprocess.PIPE
        worker = await asyncio.create_subprocess_exec(
            *WORKER, stdin=pipe, stdout=pipe, env=_TUNING | dict(os.environ), start_new_session=True
        )
        assert worker.stdin and worker.stdout
        try:
            worker.stdin.write(msgspec.json.encode(config) + b"\n")
            if await worker.stdout.readline():
                started.set()
            return await worker.wait()
        finally:
            worker.stdin.close()
            with contextlib.suppress(ProcessLookupError):
                worker.terminate()
                try:
                    await asyncio.wait_for(worker.wait(), _STOP_SECONDS)
                except TimeoutError:
                    worker.kill()
                    await worker.wait()
