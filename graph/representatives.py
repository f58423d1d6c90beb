"""An individual's exemplars, for each viewpoint, from what the graph knows of how well its members match."""

from crowdtally.graph.partition import Partition


def exemplars_of(partition: Partition, members: list[int]) -> list[int]:
    count = partition.settings.exemplars
    if len(members) <= count:
        return members
    by_viewpoint: dict[str | None, list[int]] = {}
    for member in members:
        by_viewpoint.setdefault(partition.annotations[member].viewpoint, []).append(member)
    return sorted(member for group in by_viewpoint.values() for member in _cover(partition, group, count))


def _cover(partition: Partition, group: list[int], count: int) -> list[int]:
    import numpy as np

    from crowdtally.graph.exemplars import choose_exemplars

    group = group[:200]
    places = {member: place for place, member in enumerate(group)}
    likeness = np.zeros((len(group), len(group)))
    for member, place in places.items():
        for other, pair in partition.pairs_of[member].items():
            if other in places and pair.standing.evidence >= 0:
                likeness[place, places[other]] = pair.probability or 0.5
    return [group[place] for place in choose_exemplars(likeness, count)]
