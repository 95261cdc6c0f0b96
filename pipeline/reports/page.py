"""Renders a template of `templates/`. Every value is escaped."""

import re

import jinja2

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("pipeline.reports"), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
)
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str, longest: int = 80) -> str:
    """A user's text, cut to length, without control or bidirectional characters."""
    return _CONTROLS.sub(" ", text if len(text) <= longest else text[: longest - 1] + "…")


def render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(values)
