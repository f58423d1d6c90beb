"""How often pairs of each kind turn out to be matches: the prior, learned as the reviews come.

A matcher's probability is taken only as a way to sort pairs into kinds, so it need not be calibrated. Where no matcher
has spoken, the kind is how many of the pair's ends have another match. In a catalogue where each product is listed
twice, that makes a third listing unlikely. In a herd that is photographed daily, it makes no difference.
"""

from bisect import bisect
from collections.abc import Iterable
from math import log

from crowdtally.graph.structure.evidence import NAT, WHOLE, prior_of, probability_of
from crowdtally.graph.structure.facts import UNGRADED, Pair

_WITHOUT_MATCHER = 3
_STEPS = range(-5 * NAT, 6 * NAT, NAT)
_BOUNDS = [probability_of(step + NAT // 2) for step in _STEPS[:-1]]
_STRENGTH = 10 * WHOLE
# Before any review, a matcher is taken at its word, within bounds.
_PRESUMED = [0.5] * _WITHOUT_MATCHER + [probability_of(prior_of(probability_of(step))) for step in _STEPS]


def kind_of_pair(pair: Pair, matched_ends: int) -> int:
    """First looks have kinds of their own, since any other pair was chosen for what was already known of it."""
    if pair.probability is None:
        return 2 * matched_ends + pair.first_look
    return 2 * (_WITHOUT_MATCHER + bisect(_BOUNDS, pair.probability)) + pair.first_look


class BaseRates:
    def __init__(self, pairs: Iterable[Pair] = ()) -> None:
        self._matches = [round(_STRENGTH * presumed) for presumed in _PRESUMED for _ in (False, True)]
        self._others = [_STRENGTH - matches for matches in self._matches]
        for pair in pairs:
            if pair.kind != UNGRADED:
                self._matches[pair.kind] += pair.belief
                self._others[pair.kind] += WHOLE - pair.belief

    def prior(self, pair: Pair, kind: int) -> int:
        """Return the log odds of a match among the other pairs of a kind."""
        matches, others = self._matches[kind], self._others[kind]
        if pair.kind == kind:
            matches, others = matches - pair.belief, others - WHOLE + pair.belief
        return round(NAT * log(matches / others))

    def file(self, pair: Pair, kind: int, belief: int) -> bool:
        """Count a pair under a kind, or as UNGRADED under none. Say whether that is a change."""
        if pair.kind == kind and pair.belief == belief:
            return False
        if pair.kind != UNGRADED:
            self._matches[pair.kind] -= pair.belief
            self._others[pair.kind] -= WHOLE - pair.belief
        pair.kind, pair.belief = kind, belief
        if kind != UNGRADED:
            self._matches[kind] += belief
            self._others[kind] += WHOLE - belief
        return True
