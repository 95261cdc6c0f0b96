import random

import pytest

from pipeline.classifier.examples import LabelledText
from pipeline.classifier.loading import load_model

WORDS = {
    "negative": ["awful", "broken", "useless", "slow"],
    "positive": ["lovely", "solid", "superb", "quick"],
    "neutral": ["tuesday", "boxed", "listed", "blue"],
}


@pytest.fixture(scope="session")
def fast():
    return load_model("fast")


@pytest.fixture(scope="session")
def general():
    return load_model("general")


@pytest.fixture(params=["general", "fast"])
def bundled(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def examples():
    """Made-up texts in which one word gives the label away."""
    rng = random.Random(0)
    filler = ["the", "kettle", "lamp", "is", "was", "my", "new", "so", "and", "it"]
    return [
        LabelledText(" ".join([*rng.choices(filler, k=4), rng.choice(words), *rng.choices(filler, k=2)]), label)
        for _ in range(100)
        for label, words in WORDS.items()
    ]
