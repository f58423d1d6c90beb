"""A spanning tree of one individual, with the evidence across each cut that a tree edge makes.

The tree is made of the earliest matches that span the individual, which are the ones that merged it. A wrong merge is
therefore a tree edge, and the cut at that edge has the two true individuals on its sides, however they have grown.
"""

from collections.abc import Iterable, Sequence
from operator import attrgetter

from crowdtally.graph.evidence import LEAST
from crowdtally.graph.facts import MATCH, Pair, Standing


class Skeleton:
    """Lists by place in preorder. Place 0 is the root, and any other stands for the cut above its subtree.

    It depends only on the members and the edges, not on the order in which they are given. Building takes
    O(m log m) for m edges.
    """

    def __init__(self, members: Iterable[int], edges: Iterable[Pair]) -> None:
        edges = sorted(edges, key=attrgetter("serial"))
        self.nodes, self.parents, links = _span(sorted(members), edges)
        self._tree = {pair: place for place, pair in enumerate(links, 1)}
        self.priors = [0, *(pair.prior for pair in links)]
        """The log odds of each tree edge before its reviews."""
        self.places = {node: place for place, node in enumerate(self.nodes)}
        self._newest = max((pair.serial for pair in self._tree), default=-1)
        count = len(self.nodes)
        self.sizes = [1] * count
        self.evidence, self.support, self.voices = [0] * count, [0] * count, [0] * count
        self._sum_cuts(edges)

    def side(self, place: int) -> list[int]:
        return self.nodes[place : place + self.sizes[place]]

    def other_side(self, place: int) -> list[int]:
        return self.nodes[:place] + self.nodes[place + self.sizes[place] :]

    def likeliest_mistake(self) -> int | None:
        """Return the place of the cut with most against it, the matcher's word included, if reviews oppose any."""
        if min(self.evidence) >= -LEAST:
            return None
        opposed = [place for place, evidence in enumerate(self.evidence) if evidence < -LEAST]
        return min(opposed, key=lambda place: self.evidence[place] + self.priors[place])

    def survives(self, pair: Pair, before: Standing) -> bool:
        """Say whether the tree is certainly the same after a change in the standing of a pair."""
        if (before.state == MATCH) == (pair.standing.state == MATCH):
            return True
        return pair not in self._tree if before.state == MATCH else pair.serial > self._newest

    def adjust(self, pair: Pair, before: Standing) -> None:
        """Follow a change that the tree survives, in time proportional to the tree path between the pair's ends."""
        after = pair.standing
        evidence, support = after.evidence - before.evidence, after.support - before.support
        voices = after.voices - before.voices
        if pair in self._tree:
            self.priors[self._tree[pair]] = pair.prior
        low, high = self.places[pair.a], self.places[pair.b]
        while low != high:
            if low > high:
                low, high = high, low
            self.evidence[high] += evidence
            self.support[high] += support
            self.voices[high] += voices
            high = self.parents[high]

    def _sum_cuts(self, edges: Sequence[Pair]) -> None:
        """Add each edge at both ends and take it off twice at their common ancestor, then sum over subtrees."""
        evidence, support, voices, places = self.evidence, self.support, self.voices, self.places
        later: list[list[tuple[int, Standing]]] = [[] for _ in self.nodes]
        for pair in edges:
            low, high = places[pair.a], places[pair.b]
            if low > high:
                low, high = high, low
            later[low].append((high, pair.standing))
        # Going backwards, a finished place points to its parent, so following the pointers from the later end
        # of an edge stops at the common ancestor (Tarjan, 1979).
        upward = list(range(len(self.nodes)))
        for place in reversed(range(len(self.nodes))):
            for other, standing in later[place]:
                ancestor = _find(upward, other)
                for end, times in ((place, 1), (other, 1), (ancestor, -2)):
                    evidence[end] += times * standing.evidence
                    support[end] += times * standing.support
                    voices[end] += times * standing.voices
            upward[place] = self.parents[place]
        for place in range(len(self.nodes) - 1, 0, -1):
            parent = self.parents[place]
            self.sizes[parent] += self.sizes[place]
            evidence[parent] += evidence[place]
            support[parent] += support[place]
            voices[parent] += voices[place]


def _span(members: list[int], edges: Sequence[Pair]) -> tuple[list[int], list[int], list[Pair]]:
    """Run Kruskal's algorithm. Return the nodes in preorder, each one's parent's place, and the edge up from each."""
    index = {member: position for position, member in enumerate(members)}
    leaders = list(range(len(members)))
    around: list[list[tuple[int, Pair]]] = [[] for _ in members]
    for pair in edges:
        if pair.standing.state == MATCH:
            a, b = index[pair.a], index[pair.b]
            leader_a, leader_b = _find(leaders, a), _find(leaders, b)
            if leader_a != leader_b:
                leaders[leader_b] = leader_a
                around[a].append((b, pair))
                around[b].append((a, pair))
    nodes, parents, links = [members[0]], [0], []
    stack = [(other, 0, pair) for other, pair in around[0]]
    while stack:
        position, parent, link = stack.pop()
        place = len(nodes)
        nodes.append(members[position])
        parents.append(parent)
        links.append(link)
        for other, pair in around[position]:
            if pair is not link:
                stack.append((other, place, pair))
    return nodes, parents, links


def _find(pointers: list[int], start: int) -> int:
    while pointers[start] != start:
        pointers[start] = pointers[pointers[start]]
        start = pointers[start]
    return start
