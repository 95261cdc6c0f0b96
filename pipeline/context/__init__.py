"""Scores + table rows -> corrected scores. Nothing here knows of Kafka, files or the terminal."""
