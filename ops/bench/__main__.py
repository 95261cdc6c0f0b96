"""Moodvane and its peers side by side, in three sittings: `python -m ops.bench`. It writes the table and chart of docs/speed.md."""

import re
import tempfile
from pathlib import Path
from statistics import median
from typing import NamedTuple

from ops.bench import rig
from ops.bench.environments import kafka_streams, python_peer

DOCS = Path(__file__).parents[2] / "docs"
SITTINGS = 3


class Trial(NamedTuple):
    corpus: str
    name: str
    guarantee: str
    launch: rig.Launch | None
    warm_up: int
    count: int


def trials(scratch: Path) -> list[Trial]:
    """Kafka Streams comes first: its warm-up is also the broker's."""
    bytewax, loose, exact = "Bytewax + scikit-learn", "at least once", "exactly once"
    return [
        Trial("tweets", "Kafka Streams, no classifier", exact, kafka_streams(scratch), 3_000_000, 2_000_000),
        Trial("tweets", "Moodvane", exact, rig.moodvane(), 1_000_000, 2_000_000),
        Trial("tweets", bytewax, loose, python_peer("bytewax", "tweets", scratch), 40_000, 400_000),
        Trial("tweets", "Quix Streams + scikit-learn", exact, python_peer("quix", "tweets", scratch), 20_000, 200_000),
        Trial("tweets", "stock Faust + scikit-learn", loose, python_peer("faust", "tweets", scratch), 4000, 32_000),
        Trial("imdb", "Moodvane", exact, rig.moodvane(), 40_000, 300_000),
        Trial("imdb", bytewax, loose, python_peer("bytewax", "imdb", scratch), 4000, 32_000),
    ]


def chart(rates: dict[str, float]) -> str:
    marks = []
    for row, (name, rate) in enumerate(sorted(rates.items(), key=lambda pair: -pair[1])):
        y, width, colour = (
            44 + 30 * row,
            400 * rate / max(rates.values()),
            "#1f7fd0" if name == "Moodvane" else "#8a8f98",
        )
        marks += [
            f'<text x="215" y="{y + 15}" text-anchor="end">{name}</text>',
            f'<rect x="225" y="{y}" width="{width:.0f}" height="21" fill="{colour}"/>',
            f'<text x="{231 + width:.0f}" y="{y + 15}">{round(rate, -2):,.0f}</text>',
        ]
    size = f'width="700" height="{54 + 30 * len(rates)}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    head += '<rect width="100%" height="100%" fill="white"/>'
    title = '<text x="225" y="26" font-weight="bold">Tweets a second, on one core</text>'
    return "\n".join([head, title, *marks, "</svg>\n"])


def sitting() -> list[tuple[Trial, float, float]]:
    """Each trial with its rate and peak megabytes."""
    measured = []
    with tempfile.TemporaryDirectory() as scratch:
        planned = trials(Path(scratch))
        with rig.broker() as kafka:
            for trial in planned:
                if not trial.launch:
                    print(f"Left out {trial.name}: it needs Java and Maven.")
                    continue
                comments = rig.corpus_comments(f"{trial.corpus}/test")
                with rig.running(kafka, trial.launch) as job:
                    rig.drain(job, comments, trial.warm_up)
                    measured.append((trial, rate := rig.drain(job, comments, trial.count), job.peak_megabytes()))
                print(f"{trial.corpus}, {trial.name}: {rate:,.0f} a second", flush=True)
    return measured


def main() -> None:
    runs = zip(*(sitting() for _ in range(SITTINGS)), strict=True)
    measured = [(own[0][0], median(run[1] for run in own), median(run[2] for run in own)) for own in runs]
    ours = {trial.corpus: rate for trial, rate, _ in measured if trial.name == "Moodvane"}
    table = "| Comments | Job | Guarantee | A second | Moodvane is | Peak memory |\n|---|---|---|---|---|---|\n"
    for trial, rate, megabytes in sorted(measured, key=lambda row: (row[0].corpus != "tweets", -row[1])):
        ratio = "" if trial.name == "Moodvane" else f"{ours[trial.corpus] / rate:.3g} times as fast"
        cells = f"{trial.count:,} {trial.corpus}", trial.name, trial.guarantee, f"{round(rate, -2):,.0f}", ratio
        table += f"| {' | '.join(cells)} | {megabytes:,.0f} MB |\n"
    page = DOCS / "speed.md"
    page.write_text(re.sub(r"(?<=<!-- generated -->\n)(?:\|.*\n)*", table, page.read_text()))
    (DOCS / "speed.svg").write_text(
        chart({trial.name: rate for trial, rate, _ in measured if trial.corpus == "tweets"})
    )
    print(table)


if __name__ == "__main__":
    main()
