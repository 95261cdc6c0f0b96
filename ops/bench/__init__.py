"""Benchmarks. They need Linux, to pin the worker to one core and the broker to another."""
