"""One level of the hierarchy: a forest kept as Euler tours, with the spare edges of that level."""

from collections.abc import Iterator, Mapping, Sequence
from random import Random

from crowdtally.graph.algorithms.connectivity import treap
from crowdtally.graph.algorithms.connectivity.treap import Entry

_OWN_TREE_EDGE = 1
_HAS_SPARE_EDGES = 2


class EulerTourForest:
    """A forest with link and cut in O(log n) expected time.

    A tree's tour holds one entry for each node and one for each direction of each edge. A tree edge is this
    level's *own* when no higher level has it. A *spare* edge joins two nodes of one tree without being part of it.
    A node needs no introduction: it starts as a tree of one.
    """

    def __init__(self) -> None:
        self._priority = Random(0).random
        self._nodes: dict[int, Entry] = {}
        self.nodes = self._nodes.keys()
        self._arcs: dict[tuple[int, int], Entry] = {}
        self._spares: dict[int, set[int]] = {}

    def plant(self, root: int, children: Mapping[int, Sequence[int]]) -> None:
        """Add a whole tree of new nodes in linear time. All its edges are this level's own."""
        tour = [self._entry(root)]
        path = [(root, iter(children[root]))]
        while path:
            node, remaining = path[-1]
            child = next(remaining, None)
            if child is not None:
                tour += (self._new_arc(node, child, own=True), self._entry(child))
                path.append((child, iter(children[child])))
                continue
            path.pop()
            if path:
                tour.append(self._new_arc(node, path[-1][0], own=True))
        treap.build(tour)

    def forget(self, node: int, neighbours: Sequence[int]) -> None:
        """Drop a node's records. Every node of its tree must be forgotten with it."""
        self._nodes.pop(node, None)
        self._spares.pop(node, None)
        for neighbour in neighbours:
            self._arcs.pop((node, neighbour), None)

    def tree(self, node: int) -> Entry:
        """Return the handle of the node's tree, good until the next link or cut. Its `total` counts the nodes."""
        return self._entry(node).root()

    def has_tree_edge(self, a: int, b: int) -> bool:
        return (a, b) in self._arcs

    def link(self, a: int, b: int, *, own: bool) -> None:
        """Join two different trees by an edge."""
        before_a, after_a = treap.extract(entry_a := self._entry(a))
        before_b, after_b = treap.extract(entry_b := self._entry(b))
        tour_from_b = treap.join(treap.join(entry_b, after_b), before_b)
        detour = treap.join(treap.join(self._new_arc(a, b, own=own), tour_from_b), self._new_arc(b, a, own=own))
        treap.join(treap.join(before_a, treap.join(entry_a, detour)), after_a)

    def cut(self, a: int, b: int) -> None:
        """Remove a tree edge. What lies between its two arcs is one side's tour, and the rest is the other's."""
        there, back = self._arcs.pop((a, b)), self._arcs.pop((b, a))
        before, after = treap.extract(there)
        if back.root() is after:
            _, after = treap.extract(back)
        else:
            before, _ = treap.extract(back)
        treap.join(before, after)

    def disown_tree_edges(self, tree: Entry) -> Iterator[tuple[int, int]]:
        """Yield each edge of the tree that is this level's own, which then no longer is."""
        for arc in treap.marked(tree, _OWN_TREE_EDGE):
            arc.set_marks(0)
            yield arc.source, arc.target

    def has_spare(self, a: int, b: int) -> bool:
        return b in self._spares.get(a, ())

    def add_spare(self, a: int, b: int) -> None:
        for node, other in ((a, b), (b, a)):
            if node not in self._spares:
                self._spares[node] = set()
                self._entry(node).set_marks(_HAS_SPARE_EDGES)
            self._spares[node].add(other)

    def remove_spare(self, a: int, b: int) -> None:
        for node, other in ((a, b), (b, a)):
            self._spares[node].remove(other)
            if not self._spares[node]:
                del self._spares[node]
                self._nodes[node].set_marks(0)

    def peek_spares(self, tree: Entry) -> Iterator[tuple[int, int]]:
        """Yield the spare edges that start in the tree, some in both directions. Nothing may change meanwhile."""
        for entry in treap.marked(tree, _HAS_SPARE_EDGES):
            for other in self._spares[entry.source]:
                yield entry.source, other

    def take_spares(self, tree: Entry) -> Iterator[tuple[int, int]]:
        """Remove and yield the spare edges that start in the tree, one at a time."""
        for entry in treap.marked(tree, _HAS_SPARE_EDGES):
            node = entry.source
            while others := self._spares.get(node):
                # pop() resumes its scan of the set, where next(iter()) would start again each time.
                others.add(other := others.pop())
                self.remove_spare(node, other)
                yield node, other

    def _entry(self, node: int) -> Entry:
        entry = self._nodes.get(node)
        if entry is None:
            entry = self._nodes[node] = Entry(node, node, self._priority())
        return entry

    def _new_arc(self, source: int, target: int, *, own: bool) -> Entry:
        arc = self._arcs[source, target] = Entry(source, target, self._priority())
        if own and source < target:
            arc.marks = arc.marks_below = _OWN_TREE_EDGE
        return arc
