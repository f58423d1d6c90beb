"""Levels of Euler-tour forests (Holm, de Lichtenberg and Thorup, 2001).

Every edge has a level, 0 at first. The forest of level i spans the edges of level i or more, and none of its
trees has more than n / 2^i nodes. A cut tree edge is replaced from the smaller side's spare edges, and each edge
that is examined in vain rises a level, which it can do only log n times. So an update costs O(log² n), amortised.
"""

from collections.abc import Collection, Iterable, Sequence
from itertools import islice

from crowdtally.graph.algorithms.connectivity import treap
from crowdtally.graph.algorithms.connectivity.euler_tours import EulerTourForest
from crowdtally.graph.algorithms.connectivity.treap import Entry

# Spare edges tried before any edge is raised. One of the first few usually reconnects, and saves the raising.
_SAMPLED_SPARES = 16


class ForestLevels:
    """Spanning forests of whole components. Which components it holds is the caller's choice."""

    def __init__(self) -> None:
        self._levels = [EulerTourForest()]
        self.nodes = self._levels[0].nodes
        """A live view of the nodes that are held."""

    def adopt(self, root: int, neighbours: Sequence[Collection[int]]) -> list[int]:
        """Start to hold the component of `root`, in linear time, and return its nodes."""
        # A breadth-first tree is shallow, so most cuts have one small side.
        children: dict[int, list[int]] = {root: []}
        order = [root]
        for node in order:
            for other in neighbours[node]:
                if other not in children:
                    children[other] = []
                    children[node].append(other)
                    order.append(other)
        ground = self._levels[0]
        ground.plant(root, children)
        for node in order:
            for other in neighbours[node]:
                if node < other and not ground.has_tree_edge(node, other):
                    ground.add_spare(node, other)
        return order

    def release(self, component: Iterable[int], neighbours: Sequence[Collection[int]]) -> None:
        """Stop holding a component."""
        for node in component:
            around = tuple(neighbours[node])
            for level in self._levels:
                level.forget(node, around)

    def link(self, a: int, b: int) -> None:
        """Add an edge between two components."""
        self._levels[0].link(a, b, own=True)

    def add_spare(self, a: int, b: int) -> None:
        """Add an edge within a component."""
        self._levels[0].add_spare(a, b)

    def remove(self, a: int, b: int) -> list[int] | None:
        """Remove an edge. If that splits its component, return the nodes of a side that is no larger than the other."""
        holding = [level for level in self._levels if level.has_tree_edge(a, b)]
        if not holding:
            next(level for level in self._levels if level.has_spare(a, b)).remove_spare(a, b)
            return None
        for level in holding:
            level.cut(a, b)
        for height in reversed(range(len(holding))):
            tree_a, tree_b = holding[height].tree(a), holding[height].tree(b)
            smaller = tree_a if tree_a.total <= tree_b.total else tree_b
            replacement = self._take_replacement(height, smaller)
            if replacement is not None:
                for level in holding[: height + 1]:
                    level.link(*replacement, own=level is holding[height])
                return None
        return treap.nodes(smaller)

    def _take_replacement(self, height: int, smaller: Entry) -> tuple[int, int] | None:
        """Find a spare edge of this level that leaves the smaller tree, and take it out of the spares."""
        level = self._levels[height]
        sample = list(islice(level.peek_spares(smaller), _SAMPLED_SPARES))
        for inside, other in sample:
            if level.tree(other) is not smaller:
                level.remove_spare(inside, other)
                return inside, other
        if len(sample) < _SAMPLED_SPARES:
            return None

        if height + 1 == len(self._levels):
            self._levels.append(EulerTourForest())
        above = self._levels[height + 1]
        for edge in level.disown_tree_edges(smaller):
            above.link(*edge, own=True)
        for inside, other in level.take_spares(smaller):
            if level.tree(other) is not smaller:
                return inside, other
            above.add_spare(inside, other)
        return None
