import click

from pipeline.cli.options import with_settings
from pipeline.settings import Settings
from pipeline.system.terminal import log_to_terminal


@click.command("run")
@with_settings("cluster", "layout", "retention", "registry", "fields", "scoring", "aspects", "worker")
def command(settings: Settings) -> None:
    """Run the pipeline, until Ctrl-C. To scale out, run it on more machines.

    \b
    Example:
      moodvane run --brokers kafka:9092 --keyword battery=akku
    """
    import logging

    from pipeline.streaming.supervisor import Supervisor, WorkerRefused
    from pipeline.system.signals import run_until_stopped

    log_to_terminal("supervisor", logging.INFO)
    try:
        run_until_stopped(Supervisor(settings).run())
    except WorkerRefused:
        raise SystemExit(1) from None
