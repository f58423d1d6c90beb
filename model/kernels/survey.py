"""Looking at a sample of items without changing them, and seeding a class that the sample has earned."""

import math

from crowdtally.model.kernels.compiler import entry, inlined
from crowdtally.model.kernels.counts import ADD, REMOVE, count_item, has_room, votes_for
from crowdtally.model.kernels.layout import DONE, KEPT, NEEDS_ROOM, NONE, ONE, Rows, State
from crowdtally.model.kernels.scoring.candidates import choose_candidates
from crowdtally.model.kernels.scoring.one import describe_crowd, error_of, score
from crowdtally.model.kernels.tracking import touch_item


@entry
def list_votes(state: State, slots: Rows, annotators: Rows, labels: Rows, skills: Rows) -> None:
    """Write the votes that count, item after item."""
    end = 0
    for slot in slots:
        item = state.items.rows[slot]
        row = item.first_vote
        describe_crowd(state, item.question)
        while row != NONE:
            vote = state.items.votes[row]
            if vote.label != NONE:
                annotators[end], labels[end] = vote.annotator, vote.label
                skills[end] = 1 - error_of(state, vote.annotator)
                end += 1
            row = vote.next


@entry
def list_tallies(state: State, question: int, labels: Rows, votes: Rows) -> None:
    for place in range(len(labels)):
        votes[place] = votes_for(state, question, labels[place])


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
            state.known.labels[votes[vote]].tally += weights[vote]
            total += weights[vote]
        for vote in range(starts[item], starts[item + 1]):
            _lead(labels, shares, item, votes[vote], state.known.labels[votes[vote]].tally / total)
            state.known.labels[votes[vote]].tally = 0


@entry
def predict_items(state: State, slots: Rows, absent: Rows, fits: Rows, classes: Rows, posteriors: Rows) -> None:
    """Score each item, blind to its gold, against the others that are not ``absent``. The counts end as they began.

    ``fits`` gets the log-probability of its votes, and a row of the other two its candidates and their posterior. The
    last column is for the known classes that were not scored.
    """
    work = state.work
    for place in range(len(slots)):
        if absent[place]:
            count_item(state, state.items.rows[slots[place]], REMOVE)
    for place in range(len(slots)):
        item = state.items.rows[slots[place]]
        if not absent[place]:
            count_item(state, item, REMOVE)
        gold, item.gold = item.gold, NONE
        choose_candidates(state, item)
        score(state, item)
        item.gold, prior, posteriors[place, -1] = gold, 0.0, -work.unseen
        for candidate in range(work.count):
            each = work.hypotheses[candidate]
            if candidate < work.candidates:
                classes[place, candidate], posteriors[place, candidate] = each.class_id, each.posterior
            else:
                posteriors[place, -1] += each.posterior
            prior += each.prior
        fits[place] = work.log_scale + math.log(work.mass / prior)
        if not absent[place]:
            count_item(state, item, ADD)
    for place in range(len(slots)):
        if absent[place]:
            count_item(state, state.items.rows[slots[place]], ADD)


@entry
def seed_class(state: State, class_id: int, slots: Rows, shares: Rows, start: int) -> tuple[int, int]:
    """Count a share of each item for a class, in place of its least likely one. Rescoring them has to follow."""
    for place in range(start, len(slots)):
        item = state.items.rows[slots[place]]
        if not has_room(state, item.rows):
            return NEEDS_ROOM, place
        count_item(state, item, REMOVE)
        for kept in range(KEPT):
            item.shares[kept] = int(item.shares[kept] * (1 - shares[place]))
        item.classes[KEPT - 1], item.class_labels[KEPT - 1] = class_id, state.known.classes[class_id].label
        item.patterns[KEPT - 1] = state.known.classes[class_id].pattern
        item.shares[KEPT - 1] = int(shares[place] * ONE)
        count_item(state, item, ADD)
        touch_item(state, slots[place])
    return DONE, len(slots)
