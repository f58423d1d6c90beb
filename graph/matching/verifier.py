"""The one-vs-one verifier: P(match), P(no match) and P(incomparable) for a pair, learned from the reviews so far.

It is a multinomial logistic regression on a few features that mean the same for any embedding model. It starts from
the belief that nearer pairs match more often, and is never sure of anything until reviews have made it so.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Rows = NDArray[np.int64]
Vectors = NDArray[np.float32]

OUTCOMES = ("match", "no_match", "incomparable")
_COHORT = 2048
_NORMALISERS = 20
_BLOCK = 4096
_MOST_EXAMPLES = 50_000
_PRIOR_STRENGTH = 0.5
_NEWTON_STEPS = 30
_RECENCY = 2
_CAUTION, _STAND_INS = 10, 1000


class Features:
    """Describes pairs of rows of unit vectors.

    A raw similarity means little where an annotation resembles everything. As in LNBNN, each is measured against a
    normaliser: the annotation's similarity to its nearest in a fixed cohort. Unlike the search's own normaliser, this
    one does not move as individuals merge, so pairs that were reviewed long ago are still fair examples.
    """

    def __init__(self, vectors: Vectors, cohort: Rows, viewpoints: Rows) -> None:
        self._vectors, self._viewpoints = vectors, viewpoints
        self._cohort = np.random.default_rng(0).permutation(cohort)[:_COHORT]
        self._cohort_vectors = vectors[self._cohort].T.copy()
        self._nearest, self._normaliser = np.full(len(vectors), np.nan), np.full(len(vectors), np.nan)
        self._measure(self._cohort)
        self._centre = float(self._normaliser[self._cohort].mean())
        self._scale = max(float(self._normaliser[self._cohort].std()), 0.3)

    def of(self, a: Rows, b: Rows) -> Floats:
        """Return (pairs, features)."""
        self._measure(np.union1d(a, b))
        closeness = np.empty(len(a))
        for start in range(0, len(a), _BLOCK):
            block = slice(start, start + _BLOCK)
            closeness[block] = _closeness(np.einsum("ij,ij->i", self._vectors[a[block]], self._vectors[b[block]]))
        normalisers, nearest = self._normaliser[[a, b]], self._nearest[[a, b]]
        known = (self._viewpoints[a] >= 0) & (self._viewpoints[b] >= 0)
        distances = [
            closeness - normalisers.mean(axis=0),
            closeness - self._centre,
            np.abs(normalisers[0] - normalisers[1]),
            np.minimum(closeness - nearest.min(axis=0), 0),
            np.minimum(closeness - nearest.max(axis=0), 0),
        ]
        other_viewpoint = known & (self._viewpoints[a] != self._viewpoints[b])
        return np.column_stack([np.ones(len(a)), *(np.array(distances) / self._scale).clip(-8, 8), other_viewpoint])

    def _measure(self, rows: Rows) -> None:
        rows = rows[np.isnan(self._normaliser[rows])]
        count = max(1, min(_NORMALISERS, len(self._cohort) // 2))
        for start in range(0, len(rows), _BLOCK):
            block = rows[start : start + _BLOCK]
            similarities = self._vectors[block] @ self._cohort_vectors
            similarities[block[:, None] == self._cohort] = -1
            similarities.partition(-count, axis=1)
            best = _closeness(similarities[:, -count:])
            self._nearest[block], self._normaliser[block] = best.max(axis=1), best.mean(axis=1)


def _closeness(cosines: Vectors) -> Floats:
    """Minus the logarithm of the squared distance, so that differences are ratios of distances."""
    closeness: Floats = -np.log(1.001 - np.minimum(cosines, 1).astype(np.float64))
    return closeness


def verify(candidates: Floats, examples: Floats, outcomes: Rows) -> Floats:
    """Return (candidates, outcomes) probabilities, after learning from examples that are in order of review."""
    examples, outcomes = examples[-_MOST_EXAMPLES:], outcomes[-_MOST_EXAMPLES:]
    prior = np.zeros((candidates.shape[1], len(OUTCOMES)))
    prior[1, 0], prior[0, 2] = 0.5, -3.0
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
        hessian = _PRIOR_STRENGTH * np.eye(prior.size) - (totals * spread).T @ spread
        for outcome in range(len(OUTCOMES)):
            own = slice(outcome, None, len(OUTCOMES))
            hessian[own, own] += (totals * features).T @ spread[:, own]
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
