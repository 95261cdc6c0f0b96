import subprocess
from pathlib import Path

import pytest
import yaml

from tests.ops.tools import need

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "ops/prometheus"


@pytest.mark.parametrize("command", ["check config prometheus.yml", "test rules rules_test.yml"])
def test_promtool_passes(command):
    outcome = subprocess.run([need("promtool"), *command.split()], cwd=FOLDER, capture_output=True, text=True)
    assert outcome.returncode == 0, outcome.stdout + outcome.stderr


def test_every_alert_has_a_runbook_and_a_case_that_fires():
    (group,) = yaml.safe_load((FOLDER / "rules.yml").read_text())["groups"]
    alerts = {rule["alert"]: rule for rule in group["rules"] if "alert" in rule}
    assert alerts
    for name, rule in alerts.items():
        assert rule["annotations"]["runbook"] == f"docs/monitoring.md#{name.lower()}"
        assert f"### {name}\n" in (ROOT / "docs/monitoring.md").read_text()
        assert f'alertname="{name}"' in (FOLDER / "rules_test.yml").read_text()
