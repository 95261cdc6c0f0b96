"""The kinds of panel, and their layout. A panel's queries map a legend to PromQL."""

import itertools
from string import ascii_uppercase
from typing import Any

from grafana_foundation_sdk.builders import bargauge, common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.models import common as options
from grafana_foundation_sdk.models import dashboard as models

Panel = stat.Panel | timeseries.Panel | bargauge.Panel
Rows = dict[str, list[Panel]]
Queries = dict[str, str]

SOURCE = options.DataSourceRef(type_val="prometheus", uid="prometheus")
WIDTH = 24
COLOURS = {"positive": "green", "negative": "red", "neutral": "blue", "unknown": "#8e8e8e"}


def rate(series: str, by: str = "") -> str:
    """A counter's rise each second, over all workers."""
    return f"sum{f' by ({by}) ' if by else ''}(rate({series}[$__rate_interval]))"


def rise(series: str, by: str = "") -> str:
    """A counter's rise in the time range shown, over all workers."""
    return f"sum{f' by ({by}) ' if by else ''}(increase({series}[$__range]))"


def _filled(panel: Any, title: str, about: str, unit: str, queries: Queries, *, instant: bool) -> Any:
    for name, (legend, expression) in zip(ascii_uppercase, queries.items(), strict=False):
        query = prometheus.Dataquery().ref_id(name).expr(expression).legend_format(legend)
        panel.with_target(query.instant() if instant else query.range())
    return panel.title(title).description(about).unit(unit).datasource(SOURCE).min(0)


def _latest(panel: Any, colour: str, changes: dict[float, str]) -> Any:
    steps = [models.Threshold(value=at, color=name) for at, name in {None: colour, **changes}.items()]
    thresholds = dashboard.ThresholdsConfig().mode(models.ThresholdsMode.ABSOLUTE).steps(steps)
    return panel.thresholds(thresholds).reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))


def number(
    title: str, about: str, unit: str, query: str, colour: str = "green", changes: dict[float, str] | None = None
) -> Panel:
    """The value now. `changes` gives the values from which it takes another colour."""
    panel = _latest(_filled(stat.Panel(), title, about, unit, {title: query}, instant=True), colour, changes or {})
    return panel.height(4).graph_mode(options.BigValueGraphMode.NONE).decimals(0 if unit == "short" else 1)


def names(title: str, about: str, queries: Queries) -> Panel:
    """The legends of the series that there are now."""
    panel = _latest(_filled(stat.Panel(), title, about, "none", queries, instant=True), "text", {})
    return panel.height(4).graph_mode(options.BigValueGraphMode.NONE).text_mode(options.BigValueTextMode.NAME)


def bars(title: str, about: str, unit: str, queries: Queries, colour: str, empty: str = "None") -> Panel:
    """A bar for each series, at its value now."""
    panel = _latest(_filled(bargauge.Panel(), title, about, unit, queries, instant=True), colour, {})
    panel.height(8).orientation(options.VizOrientation.HORIZONTAL).display_mode(options.BarGaugeDisplayMode.BASIC)
    panel.no_value(empty).display_name("${__series.name}")  # or a lone bar has no name
    return panel.max(1) if unit == "percentunit" else panel.decimals(0)


def lines(title: str, about: str, unit: str, queries: Queries, *, stacked: bool = False) -> Panel:
    """Each series over time."""
    panel = _filled(timeseries.Panel(), title, about, unit, queries, instant=False).height(8)
    legend = common.VizLegendOptions().show_legend(True).display_mode(options.LegendDisplayMode.LIST)
    panel.legend(legend.placement(options.LegendPlacement.BOTTOM)).show_points(options.VisibilityMode.NEVER)
    if "{{label}}" in queries:
        for label, colour in COLOURS.items():
            fixed = models.DynamicConfigValue(id_val="color", value={"mode": "fixed", "fixedColor": colour})
            panel.override_by_name(label, [fixed])
    if stacked:
        panel.fill_opacity(40).stacking(common.StackingConfig().mode(options.StackingMode.NORMAL))
    return panel


def board(title: str, rows: Rows) -> models.Dashboard:
    """The panels of a row share its width."""
    others = dashboard.DashboardLink("Moodvane").type(models.DashboardLinkType.DASHBOARDS).tags(["moodvane"])
    built = dashboard.Dashboard(title).uid(f"moodvane-{title.lower()}").tags(["moodvane"]).link(others.keep_time(True))
    built.refresh("10s").time("now-30m", "now").tooltip(models.DashboardCursorSync.CROSSHAIR)
    ids = itertools.count(1)
    for heading, panels in rows.items():
        built.with_row(dashboard.Row(heading).id(next(ids)))
        edges = [WIDTH * place // len(panels) for place in range(len(panels) + 1)]
        for panel, (left, right) in zip(panels, itertools.pairwise(edges), strict=True):
            built.with_panel(panel.id(next(ids)).span(right - left))
    return built.build()
