"""A spanning tree of one individual, with the evidence across each cut that a tree edge makes.

The tree is made of the earliest matches that span the individual, which are the ones that merged it. A wrong merge is
therefore a tree edge, and the cut at that edge has the two true individuals on its sides, however they have grown.
"""

from collections.abc import Collection, Iterable, Sequence
from operator import attrgetter

from crowdtally.graph.structure.evidence import LEAST
from crowdtally.graph.structure.facts import MATCH, Pair, Standing

_SERIAL = attrgetter("serial")
_WALK_PATHS_UP_TO = 32
"""Up to this many members, each edge is added to the cuts along its path. Beyond it, one pass sums all the cuts."""


class SpanningTree:
    """Lists by place in preorder. Place 0 is the root, and any other stands for the cut above its subtree.

    It depends only on the members and the edges, not on the order in which they are given. Building takes
    O(m log m) for m edges. `priors` has the log odds of each tree edge before its reviews.
    """

    def __init__(self, members: Collection[int], edges: Iterable[Pair]) -> None:
        edges = sorted(edges, key=_SERIAL)
        tree, spare = (edges, []) if len(edges) < len(members) else _span(members, edges)
        self.nodes, self.parents, links = _walk(members, tree)
        self._newest = tree[-1].serial if tree else -1
        self.places = {node: place for place, node in enumerate(self.nodes)}
        self._links = links
        """The tree edge above each place after the first."""
        self.priors, self.evidence, self.support, self.voices = [0], [0], [0], [0]
        for pair in links:
            standing = pair.standing
            self.priors.append(pair.prior)
            self.evidence.append(standing.evidence)
            self.support.append(standing.support)
            self.voices.append(standing.voices)
        self.sizes = sizes = [1] * len(members)
        for place in range(len(members) - 1, 0, -1):
            sizes[self.parents[place]] += sizes[place]
        if len(members) > _WALK_PATHS_UP_TO:
            self._sum_cuts(spare)
        else:
            for pair in spare:
                self._add_along(pair, pair.standing.evidence, pair.standing.support, pair.standing.voices)

    def link(self, place: int) -> Pair:
        return self._links[place - 1]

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

    def surroundings(self, pair: Pair) -> int:
        """Return the evidence for a pair's match from all the others: that of the weakest cut between its ends."""
        if place := self._place_below(pair):
            return self.evidence[place] - pair.standing.evidence
        low, high = self.places[pair.a], self.places[pair.b]
        cuts = []
        while low != high:
            low, high = min(low, high), max(low, high)
            cuts.append(self.evidence[high] + min(0, self.priors[high]))
            high = self.parents[high]
        return min(cuts) - pair.standing.evidence

    def survives(self, pair: Pair, before: Standing) -> bool:
        """Say whether the tree is certainly the same after a change in the standing of a pair."""
        if (before.state == MATCH) == (pair.standing.state == MATCH):
            return True
        return not self._place_below(pair) if before.state == MATCH else pair.serial > self._newest

    def adjust(self, pair: Pair, before: Standing) -> None:
        """Follow a change that the tree survives, in time proportional to the tree path between the pair's ends."""
        if place := self._place_below(pair):
            self.priors[place] = pair.prior
        after = pair.standing
        self._add_along(
            pair, after.evidence - before.evidence, after.support - before.support, after.voices - before.voices
        )

    def _place_below(self, pair: Pair) -> int:
        """Return the place under a tree edge, or 0 for any other pair."""
        place = max(self.places[pair.a], self.places[pair.b])
        return place if self._links[place - 1] is pair else 0

    def _add_along(self, pair: Pair, evidence: int, support: int, voices: int) -> None:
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
        evidence, support, voices = ([0] * len(self.nodes) for _ in range(3))
        places = self.places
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
            evidence[parent] += evidence[place]
            support[parent] += support[place]
            voices[parent] += voices[place]
            self.evidence[place] += evidence[place]
            self.support[place] += support[place]
            self.voices[place] += voices[place]


def _span(members: Collection[int], edges: Sequence[Pair]) -> tuple[list[Pair], list[Pair]]:
    """Run Kruskal's algorithm. Return the tree's edges, and the others."""
    leaders = {member: member for member in members}
    tree, spare = [], []
    for pair in edges:
        if pair.standing.state == MATCH and (a := _find(leaders, pair.a)) != (b := _find(leaders, pair.b)):
            leaders[b] = a
            tree.append(pair)
        else:
            spare.append(pair)
    return tree, spare


def _walk(members: Collection[int], tree: Sequence[Pair]) -> tuple[list[int], list[int], list[Pair]]:
    """Return the nodes in preorder, each one's parent's place, and the edge up from each but the root."""
    around: dict[int, list[Pair]] = {member: [] for member in members}
    for pair in tree:
        around[pair.a].append(pair)
        around[pair.b].append(pair)
    nodes, parents, links = [min(members)], [0], []
    stack = [(0, pair) for pair in around[nodes[0]]]
    while stack:
        parent, link = stack.pop()
        place, node = len(nodes), link.a + link.b - nodes[parent]
        nodes.append(node)
        parents.append(parent)
        links.append(link)
        for pair in around[node]:
            if pair is not link:
                stack.append((place, pair))
    return nodes, parents, links


def _find(pointers: list[int] | dict[int, int], start: int) -> int:
    while pointers[start] != start:
        pointers[start] = pointers[pointers[start]]
        start = pointers[start]
    return start
