"""Writes messages and logs to standard error, with control characters escaped."""

import logging
import os
import sys

_CONTROLS = [*range(0x20), *range(0x7F, 0xA0), 0x2028, 0x2029, *range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_ESCAPES = {point: ascii(chr(point))[1:-1] for point in _CONTROLS}


def printable(text: str) -> str:
    """One line in which escape codes, line breaks and direction overrides are spelled out, not obeyed."""
    return text.translate(_ESCAPES)


def say(message: str) -> None:
    """Tell the user something on standard error, which leaves standard output to results."""
    print(printable(message), file=sys.stderr, flush=True)


def replace_closed_streams() -> None:
    """A closed standard input reads as empty, messages to a closed standard error vanish, and output is an OSError."""
    for name, mode, flags in (("stdin", "r", os.O_RDONLY), ("stdout", "w", os.O_RDONLY), ("stderr", "w", os.O_WRONLY)):
        if getattr(sys, name) is None:  # the lowest free descriptor is the stream's own
            os.set_inheritable(descriptor := os.open(os.devnull, flags), True)
            setattr(sys, name, os.fdopen(descriptor, mode))


def log_to_terminal(source: str, level: int) -> None:
    """Send our own log lines to standard error."""

    class Formatter(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            first, *rest = super().format(record).split("\n") if record.exc_info else [super().format(record)]
            return "\n    ".join(map(printable, [first, *rest]))

    handler = logging.StreamHandler()
    handler.setFormatter(Formatter(f"%(asctime)s %(levelname)s {source} %(message)s", "%Y-%m-%dT%H:%M:%S%z"))
    logging.getLogger("pipeline").addHandler(handler)
    logging.getLogger("pipeline").setLevel(level)


def silence_libraries() -> None:
    """Drop other libraries' log output, since we report their errors ourselves. Only the notice about compiling is shown."""
    logging.getLogger().addHandler(logging.NullHandler())
    compiling = logging.getLogger("pipeline.columnar.compiled")
    compiling.addHandler(logging.StreamHandler())
    compiling.setLevel(logging.INFO)
    compiling.propagate = False
