"""Kafka: clients from settings, topics, and the commands that read and write them. librdkafka speaks the protocol."""
