"""How well the report finds planted themes, and what a million results cost it: `python -m ops.bench.report`."""

import json
import random
import tempfile
from pathlib import Path

from ops import corpora
from ops.bench import rig
from ops.bench.interfaces import timed

# Each is added to this share of the negative reviews of the later half, in one of these forms.
PLANTED = {
    "voucher": (0.2, ["My voucher was rejected.", "Vouchers are never accepted.", "And the voucher expired."]),
    "subtitle": (0.06, ["The subtitles are out of sync.", "No subtitle ever shows."]),
    "invoice": (0.03, ["The invoice has my old address.", "Still no invoices."]),
}


def planted(folder: Path) -> None:
    chance, rows, counts = random.Random(0), list(corpora.rows("android-apps/train")), dict.fromkeys(PLANTED, 0)
    chance.shuffle(rows)
    with (folder / "in.jsonl").open("w") as file:
        for number, row in enumerate(rows):
            text = row["text"]
            for name, (share, forms) in PLANTED.items():
                if row["label"] == "negative" and 2 * number > len(rows) and chance.random() < share:
                    text, counts[name] = f"{text} {chance.choice(forms)}", counts[name] + 1
            print(json.dumps({"text": text, "timestamp": 1_700_000_000 + 600 * number}), file=file)
    timed("score", folder / "in.jsonl", "--model", "fast", "--report", folder / "report.json")
    themes = json.loads((folder / "report.json").read_text())["themes"]
    for name, count in counts.items():
        print(
            f"{name}, in {count}:",
            [(t["name"], t["comments"], t["change"], t["significant"]) for t in themes if name in t["name"]],
        )


def million(folder: Path, count: int = 1_000_000) -> None:
    tweets = rig.corpus_comments("tweets/test")
    lines = (b'{"timestamp":%d,%b' % (1_700_000_000 + number, tweets(number)[1:]) for number in range(count))
    (folder / "in.jsonl").write_bytes(b"\n".join(lines))
    timed("score", folder / "in.jsonl", "--model", "fast", "-o", folder / "results.jsonl")
    seconds, megabytes = timed("report", folder / "results.jsonl", "-o", folder / "report.html")
    print(f"{count:,} results: {seconds:.0f} s on one core, in {megabytes:.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        planted(Path(scratch))
        million(Path(scratch))
