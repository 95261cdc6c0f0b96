"""Moodvane: sentiment for comment streams, corrected by what each thread or topic has been saying."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pipeline.classifier.estimator import SentimentClassifier
    from pipeline.errors import InputError, MoodvaneError
    from pipeline.job.analyzer import Analyzer
    from pipeline.job.aspect_analyzer import AspectAnalyzer
    from pipeline.messages import Aspects, Result

__all__ = ["Analyzer", "AspectAnalyzer", "Aspects", "InputError", "MoodvaneError", "Result", "SentimentClassifier"]
_HOMES = {
    "Analyzer": "job.analyzer",
    "AspectAnalyzer": "job.aspect_analyzer",
    "Aspects": "messages",
    "InputError": "errors",
    "MoodvaneError": "errors",
    "Result": "messages",
    "SentimentClassifier": "classifier.estimator",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command line starts without numba."""
    if name not in _HOMES:
        raise AttributeError(f"module 'pipeline' has no attribute {name!r}")
    return getattr(importlib.import_module(f"pipeline.{_HOMES[name]}"), name)
