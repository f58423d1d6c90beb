"""Batch variational Bayes for BAC and NPBAC: the paper's Algorithms 1 and 2."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import digamma, gammaln, logsumexp

from crowdtally.model.reference.weights import Floats, Weights

Integers = NDArray[np.int64]

MOST_CELLS = 25_000_000
UNKNOWN = -1


@dataclass(frozen=True)
class Votes:
    """Votes as three arrays of the same length, with each kind of id numbered from 0."""

    items: Integers
    annotators: Integers
    labels: Integers


@dataclass(frozen=True)
class Fit:
    """``posterior`` is q(t), of shape (items, classes). ``bounds`` is minus the free energy after each iteration."""

    posterior: Floats
    bounds: list[float]


def fit(
    votes: Votes,
    weights: Weights,
    *,
    training: Integers | None = None,
    seed: int = 0,
    tolerance: float = 1e-6,
    iterations: int = 500,
) -> Fit:
    """Iterate from a random start until the free energy changes by less than ``tolerance`` of itself.

    ``training`` holds each item's known class, or UNKNOWN. Every confusion row has a flat Dirichlet prior.
    """
    confusions = _Confusions(votes, weights.classes)
    known = np.empty(0, np.int64) if training is None else np.flatnonzero(training != UNKNOWN)
    allowed = np.ones((confusions.items, weights.classes), np.bool_)
    generator = np.random.default_rng(seed)

    # Section 7.1.4: every annotator starts from the same random matrix. A trained class starts from its votes.
    start = generator.dirichlet(np.ones(confusions.labels), weights.classes)
    log_weights = weights.draw(generator)
    if training is not None and len(known):
        allowed[known] = training[known, None] == np.arange(weights.classes)
        trained = training[votes.items] != UNKNOWN
        tally = np.ones_like(start)
        np.add.at(tally, (training[votes.items[trained]], votes.labels[trained]), 1)
        classes = np.unique(training[known])
        start[classes] = (tally / tally.sum(axis=1, keepdims=True))[classes]
        log_weights, _ = weights.update(allowed[known].sum(axis=0, dtype=np.float64))
    posterior, _ = _normalise(confusions.score(np.log(start.T)[confusions.pair_labels]) + log_weights, allowed)

    bounds: list[float] = []
    for _ in range(iterations):
        log_weights, weight_energy = weights.update(posterior.sum(axis=0))
        log_confusions, confusion_energy = confusions.update(posterior)
        posterior, evidence = _normalise(confusions.score(log_confusions) + log_weights, allowed)
        bounds.append(evidence - weight_energy - confusion_energy)
        if len(bounds) > 1 and abs(bounds[-1] - bounds[-2]) <= tolerance * abs(bounds[-1]):
            break
    return Fit(posterior, bounds)


def _normalise(scores: Floats, allowed: NDArray[np.bool_]) -> tuple[Floats, float]:
    """Return q(t) (equation 7), and the sum of the logarithms of its normalisers."""
    scores = np.where(allowed, scores, -np.inf)
    totals = logsumexp(scores, axis=1, keepdims=True)
    return np.exp(scores - totals), float(totals.sum())


class _Confusions:
    """The annotators × classes × labels table, without the (annotator, label) pairs that no vote has.

    Those cells stay at their prior, so they enter only through each row's total.
    """

    def __init__(self, votes: Votes, classes: int) -> None:
        self.items = int(votes.items.max()) + 1
        self.labels = int(votes.labels.max()) + 1
        pairs, pair_of_vote = np.unique(votes.annotators * self.labels + votes.labels, return_inverse=True)
        cells = (len(pairs) + self.items + self.labels) * classes
        if cells > MOST_CELLS:
            raise ValueError(
                f"{self.items:,} items, {self.labels:,} labels and {classes:,} classes need dense tables of "
                f"{cells:,} cells, and the batch methods take at most {MOST_CELLS:,}: use the online model"
            )
        self.pair_annotators, self.pair_labels = np.divmod(pairs, self.labels)
        self._votes = csr_array((np.ones(len(pair_of_vote)), (votes.items, pair_of_vote)))
        self._rows = csr_array((np.ones(len(pairs)), (self.pair_annotators, np.arange(len(pairs)))))

    def score(self, log_confusions: Floats) -> Floats:
        """Return the last term of equation 6, of shape (items, classes)."""
        return np.asarray(self._votes @ log_confusions)

    def update(self, posterior: Floats) -> tuple[Floats, float]:
        """Return E[ln π], of shape (pairs, classes), and the divergence of q(π) from its prior.

        Equation 6 needs E[ln π], so this is not the E[π] of equation 13.
        """
        counts = self._votes.T @ posterior  # equation 9
        totals = self._rows @ counts + self.labels
        expected = digamma(1 + counts) - digamma(totals)[self.pair_annotators]
        normalisers = (gammaln(totals) - gammaln(self.labels)).sum() - gammaln(1 + counts).sum()
        return expected, float(normalisers + (counts * expected).sum())
