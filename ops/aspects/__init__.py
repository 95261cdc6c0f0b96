"""The aspect method's tables, bundled model and figures."""
