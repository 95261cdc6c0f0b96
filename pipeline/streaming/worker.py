"""One worker process. The supervisor starts it, and starts it again if it exits."""

import asyncio
import gc
import logging
import os
import signal
import sys
import time
from collections.abc import Callable

import msgspec
import uvloop

from pipeline.cli.terminal import log_to_terminal, say, silence_libraries
from pipeline.errors import AccessDenied, BrokerUnavailable, MoodvaneError
from pipeline.streaming import metrics, web
from pipeline.streaming.agents import sentiment_app
from pipeline.streaming.backlog import BacklogWatch
from pipeline.streaming.classifying import Classifying
from pipeline.streaming.lanes import Lanes
from pipeline.streaming.orders import DENIED, REFUSED, UNAVAILABLE, Orders
from pipeline.streaming.preparation import prepare
from pipeline.streaming.rehearsal import rehearse

log = logging.getLogger("pipeline.worker")


async def work(orders: Orders) -> None:
    settings, loop = orders.settings, asyncio.get_running_loop()
    lanes: Lanes | None = None
    probes = {
        "/healthz": lambda: lanes.not_healthy() if lanes else None,
        "/readyz": lambda: lanes.not_ready() if lanes else "starting",
    }
    web.serve(settings.host, settings.metrics_port + orders.index, probes)
    _on_stop(lambda: os._exit(0))
    metrics.RESTARTS.inc(orders.restarts)
    if orders.job == "aspects":
        from pipeline.streaming.aspect_job import set_up

        topics, app, stages = await set_up(settings, orders.patience)
    else:
        await rehearse(settings)
        topics = await prepare(settings, Classifying.name, orders.patience)
        app, stages = sentiment_app(settings, topics)
    await app.start()
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)
    stop = loop.create_future()
    _on_stop(lambda: None if stop.done() else stop.set_result(None))
    member = f"aspects-{orders.index}" if orders.job == "aspects" else str(orders.index)
    lanes = Lanes(settings, topics, stages, settings.groups()[orders.job], member)
    print("started", flush=True)
    log.info(
        "reads %s; metrics are at http://%s:%d/metrics",
        topics["comments"].name,
        settings.host,
        settings.metrics_port + orders.index,
    )
    watches = [asyncio.create_task(_watch(lanes, stage)) for stage in stages if isinstance(stage, Classifying)]
    await lanes.run(stop)
    for watch in watches:
        watch.cancel()


async def _watch(lanes: Lanes, stage: Classifying) -> None:
    backlog = BacklogWatch(stage.scorer.model.name, slow=bool(stage.scorer.step))
    while True:
        if advice := backlog.advice(time.monotonic(), lanes.lag(stage), stage.handled):
            log.warning(advice)
        await asyncio.sleep(5)


def _on_stop(action: Callable[[], None]) -> None:
    """Act on SIGTERM, and on the end of standard input, which is the end of the supervisor."""
    loop = asyncio.get_running_loop()

    def orphaned() -> None:
        loop.remove_reader(sys.stdin.fileno())
        action()

    loop.add_signal_handler(signal.SIGTERM, action)
    loop.add_reader(sys.stdin.fileno(), orphaned)


def main() -> None:
    orders = msgspec.json.decode(sys.stdin.buffer.readline(), type=Orders)
    silence_libraries()
    log_to_terminal(orders.name, logging.WARNING if orders.quiet else logging.INFO)
    status = 0
    try:
        uvloop.new_event_loop().run_until_complete(work(orders))
    except MoodvaneError as error:
        say(f"moodvane: {error}")
        status = (
            UNAVAILABLE
            if isinstance(error, BrokerUnavailable)
            else DENIED
            if isinstance(error, AccessDenied)
            else REFUSED
        )
    except Exception:
        log.exception("failed unexpectedly")
        status = 1
    os._exit(status)  # all that matters is in Kafka, and nothing may keep a spent worker alive


if __name__ == "__main__":
    main()
