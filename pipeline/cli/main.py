"""The `moodvane` command. A command's module is imported when it is used, and imports heavy libraries when it runs."""

import atexit
import errno
import gc
import importlib
import os
import sys

import click

from pipeline.errors import MoodvaneError
from pipeline.system.gc_pause import collect_rarely
from pipeline.system.signals import exit_on_signals
from pipeline.system.terminal import printable, replace_closed_streams, silence_libraries

COMMANDS = (
    "demo",
    "kafka",
    "run",
    "publish",
    "tail",
    "status",
    "replay",
    "topics",
    "score",
    "report",
    "aspects",
    "explain",
    "review",
    "train",
    "evaluate",
)


class Commands(click.Group):
    """Loads each subcommand on demand: it is `command` in the module of its name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return importlib.import_module(f"pipeline.cli.{cmd_name}").command if cmd_name in COMMANDS else None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="moodvane", prog_name="moodvane")
def moodvane() -> None:
    """Sentiment for comment streams on Apache Kafka, corrected by what each thread has been saying.

    \b
    Example:
      moodvane demo
    """


def main() -> None:
    replace_closed_streams()
    exit_on_signals()
    silence_libraries()
    collect_rarely()
    # Skip the last collection at exit, unless torch is loaded: its extensions would then report leaks.
    atexit.register(lambda: None if "torch" in sys.modules else gc.freeze())
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our matrices are small, and its idle threads spin
    try:
        moodvane(prog_name="moodvane")
    except MoodvaneError as error:
        sys.exit(f"moodvane: {printable(str(error))}")
    except OSError as error:
        if not error.filename and error.errno in (errno.ENOSPC, errno.EBADF, errno.EFBIG):  # our files name themselves
            error.filename, sys.stdout = "standard output", None  # or Python would try to flush it again
        sys.exit(f"moodvane: {printable(f'{error.filename}: {error.strerror}' if error.filename else str(error))}")
