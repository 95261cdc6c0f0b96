"""Generates `schemas/` from the message types: `python -m ops.schemas`."""

import json
from pathlib import Path

import msgspec

from pipeline.messages import PUBLIC

FOLDER = Path(__file__).parent.parent / "schemas"


def schemas() -> dict[str, str]:
    """Each file's name and text."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        f"{name}.json": json.dumps(dialect | msgspec.json.schema(kind), indent=2) + "\n"
        for name, kind in PUBLIC.items()
    }


if __name__ == "__main__":
    for name, text in schemas().items():
        (FOLDER / name).write_text(text)
