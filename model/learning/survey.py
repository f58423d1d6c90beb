"""A bounded sample of items: their votes, and what the model predicts for each from all the others."""

from typing import NamedTuple

import numpy as np

from crowdtally.model.kernels.layout import CANDIDATES, NONE, VOTED, Rows
from crowdtally.model.kernels.survey import MOST_SURVEYED_VOTES, list_latest_items, list_votes, predict_items
from crowdtally.model.state.memory import Memory
from crowdtally.model.state.tables import Indices


class Predictions(NamedTuple):
    """For each item, the log-probability of its votes, and a row of candidate classes with their posterior.

    The last column has no class. Its probability is that of the known classes that were not scored.
    """

    fits: Rows
    classes: Rows
    posteriors: Rows

    def of_class(self, class_id: int) -> Rows:
        return np.where(self.classes == class_id, self.posteriors, 0).sum(axis=1)


class Ballots(NamedTuple):
    """Item i has the votes from ``starts[i]`` to ``starts[i + 1]``. The rest is by vote."""

    starts: Indices
    annotators: Indices
    labels: Indices
    skills: Rows

    def by_vote(self, by_item: Rows) -> Rows:
        return np.repeat(by_item, np.diff(self.starts))


def usable(memory: Memory, indices: Indices, least_votes: int = 2) -> Indices:
    """Those items that have enough votes to show a pattern, and few enough to be cheap."""
    rows = memory.items.rows
    kept: Indices = indices[(rows["votes"][indices] >= least_votes) & (rows["rows"][indices] <= MOST_SURVEYED_VOTES)]
    return kept


def latest(memory: Memory, most: int) -> tuple[Indices, int]:
    """The items that were last voted on, and the vote row before which every other item has all its votes."""
    found = np.empty(most, np.int64)
    count, boundary = list_latest_items(memory.state, found)
    return usable(memory, found[:count][::-1]), boundary


def spread(memory: Memory, most: int, end: int, start: int = 0) -> Indices:
    """The items of votes that are evenly spread over the rows from ``start`` to ``end``."""
    count = max(min(most, end - start), 0)
    items = np.unique(memory.votes.rows["item"][start + np.arange(count) * (end - start) // max(count, 1)])
    return usable(memory, items[items != NONE].astype(np.int64))


def predict(memory: Memory, indices: Indices, absent: Rows | None = None) -> Predictions:
    """Leave-one-out and uncalibrated. The items that ``absent`` marks are all left out at once."""
    count, shape = len(indices), (len(indices), CANDIDATES + 1)
    unproposed = min(VOTED * count, len(memory.spellings.texts))
    memory.reserve(memory.classes, int(memory.totals["class_rows"]) + unproposed)
    found = Predictions(np.empty(count), np.full(shape, NONE), np.zeros(shape))
    predict_items(memory.state, indices, np.zeros(count, bool) if absent is None else absent, *found)
    return found


def popularity(memory: Memory, labels: Indices) -> Rows:
    """Each label's share of the votes, as ``kernels.scoring`` smooths it."""
    return (memory.labels.rows["votes"][labels] + 1) / (memory.totals["votes"] + memory.totals["labels"] + 1)


def ballots(memory: Memory, indices: Indices) -> Ballots:
    starts = np.zeros(len(indices) + 1, np.int64)
    np.cumsum(memory.items.rows["votes"][indices], out=starts[1:])
    found = Ballots(starts, np.empty(starts[-1], np.int64), np.empty(starts[-1], np.int64), np.empty(starts[-1]))
    list_votes(memory.state, indices, *found[1:])
    return found
