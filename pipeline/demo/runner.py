"""Runs the demo: a broker, a worker, a publisher and a reader, and leaves nothing behind."""

import asyncio
import concurrent.futures
import contextlib
import logging
import shlex
import shutil
import socket
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import msgspec
from confluent_kafka import Message

from pipeline.demo.screens import choose_screen
from pipeline.files.bad_rows import BadRows
from pipeline.files.publishing import publish_file
from pipeline.files.reading import open_source
from pipeline.kafka.local.broker import HOST, LocalKafka, free_port
from pipeline.settings import Settings
from pipeline.streaming.supervisor import Supervisor, WorkerRefused
from pipeline.system.signals import run_until_stopped
from pipeline.system.terminal import log_to_terminal, say

T = TypeVar("T")
SAMPLE = Path(__file__).with_name("sample.jsonl")
_SAMPLE_SECONDS = 15
_FRAME_SECONDS = 0.1


def run_demo(settings: Settings, file: Path | None, then_exit: bool) -> None:
    if file and str(file) != "-":
        file.stat()
        if file.is_file() or file.is_dir():  # report a bad file before Kafka starts
            open_source(file, settings)
    log_to_terminal("demo", logging.WARNING)
    bad_rows = BadRows()
    try:
        run_until_stopped(_demo(settings, file, then_exit, bad_rows))
    except WorkerRefused:
        raise SystemExit(1) from None
    bad_rows.finish()


def _usual_or_free(port: int) -> int:
    try:
        socket.create_server((HOST, port)).close()
    except OSError:
        return free_port()
    return port


async def _demo(given: Settings, file: Path | None, then_exit: bool, bad_rows: BadRows) -> None:
    """Of the user's settings only those about comments apply: the demo never touches another cluster."""
    usual = Settings()
    kept = {name: getattr(given, name) for name in Settings.names_in("layout", "files", "fields", "scoring")}
    with tempfile.TemporaryDirectory(prefix="moodvane-demo-") as folder:
        kafka = LocalKafka(Path(folder), _usual_or_free(9092), controller_port=free_port(), progress=say)
        publishing = msgspec.structs.replace(
            usual, **kept, brokers=kafka.address, metrics_port=_usual_or_free(usual.metrics_port)
        )
        settings = msgspec.structs.replace(publishing, field=(), where=())  # these are applied when publishing
        say("Starting a local Kafka and the pipeline.")
        supervisor = Supervisor(settings, timeout=120, quiet=True)
        pipeline = asyncio.create_task(supervisor.run())
        show = asyncio.create_task(_show(kafka, supervisor, publishing, file, then_exit, bad_rows))
        try:
            done, _ = await asyncio.wait([pipeline, show], return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            for task in (show, pipeline):
                task.cancel()
            await asyncio.gather(show, pipeline, return_exceptions=True)
            kafka.kill()


async def _in_background(work: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, but Ctrl-C does not wait for a download or for standard input."""
    outcome: concurrent.futures.Future[T] = concurrent.futures.Future()

    def run() -> None:
        with contextlib.suppress(concurrent.futures.InvalidStateError):
            try:
                outcome.set_result(work())
            except Exception as error:
                outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(outcome)


async def _show(
    kafka: LocalKafka, supervisor: Supervisor, settings: Settings, file: Path | None, then_exit: bool, bad_rows: BadRows
) -> None:
    await _in_background(kafka.start)
    await supervisor.started.wait()
    from pipeline.demo.replay import count_alerts, publish_slowly
    from pipeline.kafka.tail import tail

    if not file:
        usual = {name: getattr(Settings(), name) for name in Settings.names_in("files", "fields")}
        settings = msgspec.structs.replace(settings, **usual)
    screen = choose_screen()

    async def follow(name: str, show: Callable[[list[Message]], None]) -> None:
        batches = tail(settings, name, True, say)
        while True:
            if records := await _in_background(lambda: next(batches)):
                show(records)

    readers = [
        asyncio.create_task(follow(*pair)) for pair in [("sentiment", screen.results), ("alerts", screen.alerts)]
    ]

    def replay() -> int:
        if screen.live and not file:
            return publish_slowly(settings, SAMPLE, _SAMPLE_SECONDS)
        return publish_file(settings, file or SAMPLE, bad_rows, quiet=True)

    async def watch(until: Callable[[], bool]) -> None:
        while not until():
            screen.refresh()
            ended, _ = await asyncio.wait(readers, timeout=_FRAME_SECONDS, return_when=asyncio.FIRST_COMPLETED)
            for reader in ended:
                reader.result()

    introduction = f"Replaying {file}." if file else "Replaying a sample that we made up: none of its comments is real."
    farewell = f"Ctrl-C ends the demo. Metrics: http://{settings.host}:{settings.metrics_port}/metrics"
    publishing = asyncio.create_task(_in_background(replay))
    try:
        with screen.open(introduction, _invitation(settings, then_exit)):
            await watch(publishing.done)
            total = publishing.result()
            await watch(lambda: screen.results_seen >= total)
            alerts = await _in_background(lambda: count_alerts(settings))
            await watch(lambda: screen.alerts_seen >= alerts)
            screen.all_through(total, "" if then_exit else farewell)
            await watch(lambda: then_exit)
    finally:
        for task in (publishing, *readers):
            task.cancel()
        await asyncio.gather(publishing, *readers, return_exceptions=True)


def _invitation(settings: Settings, then_exit: bool) -> list[str]:
    program = "moodvane" if shutil.which("moodvane") else shlex.quote(str(Path(sys.executable).with_name("moodvane")))
    brokers = "" if settings.brokers == Settings().brokers else f" --brokers {settings.brokers}"
    return [
        f"To send your own, {'run the demo without --exit, and ' * then_exit}in another terminal:",
        f"""  echo '{{"text": "Love the new zoom", "thread": "launch"}}' | {program} publish -{brokers}""",
    ]
