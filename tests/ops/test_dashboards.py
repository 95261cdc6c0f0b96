import contextlib
import itertools
import json
import math
import random
import re
import subprocess
import urllib.parse
import urllib.request
from pathlib import Path

import pytest

from ops import sample_producer
from ops.grafana.files import FOLDER, files
from pipeline.kafka.local.broker import free_port
from tests.ops.tools import need
from tests.support import eventually

RULES = Path(__file__).parents[2] / "ops/prometheus/rules.yml"
pytestmark = pytest.mark.filterwarnings("ignore:Prefer using dashboardv2")


def panels(path):
    return json.loads(path.read_text())["panels"]


def queries():
    return {t["expr"] for path in FOLDER.glob("*.json") for panel in panels(path) for t in panel.get("targets", ())}


@contextlib.contextmanager
def prometheus(folder, *ports):
    """Yields a function that gives a query's values, or none while the server starts."""
    targets = [f"127.0.0.1:{port}" for port in ports]
    job = {"job_name": "moodvane", "scrape_interval": "250ms", "static_configs": [{"targets": targets}]}
    (folder / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
    address = f"127.0.0.1:{free_port()}"

    def ask(query):
        query = query.replace("$__rate_interval", "1m").replace("$__range", "30m")
        url = f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': query})}"
        try:
            with urllib.request.urlopen(url, timeout=10) as response:
                return [float(series["value"][1]) for series in json.load(response)["data"]["result"]]
        except OSError:
            return []

    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address={address}"]
    with subprocess.Popen([need("prometheus"), *flags, "--log.level=warn"], cwd=folder) as server:
        try:
            yield ask
        finally:
            server.terminate()


def test_the_json_is_current():
    assert {path: path.read_text() for path in FOLDER.glob("*.json")} == files(), "run `python -m ops.grafana`"


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.json")), ids=lambda path: path.stem)
def test_panels_fit_the_grid_without_overlap(path):
    cells = [
        (box["x"] + across, box["y"] + down)
        for box in (panel["gridPos"] for panel in panels(path))
        for across, down in itertools.product(range(box["w"]), range(box["h"]))
    ]
    assert len(cells) == len(set(cells))
    assert max(x for x, _ in cells) == 23


def test_every_panel_has_data_from_a_live_pipeline(request, tmp_path):
    need("prometheus")
    promtool = need("promtool")
    site = request.getfixturevalue("site")
    named = [f"--{flag}={name}" for name in sample_producer.KEYWORDS for flag in ("keyword", "aspect")]
    with (
        site.running("--partitions", 1, "--aspects", *named) as run,
        prometheus(tmp_path, run.port, run.port + 1) as ask,
    ):
        eventually(lambda: ask("moodvane_comments_total"))
        site.send([b"not JSON", *itertools.islice(sample_producer.comments(random.Random(0)), sample_producer.SPELL)])

        def without_data():
            return [query for query in queries() if not (values := ask(query)) or not all(map(math.isfinite, values))]

        with contextlib.suppress(AssertionError):
            eventually(lambda: not without_data(), 30)
        assert queries() and without_data() == []
        assert ask('moodvane_alerts_total{kind="thread"} > 0')

        exposed = run.get("/metrics")[1]
        used = set(re.findall(r"\bmoodvane_\w+", RULES.read_text() + " ".join(queries())))
        declared = set(re.findall(r"^# TYPE (\w+)", exposed, re.M))
        assert {name.removesuffix("_bucket") for name in used} - declared == set()
        lint = subprocess.run([promtool, "check", "metrics"], input=exposed, capture_output=True, text=True)
        assert lint.returncode == 0, lint.stdout + lint.stderr
