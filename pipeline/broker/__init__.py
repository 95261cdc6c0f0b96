"""Kafka as an administrator and as a user sees it: topics, publishing, tailing, and the local broker."""
