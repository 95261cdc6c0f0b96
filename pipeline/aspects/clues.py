"""Finds a sentence's clues (words of the lexicon), applies negation, shifters and "but" to them, and splits it into clauses."""

import itertools
from typing import Literal, NamedTuple

from pipeline.aspects.lexicon import SIGNS, Prior, prior
from pipeline.aspects.parsing import Sentence
from pipeline.aspects.shifters import CONTRASTS, shift

Negation = Literal["none", "full", "weak", "subject"]
SUBJECTS = ("nsubj", "nsubjpass", "expl")
_REACH = 4  # a negator this many tokens before a clue negates it, whatever the parse says
_STOPS = CONTRASTS | set(",;:.!?()")
_JOINTS = frozenset((",", ";", "and", "-", "--", "(", ")", "...", ".", "!", "so", "because"))
_VOIDED = 0.3  # the weight of an opinion that is followed by "but"


class Clue(NamedTuple):
    at: int
    prior: Prior
    negation: Negation
    scale: float  # the combined weight of its intensifiers, or the strength of its negator
    voided: bool

    @property
    def value(self) -> float:
        """Its polarity by the lexicon and the rules alone."""
        turn = {"none": 1.0, "full": -1.0, "subject": -1.0, "weak": -0.5}[self.negation]
        weight = (1.0 if self.prior.strong else 0.3) * (_VOIDED if self.voided else 1)
        return SIGNS[self.prior.polarity] * turn * self.scale * weight


def _shifts(sentence: Sentence) -> list[float]:
    shifts = list(map(shift, sentence.lower, sentence.pos))
    for at, (before, word) in enumerate(itertools.pairwise(sentence.lower), 1):
        if word in ("only", "just") and shifts[at - 1] < 0 and _is_not_only(sentence, at - 1):
            shifts[at - 1] = 1.0
        elif before == "a" and shifts[at] < 0 and word in ("little", "few"):
            shifts[at] = 0.6
    return shifts


def _is_not_only(sentence: Sentence, at: int) -> bool:
    return sentence.lower[at] in ("not", "n't") and sentence.lower[at + 1 : at + 2] in (["only"], ["just"])


def contrasts(sentence: Sentence) -> list[int]:
    """The positions of "but" and similar words. The "but" of "not only ... but" is not a contrast."""
    found, adding = [], False
    for at, word in enumerate(sentence.lower):
        if _is_not_only(sentence, at):
            adding = True
        elif word in CONTRASTS and (word != "while" or sentence.deps[at] == "mark"):
            found += [] if adding else [at]
            adding = False
    return found


def _negation(sentence: Sentence, shifts: list[float], at: int) -> tuple[Negation, float]:
    scale, negator = 1.0, None
    for before in range(at - 1, max(-1, at - 1 - _REACH), -1):
        if sentence.lower[before] in _STOPS or (sentence.lower[before] == "and" and before < at - 1):
            break
        if shifts[before] < 0:
            negator = before
            break
        scale *= shifts[before] if before >= at - 2 else 1
    node = at
    for _ in range(4):  # up to the verb that governs it: "I do not think that it is good"
        for child in sentence.children[node]:
            if child < at and shifts[child] < 0 and sentence.deps[child] in SUBJECTS:
                return "subject", scale
            if (
                sentence.deps[child] in SUBJECTS
                and any(shifts[below] < 0 for below in sentence.children[child])
                and child < at
            ):
                return "subject", scale
            if negator is None and child < at and shifts[child] < 0 and sentence.deps[child] == "neg":
                negator = child
        if sentence.deps[node] not in ("acomp", "attr", "amod", "advmod", "dobj", "xcomp", "ccomp", "oprd"):
            break
        if sentence.deps[node] == "ccomp" and sentence.heads[node] > node:  # clauses that a comma joins
            break
        node = sentence.heads[node]
    if negator is None:
        return "none", scale
    return ("weak", 1.0) if scale > 1 or shifts[negator] > -1 else ("full", -shifts[negator])


def find_clues(sentence: Sentence) -> list[Clue]:
    shifts = _shifts(sentence)
    last_but = max((at for at in contrasts(sentence) if sentence.lower[at] in ("but", "however", "yet")), default=-1)
    return [
        Clue(at, found, *_negation(sentence, shifts, at), at < last_but)
        for at, found in enumerate(map(prior, sentence.lower, sentence.pos))
        if found and (shifts[at] == 1 or (found.strong and sentence.pos[at] != "ADV"))
    ]


def clauses(sentence: Sentence, clues: list[Clue]) -> list[range]:
    """Split at each contrast, and at a comma or "and" if both sides have a subject, or a noun and an opinion."""
    turns, opinions = set(contrasts(sentence)), {clue.at for clue in clues if clue.prior.strong}
    cuts = [at for at, word in enumerate(sentence.lower) if at and (at in turns or word in _JOINTS)]
    parts = [range(start, end) for start, end in itertools.pairwise([0, *cuts, len(sentence.words)])]

    def traits(part: range) -> set[str]:
        found = {"subject" for at in part if sentence.deps[at] in SUBJECTS and sentence.heads[at] in part}
        found |= {"noun" for at in part if sentence.pos[at] in ("NOUN", "PROPN") and at not in opinions}
        return found | {"opinion" for at in part if at in opinions or sentence.deps[at] == "acomp"}

    def whole(found: set[str]) -> bool:
        return "subject" in found or {"noun", "opinion"} <= found

    joined, held = [parts[0]], traits(parts[0])
    for part in parts[1:]:
        own = traits(part)
        if (part.start in turns and whole(held) and own) or (whole(held) and whole(own)):
            joined.append(part)
            held = own
        else:
            joined[-1], held = range(joined[-1].start, part.stop), held | own
    return joined
