"""`moodvane kafka`: a local broker that runs until it is told to stop."""

import time
from contextlib import ExitStack
from pathlib import Path

import click

from pipeline.system.terminal import say


@click.command("kafka")
@click.option("--port", type=click.IntRange(1, 65535), default=9092, show_default=True, help="The port for clients.")
@click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep topics in this folder from run to run. Without it they are removed at exit.",
)
def command(port: int, data: Path | None) -> None:
    """Run a real single-node Kafka on this machine.

    It listens on the loopback address and needs no Java or Docker. The first run downloads Kafka (43 MB) from Maven
    Central, or from the mirror that MOODVANE_MAVEN_URL names.

    \b
    Example:
      moodvane kafka --port 9092 --data ./kafka-data
    """
    from tempfile import TemporaryDirectory

    from pipeline.kafka.local.broker import LocalKafka
    from pipeline.system.signals import until_stopped

    with until_stopped(), ExitStack() as stack:
        folder = data or Path(stack.enter_context(TemporaryDirectory(prefix="moodvane-kafka-")))
        kafka = stack.enter_context(LocalKafka(folder, port, progress=say))
        if data is None:
            say(f"Topics are in the temporary folder {folder}, which is removed at exit; --data DIR keeps them.")
        say(f"Kafka is ready on {kafka.address}. Ctrl-C stops it.")
        while True:
            time.sleep(0.5)
            kafka.check()
