"""Reads a user's file, whatever its format, as batches of JSON records."""

from pipeline.files.reading.source import Source, open_source
from pipeline.files.reading.streams import STANDARD_INPUT

__all__ = ["STANDARD_INPUT", "Source", "open_source"]
