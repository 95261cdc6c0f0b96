"""The Grafana dashboards, as code. `python -m ops.grafana` writes their JSON."""

import warnings

warnings.filterwarnings("ignore", "Prefer using dashboardv2")  # the classic schema also loads in older Grafanas
