"""The encoder model: a small transformer in 8 bits, joined with the n-gram model."""
