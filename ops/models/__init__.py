"""The recipes of the bundled sentiment models. `docs/training.md` gives their order, and credits their data."""
