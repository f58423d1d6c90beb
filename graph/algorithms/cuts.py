"""Minimum cuts between two annotations, at a cost that follows the cut and not the individual.

networkx would first copy the whole graph. Here augmenting paths are sought from both ends at once, and the search
stops as soon as the flow reaches what the caller cares about, or one end is enclosed.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

Capacities = Callable[[int], Iterable[tuple[int, int]]]
"""Gives a node's neighbours, each with the capacity of the undirected edge to it."""


class Cut(NamedTuple):
    capacity: int
    side: set[int]


class _Search:
    """A breadth-first search of the residual graph: away from the source, or toward the sink."""

    def __init__(self, start: int, direction: int) -> None:
        self.came_from = {start: start}
        self.queue = [start]
        self.position = 0
        self.direction = direction

    def enclosed(self) -> bool:
        return self.position == len(self.queue)

    def steps_to(self, node: int) -> list[tuple[int, int]]:
        """Return the edges between the start and a node, each in the direction of the flow."""
        steps = []
        while (previous := self.came_from[node]) != node:
            steps.append((previous, node) if self.direction > 0 else (node, previous))
            node = previous
        return steps


class _Network:
    def __init__(self, capacities: Capacities) -> None:
        self._capacities = capacities
        self._edges: dict[int, dict[int, int]] = {}
        self._flows: defaultdict[int, dict[int, int]] = defaultdict(dict)

    def advance(self, search: _Search, opposite: _Search) -> int | None:
        """Expand one node, and return where the two searches meet, if they do."""
        node = search.queue[search.position]
        search.position += 1
        if node not in self._edges:
            self._edges[node] = dict(self._capacities(node))
        flows = self._flows.get(node)
        for other, capacity in self._edges[node].items():
            if other not in search.came_from and capacity > (search.direction * flows.get(other, 0) if flows else 0):
                search.came_from[other] = node
                if other in opposite.came_from:
                    return other
                search.queue.append(other)
        return None

    def augment(self, steps: list[tuple[int, int]]) -> int:
        amount = min(
            (self._edges[a][b] if a in self._edges else self._edges[b][a]) - self._flows[a].get(b, 0) for a, b in steps
        )
        for a, b in steps:
            self._flows[a][b] = self._flows[a].get(b, 0) + amount
            self._flows[b][a] = -self._flows[a][b]
        return amount


def minimum_cut(capacities: Capacities, source: int, sink: int, *, below: int) -> Cut | None:
    """Return a minimum cut between two nodes, or None if its capacity is not below a bound.

    Of all minimum cuts, one is nearest the source and one nearest the sink, whichever paths the flow took. The one
    that encloses fewer nodes is returned (the source's, if equal), so the result does not depend on any order.

    >>> edges = {0: {1: 5}, 1: {0: 5, 2: 3}, 2: {1: 3}}
    >>> minimum_cut(lambda node: edges[node].items(), 0, 2, below=4)
    Cut(capacity=3, side={2})
    """
    network = _Network(capacities)
    flow = 0
    while flow < below:
        forward, backward = _Search(source, 1), _Search(sink, -1)
        meeting = None
        while meeting is None:
            smaller, larger = (forward, backward) if len(forward.queue) <= len(backward.queue) else (backward, forward)
            if smaller.enclosed():
                return Cut(flow, set(smaller.queue))
            meeting = network.advance(smaller, larger)
        flow += network.augment(forward.steps_to(meeting) + backward.steps_to(meeting))
    return None
