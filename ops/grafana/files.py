"""The JSON that Grafana is provisioned with."""

import json
from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from ops.grafana import pipeline, sentiment
from ops.grafana.panels import board

FOLDER = Path(__file__).parent / "dashboards"


def files() -> dict[Path, str]:
    return {
        FOLDER / f"{title.lower()}.json": json.dumps(board(title, rows), cls=JSONEncoder, indent=2, sort_keys=True)
        + "\n"
        for title, rows in (("Sentiment", sentiment.rows()), ("Pipeline", pipeline.rows()))
    }
