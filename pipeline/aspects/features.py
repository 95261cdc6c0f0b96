"""The features of the two phases, for each lexicon word in its sentence. They follow Wilson, Wiebe and Hoffmann (2009)."""

from pipeline.aspects.clues import SUBJECTS, Clue
from pipeline.aspects.passages import Passage
from pipeline.aspects.shifters import NUMBER_WITH_UNIT, emoticons, shift


def _few(count: int) -> int:
    return min(count, 3)


def _step(value: float) -> int:
    """Bin a value into -2 (very negative) to 2 (very positive)."""
    return round(max(-2.0, min(2.0, value)))


def review_features(passage: Passage) -> list[str]:
    review = passage.review
    stars = [] if review.stars is None else [f"stars={round(review.stars)}"]
    return stars + ([f"category={review.category.lower()}"] if review.category else [])


def sentence_features(passage: Passage, terms: list[range]) -> list[str]:
    sentence, strong = passage.sentence, sum(clue.prior.strong for clue in passage.clues)
    shifters = sum(weight != 1 for weight in map(shift, sentence.lower, sentence.pos))
    counts = {"strong": strong, "weak": len(passage.clues) - strong, "aspects": len(terms), "shifters": shifters}
    counts |= {pos: sentence.pos.count(pos) for pos in ("ADJ", "ADV")}
    for name, neighbour in (("before", passage.before), ("after", passage.after)):
        if neighbour:
            counts |= {f"strong {name}": neighbour.strong, f"weak {name}": neighbour.weak}
    found = [f"{name}={_few(count)}" for name, count in counts.items()]
    found += [name for name, tag in (("cardinal", "CD"), ("pronoun", "PRP"), ("modal", "MD")) if tag in sentence.tags]
    found += [f"emoticon={polarity}" for polarity in emoticons(sentence.text)]
    return found + ["number with unit"] * bool(NUMBER_WITH_UNIT.search(sentence.text)) + review_features(passage)


def _case(word: str) -> str:
    return "upper" if word.isupper() else "title" if word.istitle() else "lower"


def _structure(passage: Passage, at: int) -> set[str]:
    sentence, found = passage.sentence, set()
    for _ in range(5):
        below = [sentence.deps[child] for child in sentence.children[at]]
        found |= {"in subject"} if sentence.deps[at] in SUBJECTS else set()
        found |= {"in copular"} if "acomp" in below or "attr" in below else set()
        found |= {"in passive"} if "auxpass" in below else set()
        if sentence.heads[at] == at or any(dep in SUBJECTS for dep in below):
            break
        at = sentence.heads[at]
    return found


def neutrality_features(passage: Passage, clue: Clue, others: dict[int, Clue]) -> list[str]:
    """Phase 1's word, modification and structure groups. `others` has the sentence's clues by their place."""
    sentence, at, (polarity, strong) = passage.sentence, clue.at, clue.prior
    before, after = (sentence.lower[i] if 0 <= i < len(sentence.lower) else "" for i in (at - 1, at + 1))
    found = [f"word={sentence.lower[at]}", f"case={_case(sentence.words[at])}", f"tag={sentence.tags[at]},{strong}"]
    found += [f"before={before}", f"after={after}", f"prior={polarity},{strong}", f"dep={sentence.deps[at]},{strong}"]
    if at:
        found += [f"preceded by {sentence.pos[at - 1]}"] * (sentence.pos[at - 1] in ("ADJ", "ADV"))
        found += ["preceded by intensifier"] * (shift(before, sentence.pos[at - 1]) > 1)
    found += ["is intensifier"] * (shift(sentence.lower[at], sentence.pos[at]) > 1)
    if sentence.heads[at] != at and sentence.heads[at] in others:
        found.append(f"modifies={others[sentence.heads[at]].prior.strong}")
    found += [f"modified by={others[child].prior.strong}" for child in sentence.children[at] if child in others]
    return found + sorted(_structure(passage, at))


def polarity_features(passage: Passage, clue: Clue, others: dict[int, Clue], terms: list[range]) -> list[str]:
    """Phase 2's word, polarity and sentence groups. A linear model needs negation crossed with what it negates."""
    sentence, at, (polarity, strong) = passage.sentence, clue.at, clue.prior
    word, negated, head = sentence.lower[at], clue.negation != "none", sentence.heads[at]
    found = [f"word={word},{negated}", f"prior={polarity},{strong},{clue.negation}", f"negation={clue.negation}"]
    found += [f"shifted={_step(1.5 * clue.value)},{clue.voided}", f"voided={clue.voided},{polarity},{negated}"]
    if head != at and head in others:
        found.append(f"{'conjunct' if sentence.deps[at] == 'conj' else 'modifies'}={_step(2 * others[head].value)}")
    for child in sentence.children[at]:
        if child in others:
            found.append(
                f"{'conjunct' if sentence.deps[child] == 'conj' else 'modified by'}={_step(2 * others[child].value)}"
            )
    if terms:
        main = sentence.lower[terms[0][-1]]
        found += [f"aspect={main}", f"aspect and word={main},{word},{negated}"]
    return found + [f"emoticon={each}" for each in emoticons(sentence.text)] + review_features(passage)
