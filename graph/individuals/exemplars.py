"""An individual's exemplars, for each viewpoint, from what the graph knows of how well its members match."""

from crowdtally.graph.algorithms.set_cover import choose_exemplars
from crowdtally.graph.schema.spellings import Viewpoint, viewpoint_of
from crowdtally.graph.structure.decision_graph import DecisionGraph

_WITHOUT_MATCHER = 0.5
"""The probability of a match that is presumed for a pair which no matcher has scored."""


def exemplars_of(graph: DecisionGraph, members: list[int]) -> list[int]:
    count = graph.settings.exemplars
    if len(members) <= count:
        return members
    by_viewpoint: dict[Viewpoint | None, list[int]] = {}
    for member in members:
        by_viewpoint.setdefault(viewpoint_of(graph.annotations[member].viewpoint), []).append(member)
    return sorted([member for group in by_viewpoint.values() for member in _cover(graph, group, count)])


def _cover(graph: DecisionGraph, group: list[int], count: int) -> list[int]:
    places = {member: place for place, member in enumerate(group)}
    links = [
        (_WITHOUT_MATCHER if pair.probability is None else pair.probability, place, places[other])
        for member, place in places.items()
        for other, pair in graph.pairs_of[member].items()
        if other > member and other in places and pair.standing.evidence >= 0
    ]
    return [group[place] for place in choose_exemplars(len(group), links, count)]
