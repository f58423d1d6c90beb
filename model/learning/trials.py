"""The trial of a class without a label: fit it to the latest items, and ask whether it is commoner there than before.

The known classes are taken as they were without the latest items, since otherwise they would have begun to absorb it.
"""

from typing import NamedTuple

import numpy as np

from crowdtally.model.kernels.layout import NONE, ONE, Rows
from crowdtally.model.kernels.mixtures import Habits, Sample, fit_new_class
from crowdtally.model.learning import survey
from crowdtally.model.state.memory import Memory
from crowdtally.model.state.tables import Indices

RATES = np.array([0, 0.003, 0.01, 0.02, 0.04, 0.07, 0.1, 0.14, 0.18, 0.23, 0.28, 0.35, 0.45, 0.6, 0.8])
LEAST_SHOWN_SHARE = 0.02


class Comparison(NamedTuple):
    """A sample whose first ``old`` items are the control, and the rest the latest. ``attention`` is by vote."""

    question: int
    items: Indices
    old: int
    ballots: survey.Ballots
    attention: Rows


class Verdict(NamedTuple):
    """``gain`` and ``change`` are log-likelihood ratios: for the class, and for a rise in its rate."""

    shares: Rows  # of each latest item
    gain: float
    change: float
    signature: dict[int, float]
    attention: float  # of its annotators, over that of the control's
    loudest: float  # the largest share of the votes for its second label that are one annotator's


def _lift(predictions: survey.Predictions, priors: Rows, part: slice) -> Rows:
    """How much likelier each item's votes are, once the known classes are as common as in this part of the sample."""
    scored = predictions.classes != NONE
    used = scored.any(axis=0)
    ids, posteriors = (predictions.classes * scored)[:, used], (predictions.posteriors * scored)[:, used]
    rest, factors = np.maximum(1 - posteriors.sum(axis=1), 1e-12), np.ones(len(priors))
    for _ in range(5):
        shares = posteriors[part] * factors[ids[part]]
        shares /= (shares.sum(axis=1) + rest[part])[:, None]
        factors = (np.bincount(ids[part].ravel(), shares.ravel(), len(priors)) + 1) / (len(shares) * priors + 1)
    return (posteriors * factors[ids]).sum(axis=1) + rest


def _overlap(annotators: Indices, chosen: Rows) -> float:
    """The share of the work that falls to the same annotators in the chosen votes as in the rest."""
    inside, outside = np.bincount(annotators, chosen), np.bincount(annotators, ~chosen)
    return float(np.minimum(inside / inside.sum(), outside / outside.sum()).sum())


class Trial:
    """With ``held_out`` false, the known classes and the annotators' rows have seen the latest items too."""

    def __init__(self, memory: Memory, comparison: Comparison, *, held_out: bool) -> None:
        question, items, old, ballots, attention = self._comparison = comparison
        who = np.unique(ballots.annotators, return_inverse=True)[1]
        self._labels, what = np.unique(ballots.labels, return_inverse=True)
        pairs = np.unique(who * len(self._labels) + what, return_inverse=True)[1]
        self._sample = Sample(
            ballots.starts, who, what, pairs, attention, survey.popularity(memory, question, self._labels)
        )

        # A known class that has only become commoner must not pass for a new one, and nor must its hard items.
        absent = (np.arange(len(items)) >= old) & held_out
        predictions = survey.predict(memory, items, absent)
        rows, sizes = (
            memory.items.rows[items[absent]],
            memory.statistics.classes.rows["weight"][: memory.schedule["classes"]],
        )
        sizes = sizes - np.bincount(np.maximum(rows["classes"], 0).ravel(), rows["shares"].ravel(), len(sizes))
        sizes *= memory.register.classes.rows["question"][: len(sizes)] == question
        priors = (sizes + ONE) / (sizes.sum() + ONE)
        lift = _lift(predictions, priors, slice(old, None))
        self._known = predictions.fits + np.log(lift)
        weights = (lift / _lift(predictions, priors, slice(old)))[:old]
        # They give the control the latest items' mix of classes, and sum to its effective size.
        self.weights: Rows = weights * weights.sum() / (weights**2).sum()

    def same_crowd(self) -> float:
        """How far the latest items have the control's annotators, where 1 is as far as interleaved samples do."""
        _, items, old, ballots, _ = self._comparison
        places = ballots.by_vote(np.arange(len(items)))
        interleaved = places * (len(items) - old) % len(items) < len(items) - old
        who = self._sample.annotators
        return (_overlap(who, places >= old) + 1e-9) / (_overlap(who, interleaved) + 1e-9)

    def judge(self, seeds: Rows) -> Verdict:
        """Fit the class, starting from each latest item's share in ``seeds``."""
        _, _, old, ballots, attention = self._comparison
        sample, shares, gains = self._sample, seeds.copy(), np.empty(len(self._known))
        sizes = (sample.annotators.max() + 1, sample.pairs.max() + 1, len(self._labels) + 1)
        habits = Habits(np.zeros(sizes[0]), np.zeros(sizes[1]), np.zeros(sizes[2]), attention.copy())
        fit_new_class(sample, habits, self._known, shares, gains)

        at_rates = np.log1p(RATES * np.expm1(np.minimum(gains, 300))[:, None])
        now, then = at_rates[old:].sum(axis=0), (at_rates[:old] * self.weights[:, None]).sum(axis=0)
        change = now.max() + then.max() - (now + then).max() if now.argmax() > then.argmax() else 0
        votes = ballots.by_vote(np.concatenate([np.zeros(old), shares + 1e-12]))
        said = np.bincount(sample.labels, votes, 2) / votes.sum()
        shown = np.flatnonzero(said >= LEAST_SHOWN_SHARE)
        second = np.bincount(sample.annotators, votes * (sample.labels == np.argsort(said)[-2]))
        return Verdict(
            shares=shares,
            gain=float(now.max()),
            change=float(change),
            signature=dict(zip(self._labels[shown].tolist(), said[shown].round(4).tolist(), strict=True)),
            attention=float(np.average(attention, weights=votes) / attention[: ballots.starts[old]].mean()),
            loudest=float(second.max() / (second.sum() + 1e-300)),
        )
