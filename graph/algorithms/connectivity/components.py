"""Components, with their labels and members, of a graph whose edges come and go."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from crowdtally.graph.algorithms.connectivity.levels import ForestLevels

# Most nodes have few neighbours and most components few members. A tuple of three takes 64 bytes, and a set 216.
_Nodes = tuple[int, ...] | set[int]
_LONGEST_TUPLE = 12
_ABSENT = -1

# Forests beat searching from about 128 nodes on a ring, and 4,000 on a tangle (benchmarks/connectivity.py).
SEARCH_LIMIT = 512


class Merge(NamedTuple):
    """The component labelled `absorbed`, whose nodes are `moved` (sorted), joined the one labelled `kept`."""

    kept: int
    absorbed: int
    moved: list[int]


class Split(NamedTuple):
    """The nodes `moved` (sorted) left the component labelled `kept`, and are now labelled `created`."""

    kept: int
    created: int
    moved: list[int]


class Connectivity:
    """Fully dynamic connectivity on nodes that are small whole numbers.

    The larger side keeps its label in a merge and in a split; of equal sides, the one with the least node does.
    So every answer follows from the calls made, whatever spanning trees happen to be in use.

    A cut is first judged by searching from both its ends. Once such a search has to visit more than
    `search_limit` nodes, the component gets levels of Euler-tour forests, in time linear in its size. From then
    on a cut that splits nothing costs O(log² n), amortised. A merge or a split also relabels its smaller side.

    >>> graph = Connectivity.load(range(3), [(0, 1), (1, 2), (0, 2)])
    >>> graph.remove_edge(0, 1) is None
    True
    >>> graph.remove_edge(1, 2)
    Split(kept=0, created=1, moved=[1])
    """

    def __init__(self, *, search_limit: int = SEARCH_LIMIT) -> None:
        self.labels: list[int] = []
        """Each node's label, or -1 where there is no such node. For reading only."""
        self.next_label = 0
        self._search_limit = search_limit
        self._neighbours: list[_Nodes] = []
        self._members: dict[int, _Nodes] = {}
        self._forests = ForestLevels()
        self._held = self._forests.nodes
        self._node_count = 0

    @classmethod
    def load(
        cls,
        labels: Mapping[int, int] | Iterable[int],
        edges: Iterable[tuple[int, int]],
        *,
        next_label: int = 0,
        search_limit: int = SEARCH_LIMIT,
    ) -> "Connectivity":
        """Build a graph in linear time, from saved labels by node or from bare nodes.

        Bare nodes' components are labelled from `next_label` on, in order of their least node.
        """
        graph = cls(search_limit=search_limit)
        saved = labels if isinstance(labels, Mapping) else None
        nodes = sorted(labels)
        for node in nodes:
            graph._admit(node, 0)
        for a, b in edges:
            graph._check_pair(a, b)
            if not graph.has_edge(a, b):
                graph._attach(a, b)
        graph.next_label = max(next_label, max(saved.values()) + 1) if saved else next_label
        seen = bytearray(len(graph.labels))
        for node in nodes:
            if seen[node]:
                continue
            component = graph._flood(node, seen)
            label = graph._new_label() if saved is None else saved[node]
            if saved is not None and (label in graph._members or any(saved[other] != label for other in component)):
                raise ValueError(f"the saved label {label} does not match the component of node {node}")
            graph._members[label] = _pack(component)
            graph._relabel(component, label)
        return graph

    def __contains__(self, node: int) -> bool:
        return 0 <= node < len(self.labels) and self.labels[node] != _ABSENT

    def __len__(self) -> int:
        return self._node_count

    def label(self, node: int) -> int:
        if node not in self:
            raise ValueError(f"there is no node {node}")
        return self.labels[node]

    def members(self, label: int) -> Collection[int]:
        """Return a component's nodes in O(1): unordered, and good until the graph next changes."""
        return self._members[label]

    def size(self, label: int) -> int:
        return len(self._members[label])

    def components(self) -> Collection[int]:
        """Return a view of the labels in use, unordered."""
        return self._members.keys()

    def neighbours(self, node: int) -> Collection[int]:
        """Return a node's neighbours in O(1): unordered, and good until the graph next changes."""
        return self._neighbours[node]

    def connected(self, a: int, b: int) -> bool:
        return self.label(a) == self.label(b)

    def has_edge(self, a: int, b: int) -> bool:
        return 0 <= a < len(self._neighbours) and b in self._neighbours[a]

    def add_node(self, node: int) -> int:
        """Add a node as a component of its own, and return its label."""
        self._admit(node, self.next_label)
        label = self._new_label()
        self._members[label] = (node,)
        return label

    def remove_node(self, node: int) -> list[Split]:
        """Cut the node's edges in order of neighbour, drop it, and return the splits that the cuts made."""
        self.label(node)
        cuts = [self.remove_edge(node, other) for other in sorted(self._neighbours[node])]
        self._forests.release([node], self._neighbours)
        del self._members[self.labels[node]]
        self.labels[node] = _ABSENT
        self._node_count -= 1
        return [split for split in cuts if split is not None]

    def add_edge(self, a: int, b: int) -> Merge | None:
        """Add an edge, unless it is there, and return the merge that it made, if any."""
        self._check_pair(a, b)
        label_a, label_b = self.labels[a], self.labels[b]
        if label_a == label_b:
            if b not in self._neighbours[a]:
                self._attach(a, b)
                if a in self._held:
                    self._forests.add_spare(a, b)
            return None

        held_a, held_b = a in self._held, b in self._held
        if held_a != held_b:
            self._forests.adopt(b if held_a else a, self._neighbours)
        if held_a or held_b:
            self._forests.link(a, b)
        self._attach(a, b)

        a_keeps = _keeps_label(self._members[label_a], self._members[label_b])
        kept, absorbed = (label_a, label_b) if a_keeps else (label_b, label_a)
        moved = sorted(self._members.pop(absorbed))
        self._members[kept] = _with(self._members[kept], moved)
        self._relabel(moved, kept)
        return Merge(kept, absorbed, moved)

    def remove_edge(self, a: int, b: int) -> Split | None:
        """Remove an edge, and return the split that this made, if any."""
        if not self.has_edge(a, b):
            raise ValueError(f"there is no edge between {a} and {b}")
        self._neighbours[a] = _without(self._neighbours[a], (b,))
        self._neighbours[b] = _without(self._neighbours[b], (a,))
        side = self._forests.remove(a, b) if a in self._held else self._search(a, b)
        return None if side is None else self._split_off(side, self.labels[a])

    def _search(self, a: int, b: int) -> Collection[int] | None:
        """Search from both ends of a removed edge. Return the side that runs out, or None if the two meet."""
        seen, other_seen = {a}, {b}
        queue, other_queue = [a], [b]
        position = other_position = 0
        while position < len(queue):
            around = self._neighbours[queue[position]]
            if len(seen) + len(other_seen) + len(around) > self._search_limit:
                return self._adopt_sides(a, b)
            position += 1
            for node in around:
                if node in other_seen:
                    return None
                if node not in seen:
                    seen.add(node)
                    queue.append(node)
            if len(seen) > len(other_seen):
                seen, other_seen, queue, other_queue = other_seen, seen, other_queue, queue
                position, other_position = other_position, position
        return seen

    def _adopt_sides(self, a: int, b: int) -> Collection[int] | None:
        """Give forests to what is left of a component after a cut, and return its smaller side if it has two."""
        side = self._forests.adopt(a, self._neighbours)
        if b in self._held:
            return None
        return min(side, self._forests.adopt(b, self._neighbours), key=len)

    def _split_off(self, side: Collection[int], kept: int) -> Split:
        """Give a new label to `side`, which is no larger than the rest of its component, or to an equal rest."""
        rest = _without(self._members[kept], side)
        staying, leaving = (rest, side) if _keeps_label(rest, side) else (side, rest)
        moved = sorted(leaving)
        created = self._new_label()
        self._members[kept] = rest if staying is rest else _pack(staying)
        self._members[created] = _pack(moved)
        self._relabel(moved, created)
        for part in (staying, moved):
            if 2 * len(part) <= self._search_limit and next(iter(part)) in self._held:
                self._forests.release(part, self._neighbours)
        return Split(kept, created, moved)

    def _flood(self, start: int, seen: bytearray) -> list[int]:
        seen[start] = True
        component = [start]
        for node in component:
            for other in self._neighbours[node]:
                if not seen[other]:
                    seen[other] = True
                    component.append(other)
        return component

    def _admit(self, node: int, label: int) -> None:
        if node < 0:
            raise ValueError(f"a node cannot be negative, and {node} is")
        if node in self:
            raise ValueError(f"node {node} is already there")
        missing = node + 1 - len(self.labels)
        self.labels += [_ABSENT] * missing
        self._neighbours += [()] * missing
        self.labels[node] = label
        self._node_count += 1

    def _check_pair(self, a: int, b: int) -> None:
        if a == b:
            raise ValueError(f"an edge needs two nodes, and both ends are {a}")
        labels = self.labels
        if not (0 <= a < len(labels) and 0 <= b < len(labels)) or _ABSENT in (labels[a], labels[b]):
            raise ValueError(f"there is no node {b if a in self else a}")

    def _attach(self, a: int, b: int) -> None:
        self._neighbours[a] = _with(self._neighbours[a], (b,))
        self._neighbours[b] = _with(self._neighbours[b], (a,))

    def _relabel(self, nodes: Iterable[int], label: int) -> None:
        for node in nodes:
            self.labels[node] = label

    def _new_label(self) -> int:
        self.next_label += 1
        return self.next_label - 1


def _keeps_label(side: Collection[int], other: Collection[int]) -> bool:
    return len(side) > len(other) or (len(side) == len(other) and min(side) < min(other))


def _pack(nodes: Collection[int]) -> _Nodes:
    return tuple(nodes) if len(nodes) <= _LONGEST_TUPLE else set(nodes)


def _with(nodes: _Nodes, added: Iterable[int]) -> _Nodes:
    if isinstance(nodes, tuple):
        nodes = (*nodes, *added)
        return nodes if len(nodes) <= _LONGEST_TUPLE else set(nodes)
    nodes.update(added)
    return nodes


def _without(nodes: _Nodes, removed: Collection[int]) -> _Nodes:
    if isinstance(nodes, tuple):
        return tuple([node for node in nodes if node not in removed])
    nodes.difference_update(removed)
    # A set keeps its table as it empties, and iterating over it would stay slow.
    return nodes if len(nodes) > _LONGEST_TUPLE else tuple(nodes)
