"""One worker process. The supervisor starts it, and starts it again if it exits."""

import asyncio
import gc
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable

import msgspec
import uvloop
from prometheus_client import REGISTRY

from pipeline.columnar.kernel_cache import KernelCache
from pipeline.errors import AccessDenied, MoodvaneError, TryAgain
from pipeline.kafka import registry
from pipeline.kafka.profiles import Profile, profile_of
from pipeline.kafka.topics import Topic
from pipeline.settings import Settings
from pipeline.streaming import metrics, warmup, web
from pipeline.streaming.backlog import BacklogWatch
from pipeline.streaming.bootstrap import prepare
from pipeline.streaming.classifier_stage import ClassifierStage
from pipeline.streaming.context_stage import ContextStage
from pipeline.streaming.counters import ResultCounters
from pipeline.streaming.faust_app import FaustApp
from pipeline.streaming.session import Session
from pipeline.streaming.stage import Stage
from pipeline.streaming.webhook_stage import WebhookStage
from pipeline.streaming.worker_config import COMPILED, DENIED, REFUSED, UNAVAILABLE, WorkerConfig
from pipeline.system.gc_pause import collect_rarely
from pipeline.system.terminal import log_to_terminal, say, silence_libraries

log = logging.getLogger("pipeline.worker")

_ASPECT_NICENESS = 10
_REGISTRY_PAUSE_SECONDS = 5
_STOP_SECONDS = 5  # for the last commit, if Kafka is slow or away


async def work(config: WorkerConfig) -> None:
    settings, port = config.settings, config.port
    session: Session | None = None
    probes = {
        "/healthz": lambda: session.manager.not_healthy() if session and session.manager else None,
        "/readyz": lambda: session.manager.not_ready() if session and session.manager else "starting",
    }
    web.serve(settings.host, port, probes)
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    metrics.RESTARTS.inc(config.restarts)
    app = FaustApp(settings.groups()[config.job])
    topics, stages, profile = _aspect_stages(config) if config.job == "aspects" else _sentiment_stages(config, app)
    metrics.BUILD.labels(profile.version, profile.model, profile.fingerprint, settings.groups()[config.job]).set(1)
    session = Session(config, topics, stages, profile, app)
    if isinstance(stages[0], ClassifierStage):
        app.add_timer(5, _backlog_watch(session, stages[0]))
    await app.start()
    gc.freeze()
    collect_rarely()
    stop = threading.Event()
    _on_stop(stop)
    print("started", flush=True)
    log.info("reads %s; metrics are at http://%s:%d/metrics", topics["comments"].name, settings.host, port)
    await asyncio.to_thread(session.run, stop)


def _sentiment_stages(config: WorkerConfig, app: FaustApp) -> tuple[dict[str, Topic], list[Stage], Profile]:
    settings, table = config.settings, app.table("contexts")
    webhook = [WebhookStage(settings)] if settings.alert_webhook else []
    model = warmup.sentiment(settings)
    _shed_the_compiler(config)
    encoders, profile = _encoders(settings), profile_of(settings, config.job, model.name)
    topics = prepare(config, ClassifierStage.name, profile)
    classifier = ClassifierStage(settings, topics, model)
    metrics.TABLE_ROWS.set_function(
        lambda: sum(len(state.table) + len(state.history) for state in dict(table).values())
    )
    metrics.RESULTS.counters = ResultCounters(classifier.scorer.keywords.names)
    return topics, [classifier, ContextStage(settings, topics, table, encoders), *webhook], profile


def _shed_the_compiler(config: WorkerConfig) -> None:
    """Exit to be started again, if the warm-up compiled: numba would keep nearly 300 MB for as long as we run."""
    if KernelCache.has_grown and not config.has_compiled:
        os._exit(COMPILED)


def _encoders(settings: Settings) -> dict[str, registry.Encode]:
    """Waits for the schema registry, if the output needs it and it is away."""
    while True:
        try:
            return registry.encoders(settings)
        except AccessDenied:
            raise
        except TryAgain as error:
            log.warning("waits: %s", error)
            time.sleep(_REGISTRY_PAUSE_SECONDS)


def _aspect_stages(config: WorkerConfig) -> tuple[dict[str, Topic], list[Stage], Profile]:
    """The imports are here so that other workers never load spaCy."""
    from pipeline.aspects.extractor import AspectExtractor
    from pipeline.streaming.aspect_stage import AspectStage, lower_priority

    REGISTRY.unregister(metrics.RESULTS)
    stage = AspectStage(config.settings, extractor := AspectExtractor(config.settings))
    stage.canary()  # compiles its kernels
    _shed_the_compiler(config)
    profile = profile_of(config.settings, config.job, extractor.model_name)
    topics = prepare(config, stage.name, profile)
    lower_priority(_ASPECT_NICENESS)
    return topics, [stage], profile


def _backlog_watch(session: Session, stage: ClassifierStage) -> Callable[[], None]:
    backlog = BacklogWatch(stage.scorer.model.name, slow=bool(stage.chunk_size))

    def watch_backlog() -> None:
        if session.manager and (advice := backlog.advice(time.monotonic(), session.manager.lag(stage), stage.handled)):
            log.warning("%s", advice)

    return watch_backlog


def _on_stop(stop: threading.Event) -> None:
    """Stop on SIGTERM, or when standard input closes because the supervisor has died."""
    loop = asyncio.get_running_loop()

    def begin_to_stop() -> None:
        loop.remove_reader(sys.stdin.fileno())
        stop.set()
        loop.call_later(_STOP_SECONDS, os._exit, 0)

    loop.add_signal_handler(signal.SIGTERM, begin_to_stop)
    loop.add_reader(sys.stdin.fileno(), begin_to_stop)


def main() -> None:
    config = msgspec.json.decode(sys.stdin.buffer.readline(), type=WorkerConfig)
    silence_libraries()
    log_to_terminal(config.name, logging.WARNING if config.quiet else logging.INFO)
    status = 0
    try:
        uvloop.new_event_loop().run_until_complete(work(config))
    except MoodvaneError as error:
        say(f"moodvane: {error}")
        status = DENIED if isinstance(error, AccessDenied) else UNAVAILABLE if isinstance(error, TryAgain) else REFUSED
    except Exception:
        log.exception("failed unexpectedly")
        status = 1
    os._exit(status)  # all state is in Kafka, and no leftover thread may keep the process alive


if __name__ == "__main__":
    main()
