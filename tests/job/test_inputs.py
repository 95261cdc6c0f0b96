import numpy as np
import pandas
import polars
import pyarrow
import pytest
from sklearn.model_selection import cross_val_score

from pipeline import Analyzer, InputError, SentimentClassifier

COLUMNS = {"id": [7, 8], "text": ["I love it", None], "thread": ["t", "t"]}


@pytest.mark.parametrize("frame", [pandas.DataFrame, polars.DataFrame, pyarrow.table])
def test_a_data_frame_gives_what_its_rows_give(frame):
    results = Analyzer(model="fast").analyze(frame(COLUMNS))
    assert [(r.id, r.label, r.context_size) for r in results] == [("7", "positive", 0), ("8", "unknown", 1)]


def test_the_scalars_of_pandas_and_numpy():
    frame = pandas.DataFrame(
        {"text": pandas.array(["a", None]), "timestamp": pandas.to_datetime(["2027-01-02 12:00", None])}
    )
    assert [result.time_ms for result in Analyzer(model="fast").analyze(frame)] == [1_798_891_200_000, None]
    assert Analyzer(model="fast").analyze({"text": np.str_("a"), "id": np.int64(5)})[0].id == "5"


@pytest.mark.parametrize("given", ["I love it", ["I love it"], iter(["I love it"]), pandas.Series(["I love it"])])
def test_strings_are_texts_wherever_dicts_keep_theirs(given):
    assert [result.label for result in Analyzer(model="fast", field=["text=body.message"]).analyze(given)] == [
        "positive"
    ]


def test_half_an_emoji_is_read_and_what_is_not_json_is_named():
    assert Analyzer(model="fast").analyze(["I love it \ud83d"])[0].label == "positive"
    with pytest.raises(InputError, match="index 1: a object"):
        Analyzer(model="fast").analyze(["a", {"text": object()}])
    with pytest.raises(InputError, match="too large"):
        Analyzer(model="fast").analyze(["a", "a" * 600_000])


def test_the_estimator_takes_a_series():
    texts = pandas.Series([f"{word} thing number {i}" for i in range(30) for word in ("good", "bad")])
    assert cross_val_score(SentimentClassifier(), texts, [1, 0] * 30, cv=2).min() == 1
