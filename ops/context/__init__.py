"""Tunes the adaptive rule, and checks that it does no harm."""
