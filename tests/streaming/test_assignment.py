from hypothesis import given
from hypothesis import strategies as st

from pipeline.streaming.assignment import assign
from tests.support import seeded


@seeded
@given(st.integers(1, 12), st.integers(1, 12), st.lists(st.sets(st.sampled_from("abcde"), min_size=1), min_size=1))
def test_it_is_whole_even_and_moves_no_more_than_it_must(inputs, tables, groups):
    counts, owned = {"in": inputs, "scored": tables}, {}
    for members in groups:
        before = {member: owned.get(member, []) for member in sorted(members)}
        owned = assign(counts, {member: list(counts) for member in before}, before)
        assert sorted(p for own in owned.values() for p in own) == [(t, p) for t in counts for p in range(counts[t])]
        for topic in counts:
            old, new = ({m: {p for t, p in own[m] if t == topic} for m in members} for own in (before, owned))
            assert max(map(len, new.values())) - min(map(len, new.values())) <= 1
            assert all(old[m] <= new[m] or new[m] <= old[m] for m in members)


def test_the_newer_of_two_claims_wins():
    owned = {"new": [("t", 0)], "woken": [("t", 0), ("t", 1)]}
    assert assign({"t": 2}, {"woken": ["t"], "new": ["t"]}, owned) == {"new": [("t", 0)], "woken": [("t", 1)]}
