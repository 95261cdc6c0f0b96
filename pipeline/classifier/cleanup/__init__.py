"""Text as it was posted -> the writer's own words. Every kind of model reads, and is trained on, the result."""

from pipeline.classifier.cleanup.cleaner import clean

__all__ = ["clean"]
