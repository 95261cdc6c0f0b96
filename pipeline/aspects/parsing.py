"""Parses texts into sentences with spaCy, keeping exact offsets. Time and memory are linear in a text's length."""

import functools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline.errors import MoodvaneError
from pipeline.system.gc_pause import gc_paused

MAX_PIECE = 1500  # characters that the parser sees at once, and so the longest sentence
_BATCH = 30_000  # characters
_MAX_STRINGS = 300_000
# Universal parts of speech, by the first letters of Penn tags. spaCy's own rules for this take a third of its time.
_PENN = """NN NOUN, NNP PROPN, JJ ADJ, AF ADJ, RB ADV, VB VERB, MD AUX, PR PRON, WP PRON, EX PRON, DT DET, PD DET, WD DET,
    IN ADP, RP ADP, WR SCONJ, CC CCONJ, CD NUM, TO PART, PO PART, UH INTJ, SY SYM, $ SYM, FW X, XX X, AD X, LS X"""
_UNIVERSAL = dict(map(str.split, _PENN.split(",")))
_PRONOUNS = {"none", *(a + b for a in ("no", "some", "any", "every") for b in ("body", "one", "thing"))}
_AUXILIARIES = frozenset(("be", "is", "are", "was", "were", "been", "being", "am", "'s", "'re", "'m"))
_UNREAD = re.compile(r"<br\s{0,3}/?>|</?p>|https?://\S+", re.IGNORECASE)
_QUOTES = str.maketrans("’‘`´“”\0\r\t\xa0", "''''\"\"    ")
_LINE = re.compile(r"\S(?:[^\n]|\n(?=[a-z]))*")  # a line break before a lower-case letter does not end a sentence
_BREAKS = (re.compile(r".*[.!?]\s", re.DOTALL), re.compile(r".*[,;]\s", re.DOTALL), re.compile(r".*\s", re.DOTALL))


@dataclass(slots=True)
class Sentence:
    """A list for each property of its tokens. `heads` are indices here; a root is its own head."""

    text: str
    words: list[str]
    lower: list[str]
    tags: list[str]
    pos: list[str]
    deps: list[str]
    heads: list[int]
    children: list[list[int]]
    starts: list[int]  # in the whole text
    ends: list[int]
    vectors: NDArray[np.float32]

    def slice(self, first: int, end: int) -> str:
        """The text of some tokens."""
        return self.text[self.starts[first] - self.starts[0] : self.ends[end - 1] - self.starts[0]]


@functools.cache
def load_parser() -> Any:
    try:
        import spacy
        from thinc.api import NumpyOps
    except ImportError:
        raise MoodvaneError("aspects need spaCy: run `pip install 'moodvane[aspects]'`") from None
    try:
        parser = spacy.load("en_core_web_sm", exclude=["ner", "lemmatizer", "senter", "attribute_ruler"])
    except OSError:
        raise MoodvaneError(
            "aspects need spaCy's English model: run `python -m spacy download en_core_web_sm`"
        ) from None
    encoder: Any = parser.get_pipe("tok2vec")
    for layer in encoder.model.walk():
        layer.ops = NumpyOps(use_blis=False)  # NumPy's own BLAS is faster
    return parser


def _pieces(text: str) -> Iterator[tuple[int, str]]:
    """Split a text into lines of bounded length, each with its offset. Markup is blanked in place, so offsets hold."""
    text = _UNREAD.sub(lambda found: ("\n" if found[0][0] == "<" else " ").ljust(len(found[0])), text).translate(
        _QUOTES
    )
    for line in _LINE.finditer(text):
        start, end = line.span()
        while end - start > MAX_PIECE:
            cuts = (pattern.match(text, start + MAX_PIECE // 2, start + MAX_PIECE) for pattern in _BREAKS)
            stop = next((cut.end() for cut in cuts if cut), start + MAX_PIECE)
            yield start, text[start:stop]
            start = stop
        yield start, text[start:end]


def parse(texts: Iterable[str], split: bool = True) -> Iterator[tuple[int, Sentence]]:
    """Each sentence, with the number of its text. Without `split`, a text is one sentence, as in a labelled corpus."""
    batch: list[tuple[int, int, str]] = []
    size = 0
    for number, text in enumerate(texts):
        for start, piece in _pieces(text) if split else [(0, text[: 4 * MAX_PIECE].translate(_QUOTES))]:
            batch.append((number, start, piece))
            size += len(piece) + 20
            if size > _BATCH:
                yield from _parse_batch(batch, split)
                batch, size = [], 0
    yield from _parse_batch(batch, split)


@gc_paused()
def _parse_batch(batch: list[tuple[int, int, str]], split: bool) -> list[tuple[int, Sentence]]:
    if len(load_parser().vocab.strings) > _MAX_STRINGS:  # spaCy keeps every word that it has seen
        load_parser.cache_clear()
    docs, found = load_parser().pipe([piece for *_, piece in batch], batch_size=len(batch) + 1), []
    for (number, offset, piece), doc in zip(batch, docs, strict=True):
        for span in doc.sents if split else [doc]:
            if tokens := [token for token in span if not token.is_space]:
                found.append((number, _sentence(tokens, piece, offset, doc.tensor)))
    return found


def _part_of_speech(word: str, tag: str, dep: str) -> str:
    pos = _UNIVERSAL.get(tag[:3]) or _UNIVERSAL.get(tag[:2], "PUNCT")
    if pos == "NOUN" and word in _PRONOUNS:
        return "PRON"
    return "AUX" if pos == "VERB" and (word in _AUXILIARIES or dep.startswith("aux")) else pos


def _sentence(tokens: list[Any], piece: str, offset: int, tensor: NDArray[np.float32]) -> Sentence:
    places = {token.i: place for place, token in enumerate(tokens)}
    words, starts = [token.text for token in tokens], [offset + token.idx for token in tokens]
    ends = [start + len(word) for start, word in zip(starts, words, strict=True)]
    heads = [places.get(token.head.i, place) for place, token in enumerate(tokens)]
    children: list[list[int]] = [[] for _ in tokens]
    for place, head in enumerate(heads):
        if head != place:
            children[head].append(place)
    tags, deps = [token.tag_ for token in tokens], [token.dep_ for token in tokens]
    text, lower = piece[starts[0] - offset : ends[-1] - offset], [word.lower() for word in words]
    pos = list(map(_part_of_speech, lower, tags, deps))
    return Sentence(text, words, lower, tags, pos, deps, heads, children, starts, ends, tensor[list(places)])
