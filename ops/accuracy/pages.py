"""Puts measured tables into the manual."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def table(title: str, head: list[str], rows: list[list[str]]) -> str:
    return f"### {title}\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in (head, ["---"] * len(head), *rows))


def rewrite(page: Path, text: str) -> None:
    """Replace what stands between the page's two marks."""
    before, after = re.split(r"(?s)<!-- generated -->\n.*<!-- end -->\n", page.read_text("utf-8"))
    page.write_text(f"{before}<!-- generated -->\n{text}<!-- end -->\n{after}", "utf-8")
