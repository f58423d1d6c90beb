"""Reviews as evidence: log odds for a match, in fixed point so that taking one back is exact."""

from collections.abc import Sequence
from math import exp, log

from crowdtally.graph.schema.settings import Settings
from crowdtally.graph.schema.views import Basis
from crowdtally.graph.structure.facts import (
    DOUBT,
    INCOMPARABLE,
    MATCH,
    NO_MATCH,
    UNREVIEWED,
    WEAK_BRIDGE,
    Pair,
    Review,
    Standing,
)

NAT = 100
"""The fixed-point value of log odds of 1."""
WHOLE = 200
"""The fixed-point value of a probability of 1."""
LEAST = NAT // 2
"""Less evidence than this decides nothing, so a small change of weights cannot merge and split a pair in turns."""
TWINS = 10**6 * NAT
"""The evidence against two annotations that cannot be the same: more than any reviews, and less than authority."""
AUTHORITY = 10**12 * NAT
BOND = 10**15 * NAT
"""The evidence for two annotations of one catalogue name. Only moving one of them, or renaming it, parts them."""
IMPOSSIBLE_JOURNEY = 5 * NAT
"""The evidence against a match that needs an animal to travel too fast. Clocks can be wrong, so two reviews beat it."""

AUTOMATIC_MATCH = Standing(MATCH, 3 * NAT, 1)
_BRIDGED = Standing(MATCH, NAT)

# A matcher's errors on one individual are not independent, so its word is bounded, and is never summed over pairs.
STRONGEST_PRIOR = 2 * NAT
SECOND_VOICE = NAT
"""Where the matcher stands in for a second reviewer, this much more evidence is demanded."""
_AUTHORITATIVE_SUPPORT = 10**6
_MOST_TO_MERGE = 4 * NAT
"""A reviewer who has proved reliable can merge any two individuals, even where nobody can be asked to confirm."""


def probability_of(evidence: int) -> float:
    """
    >>> probability_of(0), round(probability_of(-NAT), 3)
    (0.5, 0.269)
    """
    return 1 / (1 + exp(-evidence / NAT)) if evidence > -50 * NAT else 0.0


def log_odds(probability: float) -> int:
    return round(NAT * log((probability + 1e-6) / (1 - probability + 1e-6)))


def prior_of(probability: float | None) -> int:
    """Return the evidence that a matcher's own probability is allowed to add."""
    if probability is None:
        return 0
    odds = log_odds(probability)
    return STRONGEST_PRIOR if odds > STRONGEST_PRIOR else -STRONGEST_PRIOR if odds < -STRONGEST_PRIOR else odds


def best_probability(pairs: Sequence[Pair]) -> float | None:
    best = None
    for pair in pairs:
        if pair.probability is not None and (best is None or pair.probability > best):
            best = pair.probability
    return best


def basis_of(pair: Pair) -> Basis:
    """Say what decides a pair: the catalogue, else a curator's last word, else the reviews, else the matcher."""
    if pair.bond:
        return "catalogue"
    if pair.rulings:
        number, ruled = pair.rulings[-1]
        if not pair.reviews or (ruled != WEAK_BRIDGE and all(review.ruling < number for review in pair.reviews)):
            return "curator"
    return "reviews" if pair.reviews else "matcher"


def standing_of(pair: Pair) -> Standing:
    match basis_of(pair):
        case "reviews":
            return weigh(pair.reviews, pair.prior if pair.probability is None else 0)
        case "matcher":
            return AUTOMATIC_MATCH
        case "catalogue":
            return Standing(MATCH, BOND, _AUTHORITATIVE_SUPPORT, len(pair.reviews), True)
    ruled = pair.rulings[-1][1]
    return _BRIDGED if ruled == WEAK_BRIDGE else _by_authority(-1 if ruled == NO_MATCH else 1, len(pair.reviews))


def _by_authority(sign: int, voices: int) -> Standing:
    state = {1: MATCH, -1: NO_MATCH, 0: INCOMPARABLE}[sign]
    return Standing(state, sign * AUTHORITY, sign * _AUTHORITATIVE_SUPPORT, voices, True)


def weigh(reviews: Sequence[Review], prior: int) -> Standing:
    """Sum a pair's current reviews. The prior counts only where they disagree.

    >>> weigh([Review("ann", "match", 300), Review("bob", "no_match", -100)], prior=-50)
    Standing(state=1, evidence=150, support=0, voices=2, authoritative=False)
    """
    if not reviews:
        return UNREVIEWED
    evidence = support = matches = refusals = 0
    last_word = None
    for review in reviews:
        if review.authoritative and (last_word is None or review.ruling >= last_word.ruling):
            last_word = review
        evidence += review.weight
        if review.decision == "match":
            matches += 1
            support += review.weight >= LEAST
        elif review.decision == "no_match":
            refusals += 1
            support -= review.weight <= -LEAST
    if last_word is not None:
        return _by_authority({"match": 1, "no_match": -1, "incomparable": 0}[last_word.decision], len(reviews))
    if 2 * (matches + refusals) < len(reviews):
        return Standing(INCOMPARABLE, 0, 0, len(reviews))
    if matches and refusals:
        evidence += prior
    if evidence >= LEAST:
        return Standing(MATCH, evidence, max(support, 0), len(reviews))
    if evidence <= -LEAST:
        return Standing(NO_MATCH, evidence, min(support, 0), len(reviews))
    return Standing(DOUBT, 0, 0, len(reviews))


class Demands:
    """How much evidence the settings ask for, by the size of the smaller side of a cut or a border.

    A mistake between large groups spoils more pairs, so the demand grows with the logarithm of the size. Sizes count
    in powers of two (`size.bit_length()` indexes the tables), so a growing individual seldom changes its demands.
    A redundancy of 1 means that each review is trusted, and demands no margin.
    """

    def __init__(self, settings: Settings) -> None:
        by_size = [round(NAT * log(2) * max(bits - 1, 0)) for bits in range(64)]
        with_margin = [round(NAT * settings.margin) + extra for extra in by_size]
        least = [LEAST] * len(by_size)
        self.trusting = settings.positive_redundancy == 1
        self.to_merge = least if self.trusting else [max(LEAST, min(extra, _MOST_TO_MERGE)) for extra in by_size]
        self.to_confirm = least if self.trusting else with_margin
        self.to_separate = [-TWINS] * len(by_size) if settings.negative_redundancy == 1 else with_margin
        self.matcher_has_a_voice = settings.automatic and not settings.exhaustive
        self.most_voices = max(settings.positive_redundancy, settings.negative_redundancy) + 2 * settings.patience
        """A cut or a border that this many reviews have not settled is left as it is."""
