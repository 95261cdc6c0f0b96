"""Recipes, benchmarks and fault runs. Run each from the repository's root, as `python -m ops.NAME`."""
