"""Charts as inline SVG. This places the marks; `templates/chart.html` draws them."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from markupsafe import Markup

from pipeline.reports.page import render

Points = Sequence[tuple[float, float]]
_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 500, 12, 232


class Axis(NamedTuple):
    title: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]

    @classmethod
    def over(cls, title: str, low: float, high: float) -> "Axis":
        """An axis with round ticks that takes in both values."""
        rough = (high - low or 1) / 5
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        first = math.floor(low / step)
        values = [n * step for n in range(first, max(first + 1, math.ceil(high / step)) + 1)]
        return cls(title, values[0], values[-1], [(value, f"{value:g}") for value in values])

    def place(self, value: float, start: int, end: int) -> float:
        return round(start + (value - self.low) / (self.high - self.low) * (end - start), 1)


def line_chart(
    title: str,
    x: Axis,
    y: Axis,
    lines: Mapping[str, Points],
    dots: Mapping[str, Points] = {},
    gap: float = math.inf,
    rules: Mapping[str, Sequence[float]] = {},
) -> Markup:
    """A line breaks between points that are more than `gap` apart. `rules` are upright lines, at these values of x."""

    def placed(series: Mapping[str, Points]) -> dict[str, Points]:
        return {
            name: [(x.place(a, _LEFT, _RIGHT), y.place(b, _BOTTOM, _TOP)) for a, b in points]
            for name, points in series.items()
        }

    def runs(name: str, points: Points) -> list[Points]:
        breaks = [n for n in range(1, len(points)) if lines[name][n][0] - lines[name][n - 1][0] > gap]
        return [points[start:end] for start, end in itertools.pairwise([0, *breaks, len(points)])]

    drawn = {name: runs(name, points) for name, points in placed(lines).items()}
    upright = {name: sorted({x.place(at, _LEFT, _RIGHT) for at in places}) for name, places in rules.items()}
    return _draw(title, x, y, list({**lines, **dots, **rules}), lines=drawn, dots=placed(dots), rules=upright)


def sparkline(values: Sequence[float | None], high: float) -> Markup:
    """A small line from 0 to `high`, with no axes. It passes over the values that are None."""
    points = [
        (100 * n / max(1, len(values) - 1), 22 - 20 * v / (high or 1)) for n, v in enumerate(values) if v is not None
    ]
    path = " ".join(f"{x:.0f},{y:.1f}" for x, y in points)
    return Markup('<svg class="spark" viewBox="-2 0 104 24" aria-hidden="true"><polyline points="{}"/></svg>').format(
        path
    )


def bar_chart(
    title: str, x_title: str, y_title: str, groups: Sequence[str], bars: Mapping[str, Sequence[float]]
) -> Markup:
    """Each series has a value for each group."""
    values = [0.0, *(value for series in bars.values() for value in series)]
    x = Axis(x_title, 0, len(groups), [(i + 0.5, group) for i, group in enumerate(groups)])
    y, width = Axis.over(y_title, min(values), max(values)), 0.8 / len(bars)

    def box(left: float, value: float) -> tuple[float, ...]:
        top, bottom = sorted(y.place(end, _BOTTOM, _TOP) for end in (0, value))
        return x.place(left, _LEFT, _RIGHT), top, x.place(width, 0, _RIGHT - _LEFT), round(bottom - top, 1), value

    boxes = {name: [box(i + 0.1 + n * width, v) for i, v in enumerate(bars[name])] for n, name in enumerate(bars)}
    return _draw(title, x, y, list(bars), bars=boxes)


def histogram(title: str, x: Axis, name: str, width: float, counts: Points) -> Markup:
    """A bar of this width from each point's x."""
    y = Axis.over(name, 0, max(5, *(count for _, count in counts)))
    y = y._replace(ticks=[(at, f"{at / 1000:,g}k" if at and y.high >= 1000 else f"{at:,g}") for at, _ in y.ticks])
    across = x.place(x.low + 0.9 * width, 0, _RIGHT - _LEFT)
    boxes = [
        (x.place(at, _LEFT, _RIGHT), y.place(count, _BOTTOM, _TOP), across, y.place(count, 0, _BOTTOM - _TOP), count)
        for at, count in counts
    ]
    return _draw(title, x, y, [name], bars={name: boxes})


def _draw(title: str, x: Axis, y: Axis, names: list[str], **marks: object) -> Markup:
    frame = {
        "left": _LEFT,
        "right": _RIGHT,
        "top": _TOP,
        "bottom": _BOTTOM,
        "lines": {},
        "dots": {},
        "bars": {},
        "rules": {},
    }
    return Markup(render("chart.html", title=title, x=x, y=y, names=names, **frame | marks))
