"""How often pairs of each kind turn out to be matches: the prior, learned as the reviews come.

A matcher's probability is taken only as a way to sort pairs into kinds, so it need not be calibrated. Where no matcher
has spoken, the kind is how many of the pair's ends have another match. In a catalogue where each product is listed
twice, that makes a third listing unlikely. In a herd that is photographed daily, it makes no difference.
"""

from collections.abc import Iterable

from crowdtally.graph.evidence import NAT, WHOLE, log_odds, prior_of, probability_of
from crowdtally.graph.facts import UNGRADED, Pair

_WITHOUT_MATCHER = 3
_WIDEST = 5
_KINDS = 2 * (_WITHOUT_MATCHER + 2 * _WIDEST + 1)
_STRENGTH = 10 * WHOLE
_STRONGEST = 5 * NAT


def kind_of_pair(pair: Pair, matched_ends: int) -> int:
    """First looks have kinds of their own, since any other pair was chosen for what was already known of it."""
    if pair.probability is None:
        return 2 * matched_ends + pair.first_look
    step = max(-_WIDEST, min(_WIDEST, log_odds(pair.probability) // NAT))
    return 2 * (_WITHOUT_MATCHER + _WIDEST + step) + pair.first_look


class BaseRates:
    def __init__(self, pairs: Iterable[Pair] = ()) -> None:
        self._matches, self._totals = [0] * _KINDS, [0] * _KINDS
        for pair in pairs:
            self._count(pair, 1)

    def prior(self, pair: Pair, kind: int) -> int:
        """Return the log odds of a match among the other pairs of a kind, starting from the matcher's own word."""
        matches, total = self._matches[kind], self._totals[kind]
        if pair.kind == kind:
            matches, total = matches - pair.belief, total - WHOLE
        presumed = probability_of(prior_of(pair.probability))
        return max(-_STRONGEST, min(_STRONGEST, log_odds((matches + _STRENGTH * presumed) / (total + _STRENGTH))))

    def file(self, pair: Pair, kind: int, belief: int) -> bool:
        """Count a pair under a kind, or as UNGRADED under none. Say whether that is a change."""
        if pair.kind == kind and pair.belief == belief:
            return False
        self._count(pair, -1)
        pair.kind, pair.belief = kind, belief
        self._count(pair, 1)
        return True

    def _count(self, pair: Pair, sign: int) -> None:
        if pair.kind != UNGRADED:
            self._matches[pair.kind] += sign * pair.belief
            self._totals[pair.kind] += sign * WHOLE
