"""The labelled corpora, which are not part of the repository. `docs/accuracy.md` says where each comes from."""

import gzip
import json
import os
from pathlib import Path
from typing import Any

FOLDER = Path(os.environ.get("MOODVANE_CORPORA", "../shared/corpora"))


def rows(name: str) -> list[dict[str, Any]]:
    """The rows of a file such as `tweets/test`, in stream order."""
    with gzip.open(FOLDER / f"{name}.jsonl.gz") as lines:
        return [json.loads(line) for line in lines]
