"""Shares partitions out among workers: evenly for each topic, and moving as few as it can."""

from collections import Counter
from collections.abc import Mapping, Sequence

Place = tuple[str, int]


def assign(
    partitions: Mapping[str, int], subscriptions: Mapping[str, Sequence[str]], owned: Mapping[str, Sequence[Place]]
) -> dict[str, list[Place]]:
    """Each member's partitions. Where two claim one, the earlier in `owned` has it."""
    owners = {place: member for member, places in reversed(list(owned.items())) for place in places}
    result: dict[str, list[Place]] = {member: [] for member in subscriptions}
    for topic, count in sorted(partitions.items()):
        places = [(topic, partition) for partition in range(count)]
        held = Counter(owners.get(place) for place in places)
        members = [member for member in subscriptions if topic in subscriptions[member]]
        # The partitions that do not divide evenly stay where they are, or else go to whoever has least to do.
        share, extra = divmod(count, len(members))
        members.sort(key=lambda member: (held[member] <= share, len(result[member]), member))
        room = {member: share + (rank < extra) for rank, member in enumerate(members)}
        homeless = []
        for place in places:
            owner = owners.get(place, "")
            if room.get(owner):
                room[owner] -= 1
                result[owner].append(place)
            else:
                homeless.append(place)
        for member in members:
            result[member] += [homeless.pop() for _ in range(room[member])]
    return result
