"""Whether a class is really two, and whether two are really one. One test answers both: does dividing it gain?"""

from typing import NamedTuple

import numpy as np

from crowdtally.model.kernels.layout import NONE, ONE, OPENED, Rows
from crowdtally.model.kernels.mixtures import Sample, fit_halves
from crowdtally.model.learning import survey
from crowdtally.model.state import classes
from crowdtally.model.state.memory import Memory
from crowdtally.model.state.tables import Indices

SAMPLED_ITEMS, SAMPLED_VOTES = 4096, 32_768
LEAST_WEIGHT = 0.05  # of an item, to count as a member at all
DISTINCT_LABELS = 7  # The rarer labels of a class are taken as one.
LEAST_MEMBERS, LEAST_MEMBERS_OF_A_HALF = 100, 20
GAIN_TO_SPLIT, GAIN_TO_STAY_APART = 15.0, 0.0
CHANCE_MARGIN = 2.0  # Fitting gains something even on shuffled votes. This many times that gain is not counted.
MOST_CLASSES_OF_A_LABEL = 3
HALF_STRENGTHS = (8.0, 1e6)  # The halves may differ for some annotators, or for all alike.
DOMINANT_SHARE, LARGEST_PANEL = 2 / 3, 16  # of the project's items, and annotators
SURE, MOST_CONTESTED = 0.95, 0.02


class Division(NamedTuple):
    """A class in two halves. ``shares`` is each item's in the second, and ``lead`` how far its label leads there."""

    items: Indices
    shares: Rows
    sizes: tuple[float, float]
    gain: float
    lead: float


class Split(NamedTuple):
    """Each item's share in a second class for a label. Unless ``narrow``, it may win items from other labels."""

    items: Indices
    shares: Rows
    narrow: bool


def _shuffled(ballots: survey.Ballots) -> survey.Ballots:
    """Each annotator's labels, dealt anew over their items. Their habits stay, and what items have in common goes."""
    scattered = (np.arange(len(ballots.labels), dtype=np.uint64) ** 2 * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)
    labels = np.empty_like(ballots.labels)
    labels[np.argsort(ballots.annotators, kind="stable")] = ballots.labels[np.lexsort((scattered, ballots.annotators))]
    return ballots._replace(labels=labels)


