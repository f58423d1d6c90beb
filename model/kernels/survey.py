"""Looking at a sample of items without changing them, and seeding a class that the sample has earned."""

import math

from crowdtally.model.kernels.candidates import choose_candidates
from crowdtally.model.kernels.compiler import entry
from crowdtally.model.kernels.counts import ADD, REMOVE, count_item, has_room
from crowdtally.model.kernels.layout import DONE, KEPT, NEEDS_ROOM, NONE, ONE, Rows, State
from crowdtally.model.kernels.scoring import score, skill_evidence
from crowdtally.model.kernels.tracking import touch_item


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
def predict_items(state: State, indices: Rows, absent: Rows, fits: Rows, classes: Rows, posteriors: Rows) -> None:
    """Score each item, blind to its gold, against the others that are not ``absent``. The counts end as they began.

    ``fits`` gets the log-probability of its votes, and a row of the other two its candidates and their posterior.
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
