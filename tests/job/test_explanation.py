import json
import re

import msgspec
import pytest

from pipeline import Analyzer, InputError
from tests.support import moodvane

TEXTS = [
    "The screen is fine but the battery is terrible",
    "Ich finde die neue Kamera wunderbar",
    "送餐很快，但是太难吃了",
]


@pytest.mark.parametrize("model", ["fast", "general"])
@pytest.mark.parametrize("text", TEXTS)
def test_removing_a_word_that_it_names_moves_the_score_by_as_much_as_it_says(model, text):
    analyzer = Analyzer(model=model)
    why = analyzer.explain(text)
    assert why.words and why.raw_negative == analyzer.analyze(text)[0].raw_negative
    for word in why.words[:3]:
        (without,) = analyzer.analyze(
            re.sub(rf"\b{word.word}\b" if word.word.isascii() else word.word, "", text, flags=re.I)
        )
        assert why.raw_negative - without.raw_negative == pytest.approx(word.negative, abs=0.002)
    assert text != TEXTS[0] or (why.words[0].word, why.words[0].negative > 0.01) == ("terrible", True)


def test_the_one_word_that_matters_is_found_in_a_long_text():
    filler = " ".join(f"item{number}" for number in range(400))
    assert (
        Analyzer(model="fast").explain(f"The list of the day is {filler} and it is horrible").words[0].word
        == "horrible"
    )
    assert Analyzer(model="fast").explain("").words == []
    with pytest.raises(InputError, match="20,000"):
        Analyzer(model="fast").explain("a " * 20_000)


def test_a_result_also_says_what_its_context_added():
    analyzer = Analyzer(model="fast", rule="paper", z=0)
    result = analyzer.analyze([{"text": text, "thread": "t"} for text in ["Awful"] * 9 + ["It is good"]])[-1]
    effect = analyzer.explain(result).context
    assert (effect.context, effect.context_size, effect.context_share) == ("thread:t", 9, 1)
    assert effect.moved == pytest.approx(result.negative - result.raw_negative) and effect.moved > 0.2
    assert (
        json.loads(moodvane("explain", "-", stdin=msgspec.json.encode(result).decode()).stdout)["context"]["moved"]
        == effect.moved
    )
    with pytest.raises(InputError, match="--model"):
        analyzer.explain(msgspec.to_builtins(result) | {"model": "other-1234"})
