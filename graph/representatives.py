"""An individual's exemplars, for each viewpoint, from what the graph knows of how well its members match."""

from crowdtally.graph.exemplars import choose_exemplars
from crowdtally.graph.partition import Partition

_WITHOUT_MATCHER = 0.5


def exemplars_of(partition: Partition, members: list[int]) -> list[int]:
    count = partition.settings.exemplars
    if len(members) <= count:
        return members
    by_viewpoint: dict[str | None, list[int]] = {}
    for member in members:
        by_viewpoint.setdefault(partition.annotations[member].viewpoint, []).append(member)
    return sorted([member for group in by_viewpoint.values() for member in _cover(partition, group, count)])


def _cover(partition: Partition, group: list[int], count: int) -> list[int]:
    places = {member: place for place, member in enumerate(group)}
    links = [
        (_WITHOUT_MATCHER if pair.probability is None else pair.probability, place, places[other])
        for member, place in places.items()
        for other, pair in partition.pairs_of[member].items()
        if other > member and other in places and pair.standing.evidence >= 0
    ]
    return [group[place] for place in choose_exemplars(len(group), links, count)]
