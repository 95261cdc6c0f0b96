import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.classifier.cleanup import clean
from pipeline.classifier.cleanup.cleaner import GROWTH
from pipeline.columnar.spans import Spans
from tests.support import seeded

PIECES = [
    *"<>&@:/.;#[] \n\r\0wRTaB1é😀",
    "&gt;",
    "&#",
    "&#x",
    "&#10;",
    "&hellip;",
    "http://",
    "www.",
    "<b",
    "<br>",
    "@a",
]
PIECES += [":de:", ":x:", "#aB", "#isitme", "RT @a"]
awkward = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)


def cleaned(*texts):
    return clean(Spans.of(texts)).strings()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("one<br /><br />two <a href='x'>th</a>ree<td>four", "one. two three four"),
        ("a &amp; b &#233;t&eacute; &#x1F600; isn&#39;t &#xD800;.", "a & b été 😀 isn't ."),
        ("see https://example.com/a?b=1 or www.example.com/x now", "see or now"),
        ("RT @some_one1: hi @a@example.org and @b.bsky.social <@U123> there", "hi and there"),
        ("@shop.Thanks", ".Thanks"),
        ("> theirs\nmine\n  &gt; theirs", "mine"),
        ("> all of it", "> all of it"),
        ("No fees\r\n\r\nGreat, really!\nyes\n", "No fees. Great, really! yes"),
        (
            "An editor broke this line of an e-mail, and the writer did not\nlike it",
            "An editor broke this line of an e-mail, and the writer did not like it",
        ),
        ("#NeverFlyingAgain#USAToday #NFL", "Never Flying Again USA Today NFL"),
        ("#worstphoneever #SLOWDELIVERY #weather", "worst phone ever SLOW DELIVERY weather"),
        ("#gouvernement #écologie #qzxwvkj", "gouvernement écologie qzxwvkj"),
        ("ok :smile::thumbsdown::skin-tone-3:", "ok 😄👎"),
    ],
)
def test_only_the_writers_words_stay(text, words):
    assert cleaned(text)[0].split() == words.split()


@pytest.mark.parametrize(
    "text",
    [
        "A plain text, with a stop.",
        "me@example.com",
        "awww.so cute",
        "1 < 2 and 3 > 2 <3",
        ">:( why",
        "&bogus; &#; &",
        "C# is #1 at 1:100:5 :no_such_code:",
    ],
)
def test_what_only_looks_like_markup_stays(text):
    assert cleaned(text) == [text]


@pytest.mark.parametrize("text", [None, "", "[removed]", "https://example.com/x", "@name", "<p></p>", "\n\n"])
def test_a_text_without_words_becomes_empty(text):
    assert cleaned(text) == [""]


@seeded
@given(st.lists(awkward | st.text(), max_size=4))
def test_a_clean_text_is_utf8_fits_its_buffer_and_ignores_its_neighbours(texts):
    together = cleaned(*texts)
    assert together == [cleaned(text)[0] for text in texts]
    assert all(len(new.encode()) <= GROWTH * len(old.encode()) for old, new in zip(texts, together, strict=True))
