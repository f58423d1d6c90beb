"""The one-vs-one verifier: P(match), P(no match) and P(incomparable) for a pair, learned from the reviews so far.

It is a multinomial logistic regression on a few clues that mean the same for any embedding model. It starts from
the belief that nearer pairs match more often. However sure it is, it decides nothing until it has passed its audit.
"""

import numpy as np

from crowdtally.graph.matching.census import Floats
from crowdtally.graph.matching.clues import PRESUMED
from crowdtally.graph.matching.exclusions import Rows

OUTCOMES = ("match", "no_match", "incomparable")
_MOST_EXAMPLES = 10_000
_PRIOR_STRENGTH = 0.5
_NEWTON_STEPS = 30
_RECENCY = 2
"""An example's weight is its place in the order of review, from 0 to 1, to this power."""
_CAUTION, _STAND_INS = 10, 1000
"""Before non-matches have been seen, up to _STAND_INS candidates stand in for them, worth _CAUTION examples in all."""


def verify(candidates: Floats, examples: Floats, outcomes: Rows) -> Floats:
    """Return (candidates, outcomes) probabilities, after learning from examples that are in order of review."""
    examples, outcomes = examples[-_MOST_EXAMPLES:], outcomes[-_MOST_EXAMPLES:]
    prior = np.zeros((candidates.shape[1], len(OUTCOMES)))
    prior[:, 0], prior[0, 2] = list(PRESUMED.values()), -3.0
    given = candidates.any(axis=0) | examples.any(axis=0)
    candidates, examples, prior = candidates[:, given], examples[:, given], prior[given]
    # The easy matches go first, so a pair that is left is less likely one than an early pair that looked the same.
    recency = (np.arange(1, len(outcomes) + 1) / max(1, len(outcomes))) ** _RECENCY
    # For the same reason the first examples are all matches, and say nothing of where matches end. Until
    # non-matches have been seen, some of the candidates stand in for them, with the prior's own vague answers.
    unexplored = candidates[:: 1 + len(candidates) // _STAND_INS]
    caution = _CAUTION * _CAUTION / (_CAUTION + np.count_nonzero(outcomes)) / len(unexplored)
    counts = np.concatenate([np.eye(len(OUTCOMES))[outcomes] * recency[:, None], caution * predict(unexplored, prior)])
    return predict(candidates, fit(np.concatenate([examples, unexplored]), counts, prior))


def fit(features: Floats, counts: Floats, prior: Floats) -> Floats:
    """Return the (features, outcomes) weights of greatest posterior density, by damped Newton steps.

    `counts` is (examples, outcomes): how much each example counts as each outcome.
    """
    totals = counts.sum(axis=1, keepdims=True)

    def loss(weights: Floats) -> float:
        surprise = -(counts * np.log(predict(features, weights) + 1e-300)).sum()
        return float(surprise + _PRIOR_STRENGTH / 2 * ((weights - prior) ** 2).sum())

    weights = prior
    for _ in range(_NEWTON_STEPS):
        probabilities = predict(features, weights)
        gradient = features.T @ (totals * probabilities - counts) + _PRIOR_STRENGTH * (weights - prior)
        spread = (features[:, :, None] * probabilities[:, None, :]).reshape(len(features), prior.size)
        # BLAS would start threads for these small products, which is many times slower on a busy machine.
        hessian = _PRIOR_STRENGTH * np.eye(prior.size) - np.einsum("ni,nj->ij", totals * spread, spread)
        for outcome in range(len(OUTCOMES)):
            own = slice(outcome, None, len(OUTCOMES))
            hessian[own, own] += np.einsum("ni,nj->ij", totals * features, spread[:, own])
        step = np.linalg.solve(hessian, gradient.ravel()).reshape(prior.shape)
        before = loss(weights)
        while np.abs(step).max() > 1e-4 and loss(weights - step) > before:
            step /= 2
        weights = weights - step
        if np.abs(step).max() <= 1e-3:
            break
    return weights


def predict(features: Floats, weights: Floats) -> Floats:
    """Return (pairs, outcomes) probabilities."""
    scores = features @ weights
    odds: Floats = np.exp(scores - scores.max(axis=1, keepdims=True))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds
