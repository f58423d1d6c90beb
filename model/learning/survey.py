"""A bounded sample of items: their votes, and what the model predicts for each from all the others."""

from typing import NamedTuple

import numpy as np

from crowdtally.model.kernels.layout import CANDIDATES, NONE, VOTED, Rows
from crowdtally.model.kernels.survey import list_tallies, list_votes, predict_items
from crowdtally.model.state.memory import Memory
from crowdtally.model.state.tables import Indices

MOST_SURVEYED_VOTES = 128  # of one item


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


def usable(memory: Memory, slots: Indices, least_votes: int = 2) -> Indices:
    """Those items that have enough votes to show a pattern, and few enough to be cheap."""
    rows = memory.items.rows
    kept: Indices = slots[(rows["votes"][slots] >= least_votes) & (rows["rows"][slots] <= MOST_SURVEYED_VOTES)]
    return kept


def latest(memory: Memory, most: int) -> tuple[Indices, int]:
    """The items that were last voted on, and the arrival number before which every other item has all its votes."""
    end, found = int(memory.schedule["arrivals"]), np.empty(0, np.int64)
    floor, step = max(end - MOST_SURVEYED_VOTES * most, 0), 8 * most
    while end > floor and len(found) < most:
        arrivals = np.arange(end - 1, max(end - step, floor) - 1, -1)
        slots = memory.items.slots_of(memory.items.arrivals.items_of(arrivals))
        rows = memory.items.rows
        last = np.flatnonzero((slots != NONE) & (rows["latest"][slots] == arrivals) & (rows["votes"][slots] > 1))
        last = last[: most - len(found)]
        found = np.concatenate([found, slots[last]])
        end, step = int(arrivals[last[-1] if len(found) == most else -1]), 2 * step
    return usable(memory, found[::-1]), end


def spread(memory: Memory, most: int, end: int, start: int = 0) -> Indices:
    """The items of votes that are evenly spread over the arrivals from ``start`` to ``end``."""
    count = max(min(most, end - start), 0)
    numbers = memory.items.arrivals.items_of(start + np.arange(count) * (end - start) // max(count, 1))
    return usable(memory, memory.items.existing(np.unique(numbers)))


def predict(memory: Memory, slots: Indices, absent: Rows | None = None) -> Predictions:
    """Leave-one-out and uncalibrated. The items that ``absent`` marks are all left out at once."""
    count, shape = len(slots), (len(slots), CANDIDATES + 1)
    unproposed = min(VOTED * count, len(memory.register.spellings.texts))
    memory.reserve_classes(unproposed)
    found = Predictions(np.empty(count), np.full(shape, NONE), np.zeros(shape))
    predict_items(memory.state, slots, np.zeros(count, bool) if absent is None else absent, *found)
    return found


def votes_for(memory: Memory, question: int, labels: Rows) -> Indices:
    votes = np.empty(len(labels), np.int64)
    list_tallies(memory.state, question, labels.astype(np.int64), votes)
    return votes


def popularity(memory: Memory, question: int, labels: Indices) -> Rows:
    """Each label's share of the votes, as ``kernels.scoring`` smooths it."""
    totals = memory.statistics.questions.rows[question]
    return (votes_for(memory, question, labels) + 1) / (totals["votes"] + totals["labels"] + 1)


def ballots(memory: Memory, slots: Indices) -> Ballots:
    starts = np.zeros(len(slots) + 1, np.int64)
    np.cumsum(memory.items.rows["votes"][slots], out=starts[1:])
    found = Ballots(starts, np.empty(starts[-1], np.int64), np.empty(starts[-1], np.int64), np.empty(starts[-1]))
    list_votes(memory.state, slots, *found[1:])
    return found
