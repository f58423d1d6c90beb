"""Inconsistency recovery: weighted minimum cuts between the ends of negative edges."""

from collections.abc import Callable, Iterable

from crowdtally.graph.algorithms.cuts import Cut, minimum_cut
from crowdtally.graph.structure.decision_graph import DecisionGraph
from crowdtally.graph.structure.evidence import AUTHORITY, LEAST, NAT, TWINS
from crowdtally.graph.structure.facts import MATCH, Key, Pair
from crowdtally.graph.structure.pccs import Border, Individual
from crowdtally.graph.structure.separation import twins_within

_MOST_EXAMINED = 24
"""The most negative edges of one inconsistency for which a cut is sought, which bounds the cost of one review."""
_ENOUGH_SUSPECTS = 4
_SPENT_FIRMNESS = 2 * NAT
"""The evidence added to an edge that cannot be asked about again, when suspects are chosen."""


class Region:
    """Where an inconsistency lies: one individual, or two and the border between them.

    The published procedure merges on every match and then finds the inconsistency inside. A match that is held back
    at a border is the same case, so the two individuals are examined as if they were one.
    """

    def __init__(self, graph: DecisionGraph, *individuals: Individual, border: Border | None = None) -> None:
        self._graph = graph
        self.individuals = individuals
        self._labels = [individual.label for individual in individuals]
        self._across: dict[int, list[int]] = {}
        self.twins = twins_within(*individuals) if any(side.marks for side in individuals) else []
        self.inside = [negative for individual in individuals for negative in individual.negatives()]
        self.between: list[tuple[int, Key]] = []
        for pair in border.pairs if border else ():
            if pair.standing.state == MATCH:
                self._across.setdefault(pair.a, []).append(pair.b)
                self._across.setdefault(pair.b, []).append(pair.a)
            elif pair.standing.evidence < 0:
                self.between.append((pair.standing.evidence, (pair.a, pair.b)))
        self.between.sort()

    def opposing(self) -> list[tuple[int, Key]]:
        """Return the evidence and ends of what makes the region inconsistent, the strongest first."""
        if len(self._labels) == 1:
            return self.inside
        labels = self._graph.labels
        return [(-TWINS, (a, b)) for a, b in self.twins if labels[a] != labels[b]] + self.between

    def weakest_cut(self, a: int, b: int, *, below: int) -> tuple[int, set[int]] | None:
        """Cut the fewest matches that part a from b. Return all the evidence across it and a side, if below a bound."""
        negatives = self.inside + self.between
        against = TWINS * len(self.twins) ** 2 - sum(evidence for evidence, _ in negatives)
        cut = self.cut(a, b, lambda pair: pair.standing.evidence, below=below + against)
        if cut is None:
            return None
        total = cut.capacity + sum(evidence for evidence, (x, y) in negatives if (x in cut.side) != (y in cut.side))
        if self.twins:
            total -= TWINS * self._graph.separation.twins_across(cut.side, self.individuals)
        return (total, cut.side) if total < below else None

    def cut(self, a: int, b: int, capacity: Callable[[Pair], int], *, below: int) -> Cut | None:
        def capacities(node: int) -> list[tuple[int, int]]:
            pairs = self._graph.pairs_of[node]
            return [(other, capacity(pairs[other])) for other in self._matched(node)]

        return minimum_cut(capacities, a, b, below=below)

    def matches_across(self, side: set[int]) -> list[Pair]:
        pairs_of = self._graph.pairs_of
        pairs = [pairs_of[node][other] for node in side for other in self._matched(node) if other not in side]
        return sorted(pairs, key=lambda pair: (pair.a, pair.b))

    def suspects(self) -> list[Pair]:
        """Return the likeliest mistakes: for each negative edge, the lighter of it and the cut between its ends.

        Where the two weigh about the same, both are suspects. An edge that cannot be asked about again weighs a
        little more, so that suspicion moves on to a close rival, but does not wander over the whole individual.
        A few are enough, as the rest come up when those are resolved.
        """
        suspects: dict[Pair, None] = {}
        askable = 0
        patience = self._graph.settings.patience

        def firmness(pair: Pair) -> int:
            if pair.standing.authoritative:
                return AUTHORITY
            agreement = pair.prior if pair.standing.evidence > 0 else -pair.prior
            return max(1, abs(pair.standing.evidence) + agreement) + _SPENT_FIRMNESS * is_spent(pair, patience)

        pairs_of = self._graph.pairs_of
        negatives = [(None if evidence == -TWINS else pairs_of[a][b], a, b) for evidence, (a, b) in self.opposing()]
        if len(negatives) > _MOST_EXAMINED:
            negatives.sort(key=lambda negative: negative[0] is not None and is_spent(negative[0], patience))
        for negative, a, b in negatives[:_MOST_EXAMINED]:
            weight = AUTHORITY - 1 - LEAST if negative is None else firmness(negative)
            cut = self.cut(a, b, firmness, below=weight + LEAST)
            lighter = [] if cut is None else self.matches_across(cut.side)
            if negative is not None and (cut is None or weight < cut.capacity + LEAST):
                lighter.append(negative)
            for pair in lighter:
                askable += pair not in suspects and not is_spent(pair, patience)
                suspects[pair] = None
            if askable >= _ENOUGH_SUSPECTS:
                break
        return list(suspects)

    def _matched(self, node: int) -> Iterable[int]:
        inside = self._graph.connectivity.neighbours(node)
        return [*inside, *self._across[node]] if node in self._across else inside


def is_closed(pair: Pair, patience: int) -> bool:
    """Say whether a pair is never asked again: authority has settled it, or people have failed to."""
    return pair.standing.authoritative or pair.standing.voices >= patience


def is_spent(pair: Pair, patience: int) -> bool:
    """Say whether a pair is closed, or has had a second look from one reviewer for want of another."""
    return bool(pair.replaced) or is_closed(pair, patience)
