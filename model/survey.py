"""A bounded sample of items: their votes, and what the model predicts for each from all the others."""

from typing import NamedTuple

import numpy as np

from crowdtally.model.kernels.layout import CANDIDATES, NONE, VOTED, Rows
from crowdtally.model.kernels.survey import list_votes, predict_items
from crowdtally.model.memory import Memory
from crowdtally.model.tables import Indices

MOST_VOTES_OF_AN_ITEM = 128


class Predictions(NamedTuple):
    """For each item, the log-probability of its votes, and a row of candidate classes with their posterior."""

    fits: Rows
    classes: Rows
    posteriors: Rows

    def of_class(self, class_id: int) -> Rows:
        return np.where(self.classes == class_id, self.posteriors, 0).sum(axis=1)


def usable(memory: Memory, indices: Indices, least_votes: int = 2) -> Indices:
    """Those items that have enough votes to show a pattern, and few enough to be cheap."""
    rows = memory.items.rows
    kept: Indices = indices[(rows["votes"][indices] >= least_votes) & (rows["rows"][indices] <= MOST_VOTES_OF_AN_ITEM)]
    return kept


def predict(memory: Memory, indices: Indices, absent: Rows | None = None) -> Predictions:
    """Leave-one-out and uncalibrated. The items that ``absent`` marks are all left out at once."""
    count = len(indices)
    unproposed = min(VOTED * count, len(memory.spellings.texts))
    memory.reserve(memory.classes, int(memory.totals["class_rows"]) + unproposed)
    found = Predictions(np.empty(count), np.full((count, CANDIDATES), NONE), np.zeros((count, CANDIDATES)))
    predict_items(memory.state, indices, np.zeros(count, bool) if absent is None else absent, *found)
    return found


def votes_of(memory: Memory, indices: Indices) -> tuple[Indices, Indices, Indices, Rows]:
    """Where each item's votes start, and each vote's annotator, label and annotator's skill."""
    starts = np.zeros(len(indices) + 1, np.int64)
    np.cumsum(memory.items.rows["votes"][indices], out=starts[1:])
    annotators, labels, skills = np.empty(starts[-1], np.int64), np.empty(starts[-1], np.int64), np.empty(starts[-1])
    list_votes(memory.state, indices, annotators, labels, skills)
    return starts, annotators, labels, skills
