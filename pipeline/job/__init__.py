"""The stages joined together, the encoding of their results, and the Python API."""
