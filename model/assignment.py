"""How much an annotator's vote on an item is expected to tell, worked out from the model's views.

The gain is the mutual information between the item's true label T and the vote V, H(V) − H(V | T), in bits.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from crowdtally.model.schema.views import AnnotatorView, ClassView, ItemView, Summary

Table = NDArray[np.float64]

CROWD_ERROR_STRENGTH = 10.0  # in votes: of the crowd's errors on a label on one annotator's
CLASS_STRENGTH = 10.0  # in items: of the crowd's skill and of even errors on a class's signature
NEWCOMER_GOLD, LEAST_GOLD, GOLD_HALF_LIFE = 0.3, 0.05, 20
_TINY = 1e-6


def gold_share(votes: int) -> float:
    """The share of gold among the items for an annotator who has cast this many votes.

    >>> [round(gold_share(votes), 3) for votes in (0, 20, 1000)]
    [0.3, 0.175, 0.05]
    """
    return LEAST_GOLD + (NEWCOMER_GOLD - LEAST_GOLD) * math.exp2(-votes / GOLD_HALF_LIFE)


def information(posteriors: Table, confusions: Table) -> Table:
    """The gain for each item, from P(T) as (items, truths) and P(V | T) as (truths, votes).

    >>> information(np.array([[0.5, 0.5], [1, 0]]), np.eye(2)).tolist()
    [1.0, 0.0]
    """
    gains: Table = np.maximum(_entropies(posteriors @ confusions) - posteriors @ _entropies(confusions), 0)
    return gains


def _entropies(rows: Table) -> Table:
    entropies: Table = -(rows * np.log2(np.maximum(rows, 1e-300))).sum(axis=1)
    return entropies


def _symmetric_information(skill: float, labels: int) -> float:
    """The gain where all these labels are equally likely, and so are all errors."""
    return max(math.log2(labels) + skill * math.log2(skill) + (1 - skill) * math.log2((1 - skill) / (labels - 1)), 0)


def _odds(probability: float) -> float:
    return max(probability, _TINY) / max(1 - probability, _TINY)


class Voter:
    """How one annotator is expected to vote. Without a view they are a newcomer, as skilled as the crowd.

    ``classes`` need only be the largest: a label without one is taken to be rare, and as hard as any.
    """

    def __init__(self, annotator: AnnotatorView | None, classes: Sequence[ClassView], summary: Summary) -> None:
        self._labels, self._crowd_skill = summary.labels, summary.skill
        self._skill = min(max(annotator.skill if annotator else summary.skill, _TINY), 1 - _TINY)
        self._shares: dict[str, float] = {}
        self._largest: dict[str, ClassView] = {}
        for view in sorted(classes, key=lambda view: view.items):
            if view.label is not None:
                self._shares[view.label] = self._shares.get(view.label, 0) + view.share
                self._largest[view.label] = view
        skills = sorted(annotator.classes if annotator else (), key=lambda entry: entry.votes)
        self._skills = {entry.label: entry.skill for entry in skills}
        self._errors: dict[str | None, dict[str, float]] = {}
        for confusion in annotator.confusions if annotator else ():
            errors = self._errors.setdefault(confusion.label, {})
            errors[confusion.voted] = errors.get(confusion.voted, 0) + confusion.count

    def gains(self, items: Sequence[ItemView]) -> list[float]:
        """The bits that this annotator's vote is expected to give about each item's label.

        The labels that neither a class nor one of these items names are lumped into one last row and column, so the
        cost does not grow with the project's labels.
        """
        named = [*self._shares, *(share.label for item in items for share in item.alternatives)]
        places = {label: place for place, label in enumerate(dict.fromkeys(named))}
        others = max(self._labels - len(places), 2 - len(places), 0)
        posteriors = self._posteriors(items, places, others)
        gains = information(posteriors, self._confusions(places, others))
        if others > 1:  # the chain rule: a vote also tells the lumped labels apart
            gains += posteriors[:, -1] * _symmetric_information(self._skill, others)
        found: list[float] = gains.tolist()
        return found

    def _posteriors(self, items: Sequence[ItemView], places: dict[str, int], others: int) -> Table:
        """What an item's alternatives leave over is spread over the remaining labels by their shares."""
        unclaimed = max(1 - sum(self._shares.values()), 0) + _TINY
        unclaimed /= max(len(places) + others - len(self._shares), 1)
        prior = np.array([*(self._shares.get(label, unclaimed) + _TINY for label in places), unclaimed * others])
        known, spread = np.zeros((len(items), len(prior))), np.tile(prior, (len(items), 1))
        for row, item in enumerate(items):
            for share in item.alternatives:
                known[row, places[share.label]] = share.probability + _TINY
                spread[row, places[share.label]] = 0
        spread /= np.maximum(spread.sum(axis=1, keepdims=True), 1e-300)
        posteriors: Table = known + spread * np.maximum(1 - known.sum(axis=1, keepdims=True), 0)
        posteriors /= posteriors.sum(axis=1, keepdims=True)
        return posteriors

    def _confusions(self, places: dict[str, int], others: int) -> Table:
        even = np.array([1.0] * len(places) + [others]) / (len(places) + others - 1)
        rows = np.tile(even, (len(even), 1))
        for label, place in places.items():
            rows[place, place] = 0
            right, errors = self._row(label, rows[place], places)
            rows[place] = (1 - right) * errors
            rows[place, place] = right
        rows[-1] *= 1 - self._skill
        rows[-1, -1] = 1 - rows[-1, :-1].sum()
        return rows

    def _row(self, label: str, errors: Table, places: dict[str, int]) -> tuple[float, Table]:
        """How often they name this label rightly, and how their errors on it divide, starting from even ones."""
        right = self._skill
        if (view := self._largest.get(label)) and view.signature:
            crowd = {share.label: share.probability for share in view.signature}
            # The class's ease moves their odds as it moves the crowd's, once it has enough items to be believed.
            agreed = crowd.get(label, 0) * view.items + self._crowd_skill * CLASS_STRENGTH
            ease = agreed / (view.items + CLASS_STRENGTH)
            odds = _odds(right) * _odds(ease) / _odds(self._crowd_skill)
            right = odds / (1 + odds)
            counts = {voted: share * view.items for voted, share in crowd.items()}
            errors = _shrunk(counts, label, errors, CLASS_STRENGTH, places)
        if label in self._errors:
            errors = _shrunk(self._errors[label], label, errors, CROWD_ERROR_STRENGTH, places)
        return self._skills.get(label, right), errors


def _shrunk(counts: dict[str, float], truth: str, prior: Table, strength: float, places: dict[str, int]) -> Table:
    """The shares of the wrong labels, from their counts and a Dirichlet prior."""
    shares = prior * strength
    for voted, count in counts.items():
        if voted != truth:
            shares[places.get(voted, -1)] += count
    shares /= shares.sum()
    return shares
