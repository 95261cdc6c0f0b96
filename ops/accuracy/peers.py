"""Other tools on the same rows, as their own documentation uses them. They need the extra `bench`."""

import hashlib
import json
import re
import tempfile
from importlib.metadata import version
from pathlib import Path

import platformdirs
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, balanced_accuracy_score
from sklearn.pipeline import make_pipeline

from ops.corpora import FOLDER
from pipeline.classifier.examples import LabelledText
from pipeline.files.labelled import read_examples


def vader(train: list[LabelledText], texts: list[str]) -> list[str]:
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer  # type: ignore[import-untyped]

    scores = SentimentIntensityAnalyzer().polarity_scores
    compounds = [(scores(row.text)["compound"], row.label == "negative") for row in train[:: 1 + len(train) // 2000]]
    truth = [negative for _, negative in compounds]
    cut = max((-0.05, 0.05), key=lambda cut: balanced_accuracy_score(truth, [score < cut for score, _ in compounds]))
    return ["negative" if scores(text)["compound"] < cut else "positive" for text in texts]


def tfidf(train: list[LabelledText], texts: list[str]) -> list[str]:
    model = make_pipeline(
        TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True),
        LogisticRegression(C=10, class_weight="balanced", max_iter=1000),
    )
    return list(model.fit([row.text for row in train], [row.label for row in train]).predict(texts))


def fast_text(train: list[LabelledText], texts: list[str]) -> list[str]:
    import fasttext  # type: ignore[import-untyped]

    def spaced(text: str) -> str:
        return " ".join(re.sub(r"([.!?,'/()])", r" \1 ", text.lower()).split())

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "train.txt")
        path.write_text("".join(f"__label__{row.label} {spaced(row.text)}\n" for row in train), "utf-8")
        model = fasttext.train_supervised(str(path), lr=0.5, epoch=25, wordNgrams=2, dim=10, thread=1, verbose=0)
    return [labels[0].removeprefix("__label__") for labels in model.predict([*map(spaced, texts)])[0]]


PEERS = {
    "VADER": ("vaderSentiment", vader),
    "TF-IDF + logistic regression": ("scikit-learn", tfidf),
    "fastText": ("fasttext-numpy2", fast_text),
}


def scores(peer: str, corpus: str) -> list[float]:
    """Accuracy and balanced accuracy on the polar rows, remembered until the peer, the corpus or this file changes."""
    package, predict = PEERS[peer]
    files = [FOLDER / corpus / f"{part}.jsonl.gz" for part in ("train", "test")]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in [*files, Path(__file__)])).hexdigest()[:16]
    cache = platformdirs.user_cache_path("moodvane") / "peers" / f"{package}-{version(package)}-{corpus}-{digest}.json"
    if not cache.exists():
        train, test = ([row for row in read_examples(path) if row.label != "neutral"] for path in files)
        truth, called = [row.label for row in test], predict(train, [row.text for row in test])
        cache.parent.mkdir(parents=True, exist_ok=True)
        cache.write_text(json.dumps([accuracy_score(truth, called), balanced_accuracy_score(truth, called)]))
    return list(json.loads(cache.read_text()))
