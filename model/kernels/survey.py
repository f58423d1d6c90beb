"""Looking at a sample of items without changing them, and seeding a class that the sample has earned."""

import math

from crowdtally.model.kernels.candidates import choose_candidates
from crowdtally.model.kernels.compiler import entry, inlined
from crowdtally.model.kernels.counts import ADD, REMOVE, count_item, has_room
from crowdtally.model.kernels.layout import DONE, KEPT, NEEDS_ROOM, NONE, ONE, Rows, State
from crowdtally.model.kernels.scoring import score, skill_evidence
from crowdtally.model.kernels.tracking import touch_item

MOST_SURVEYED_VOTES = 128  # of one item


@entry
def list_votes(state: State, indices: Rows, annotators: Rows, labels: Rows, skills: Rows) -> None:
    """Write the votes that count, item after item."""
    end = 0
    for index in indices:
        row = state.items[index].first_vote
        while row != NONE:
            vote = state.votes[row]
            if vote.label != NONE:
                right, judged = skill_evidence(state.totals[0], state.annotators[vote.annotator])
                annotators[end], labels[end], skills[end] = vote.annotator, vote.label, right / judged
                end += 1
            row = vote.next


@entry
def list_latest_items(state: State, found: Rows) -> tuple[int, int]:
    """Write the items that were last voted on, the latest first. Return how many, and the first vote row looked at."""
    count, row = 0, state.totals[0].vote_rows
    while count < len(found) and row > max(state.totals[0].vote_rows - MOST_SURVEYED_VOTES * len(found), 0):
        row -= 1
        index = state.votes[row].item
        if index != NONE and state.items[index].last_vote == row and state.items[index].votes > 1:
            found[count] = index
            count += 1
    return count, row


@inlined
def _lead(labels: Rows, shares: Rows, item: int, label: int, share: float) -> None:
    """Put a label among an item's leading ones, the largest first."""
    for place in range(labels.shape[1]):
        if share > shares[item, place]:
            labels[item, place], label = label, labels[item, place]
            shares[item, place], share = share, shares[item, place]


@entry
def lead_labels(state: State, starts: Rows, votes: Rows, weights: Rows, labels: Rows, shares: Rows) -> None:
    """Write each item's leading labels, and their shares of its weighted votes."""
    for item in range(len(labels)):
        total = 0.0
        for vote in range(starts[item], starts[item + 1]):
            state.labels[votes[vote]].tally += weights[vote]
            total += weights[vote]
        for vote in range(starts[item], starts[item + 1]):
            _lead(labels, shares, item, votes[vote], state.labels[votes[vote]].tally / total)
            state.labels[votes[vote]].tally = 0


@entry
def predict_items(state: State, indices: Rows, absent: Rows, fits: Rows, classes: Rows, posteriors: Rows) -> None:
    """Score each item, blind to its gold, against the others that are not ``absent``. The counts end as they began.

    ``fits`` gets the log-probability of its votes, and a row of the other two its candidates and their posterior. The
    last column is for the known classes that were not scored.
    """
    work = state.work[0]
    for place in range(len(indices)):
        if absent[place]:
            count_item(state, state.items[indices[place]], REMOVE)
    for place in range(len(indices)):
        item = state.items[indices[place]]
        if not absent[place]:
            count_item(state, item, REMOVE)
        gold, item.gold = item.gold, NONE
        choose_candidates(state, item)
        score(state, item)
        item.gold, prior = gold, work.prior[work.candidates]
        for candidate in range(work.candidates):
            classes[place, candidate], posteriors[place, candidate] = work.classes[candidate], work.posterior[candidate]
            prior += work.prior[candidate]
        posteriors[place, -1] = work.posterior[work.candidates] - work.unseen
        fits[place] = work.log_scale + math.log(work.mass / prior)
        if not absent[place]:
            count_item(state, item, ADD)
    for place in range(len(indices)):
        if absent[place]:
            count_item(state, state.items[indices[place]], ADD)


@entry
def seed_class(state: State, class_id: int, indices: Rows, shares: Rows, start: int) -> tuple[int, int]:
    """Count a share of each item for a class, in place of its least likely one. Rescoring them has to follow."""
    for place in range(start, len(indices)):
        item = state.items[indices[place]]
        if not has_room(state, indices[place], True):
            return NEEDS_ROOM, place
        count_item(state, item, REMOVE)
        for slot in range(KEPT):
            item.shares[slot] = int(item.shares[slot] * (1 - shares[place]))
        item.classes[KEPT - 1], item.class_labels[KEPT - 1] = class_id, state.classes[class_id].label
        item.shares[KEPT - 1] = int(shares[place] * ONE)
        count_item(state, item, ADD)
        touch_item(state, indices[place])
    return DONE, len(indices)