class Review:
    """A sample of the whole project, with the classes that its items have."""

    def __init__(self, memory: Memory, question: int) -> None:
        self._memory, self._question = memory, question
        totals, schedule = memory.statistics.questions.rows[question], memory.schedule
        most = min(SAMPLED_ITEMS, SAMPLED_VOTES * int(totals["items"]) // max(int(totals["votes"]), 1))
        self._items = survey.spread(memory, question, max(most, 1), int(schedule["arrivals"]))
        self._predictions = survey.predict(memory, self._items)

    def _panel(self) -> float:
        """How many equally busy annotators would share the votes as these do."""
        votes = np.unique(survey.ballots(self._memory, self._items).annotators, return_counts=True)[1]
        return float(votes.sum() ** 2 / (votes**2).sum())

    def divide(self, weights: Rows, shares: Rows | None, label: int, *, shuffle: bool = False) -> Division:
        """Without ``shares`` to start from, the second half starts as the items with fewest votes for the label."""
        members = weights >= LEAST_WEIGHT
        items, weights = self._items[members], weights[members]
        ballots = survey.ballots(self._memory, items)
        if shuffle:
            ballots = _shuffled(ballots)
        if shares is None:
            agreement = np.add.reduceat(ballots.labels == label, ballots.starts[:-1]) / np.diff(ballots.starts)
            shares = np.where(agreement < np.average(agreement, weights=weights), 0.9, 0.1)
        else:
            shares = shares[members]
        who = np.unique(ballots.annotators, return_inverse=True)[1]
        labels, said, votes = np.unique(ballots.labels, return_inverse=True, return_counts=True)
        what = np.minimum(np.argsort(np.argsort(-votes, kind="stable")), DISTINCT_LABELS)[said]
        sample = Sample(ballots.starts, who, what, what, ballots.skills, np.bincount(what) / len(what))
        fitted = [shares.copy() for _ in HALF_STRENGTHS]
        gains = [
            fit_halves(sample, np.zeros((who.max() + 2, what.max() + 2, 2)), strength, weights, each)
            for strength, each in zip(HALF_STRENGTHS, fitted, strict=True)
        ]
        gain, shares = max(gains), fitted[np.argmax(gains)] * weights
        second = np.bincount(said, ballots.by_vote(shares))
        lead = second[labels == label].sum() / (second[labels != label].max(initial=0) + 1e-9)
        return Division(items, shares, (float((weights - shares).sum()), float(shares.sum())), gain, float(lead))

    def split(self, class_id: int) -> Split | None:
        """A second class widens a label at its neighbours' expense, and votes cannot say whether that is right.

        So a class splits only where it contests no items, or where it holds most of a small panel's project. A mistake
        that a few annotators share passes for skill, and the items that such a class contests are likely its own.
        """
        rows, weights = self._memory.register.classes.rows, self._predictions.of_class(class_id)
        label = int(rows["label"][class_id])
        family = classes.classes_of(self._memory, label, self._question)
        if weights.sum() < LEAST_MEMBERS or len(family) >= MOST_CLASSES_OF_A_LABEL:
            return None
        of_label = sum(map(self._predictions.of_class, family), np.zeros(len(weights)))
        dominant = len(family) == 1 and weights.mean() >= DOMINANT_SHARE and self._panel() <= LARGEST_PANEL
        contested = np.count_nonzero((of_label > 1 - SURE) & (of_label < SURE)) / of_label.sum()
        if not dominant and contested > MOST_CONTESTED:
            return None
        division = self.divide(weights, None, label)
        if division.gain < GAIN_TO_SPLIT or min(division.sizes) < LEAST_MEMBERS_OF_A_HALF or division.lead <= 1:
            return None
        if division.gain < GAIN_TO_SPLIT + CHANCE_MARGIN * self.divide(weights, None, label, shuffle=True).gain:
            return None
        if not dominant:
            return Split(division.items, division.shares, narrow=True)
        items = self._memory.items.rows[self._items]
        shares = np.where(items["classes"] == class_id, items["shares"], 0).sum(axis=1) / ONE
        members = weights >= LEAST_WEIGHT
        shares[members] *= division.shares / weights[members]
        return Split(self._items, shares, narrow=False)

    def nearest(self, class_id: int) -> int:
        """The first class of its label, or else the open class that its items would otherwise have, or NONE."""
        rows, predictions = classes.class_rows(self._memory), self._predictions
        if not rows["pattern"][class_id]:
            family = classes.classes_of(self._memory, rows["label"][class_id], self._question)
            return next((each for each in family if each != class_id and not rows["pattern"][each]), NONE)
        overlap = predictions.posteriors * predictions.of_class(class_id)[:, None]
        rivals = (predictions.classes != NONE) & (predictions.classes != class_id)
        overlaps = np.bincount(predictions.classes[rivals], overlap[rivals], len(rows)) * (rows["status"] == OPENED)
        return int(overlaps.argmax()) if overlaps.max() > 0 else NONE

    def is_redundant(self, class_id: int, nearest: int) -> bool:
        """Whether one class predicts the items of these two as well. Too few sampled items leave them apart."""
        own, other = self._predictions.of_class(class_id), self._predictions.of_class(nearest)
        if min(own.sum(), other.sum()) < LEAST_MEMBERS_OF_A_HALF:
            return False
        label = int(self._memory.register.classes.rows["label"][class_id])
        division = self.divide(own + other, own / (own + other + 1e-300), label)
        return division.gain < GAIN_TO_STAY_APART

    def members(self, class_id: int) -> Indices:
        found: Indices = self._items[self._predictions.of_class(class_id) >= LEAST_WEIGHT]
        return found
