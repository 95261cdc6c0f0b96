"""Scores + table rows -> alerts. Nothing here knows of Kafka, files or the terminal."""
