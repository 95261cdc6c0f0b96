"""Writes the manual's tables that come from the code: `python -m ops.manual`."""

import re
import typing
from pathlib import Path

import msgspec
from prometheus_client import REGISTRY

import pipeline.streaming.metrics  # noqa: F401
from pipeline.settings import Settings

DOCS = Path(__file__).parent.parent / "docs"


def _settings() -> list[list[str]]:
    rows = [["Flag", "Default", "Meaning"]]
    for field in msgspec.structs.fields(Settings):
        kind, meta = field.type.__origin__, field.type.__metadata__[-1]
        value = (
            "|".join(filter(None, typing.get_args(kind)))
            if typing.get_origin(kind) is typing.Literal
            else meta.extra["metavar"]
        )
        flag = f"--{field.name.replace('_', '-')} {value or ''}".strip()
        default = "" if field.default in (None, ()) or kind is bool else str(field.default)
        rows.append([f"`{flag}`", default, meta.description + " Repeatable." * (field.default == ())])
    return rows


def _metrics() -> list[list[str]]:
    ours = [family for family in REGISTRY.collect() if family.name.startswith("moodvane_")]
    return [["Metric", "Meaning"]] + [[f"`{f.name}{'_total' * (f.type == 'counter')}`", f.documentation] for f in ours]


def pages() -> dict[Path, str]:
    """Each page as it should be: the table after its `<!-- generated -->` is replaced."""
    written = {}
    for name, (head, *rows) in {"settings.md": _settings(), "operating.md": _metrics()}.items():
        lines = [" | ".join(cell.replace("|", "\\|") for cell in row) for row in (head, ["---"] * len(head), *rows)]
        before, after = re.split(r"<!-- generated -->\n(?:\|.*\n)*", (DOCS / name).read_text())
        written[DOCS / name] = before + "<!-- generated -->\n" + "".join(f"| {line} |\n" for line in lines) + after
    return written


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
