"""Adding an item to the statistics. Its record holds what it adds, so the sign −1 is the exact inverse of +1."""

from typing import cast

import numpy as np

from crowdtally.model.kernels.cells import (
    ERROR,
    GOLD,
    MEMBER,
    PROJECT,
    ROW,
    TALLY,
    claim_cell,
    crowd_on,
    find_cell,
    key_of,
)
from crowdtally.model.kernels.compiler import inlined
from crowdtally.model.kernels.layout import ACTIVE, ERASED, KEPT, NONE, VOTED, Row, State
from crowdtally.model.kernels.tracking import changed_annotator, changed_class, changed_label, touch_vote

# A plain int would be a literal to numba, which would compile each function that takes it once for each value.
ADD, REMOVE = cast(int, np.int64(1)), cast(int, np.int64(-1))
EVENTS_OF_ONE_STEP = 4
CELLS_OF_A_VOTE = 3 * KEPT + 1


@inlined
def has_room(state: State, rows: int) -> bool:
    """Whether the tables can take one more vote, and the counting of so many rows."""
    room = state.counts.cells.room
    room.wanted = CELLS_OF_A_VOTE * (rows + 2)
    return bool(
        room.wanted <= room.free
        and state.items.places.room.free >= 2
        and state.schedule.classes + VOTED <= len(state.known.classes)
        and state.run.events + EVENTS_OF_ONE_STEP <= len(state.events)
    )


@inlined
def votes_for(state: State, question: int, label: int) -> int:
    if question == 0:
        return int(state.counts.labels[label].votes)
    return int(find_cell(state.counts.cells, PROJECT, key_of(TALLY, question, label)).count)


@inlined
def count_vote(state: State, item: Row, vote: Row, sign: int) -> None:
    """Count one vote under each of its item's classes: the N of the paper's equation 12."""
    label = max(vote.label, vote.practised)
    if label == NONE or not item.teaches or vote.arrival < state.schedule.faded:
        return
    counts, annotator = state.counts, changed_annotator(state, vote.annotator)
    agreed = judged = 0
    for place in range(KEPT):
        amount = sign * item.shares[place]
        if amount == 0:
            continue
        class_id, judges = item.classes[place], not item.patterns[place]
        crowd, own = changed_class(state, class_id), claim_cell(counts, vote.annotator, key_of(ROW, class_id, 0))
        own.count += amount
        crowd.judged += amount
        judged += amount * judges
        if judges and label == item.class_labels[place]:
            own.agreed += amount
            crowd.agreed += amount
            agreed += amount
        else:
            claim_cell(counts, vote.annotator, key_of(ERROR, class_id, label)).count += amount
            claim_cell(counts, crowd_on(class_id), key_of(ERROR, class_id, label)).count += amount
    totals = counts.questions[item.question]
    annotator.agreed += agreed
    annotator.judged += judged
    annotator.exposed += sign * item.exposure
    totals.agreed += agreed
    totals.judged += judged
    totals.exposed += sign * item.exposure


@inlined
def count_item(state: State, item: Row, sign: int) -> None:
    """Count an item and all its votes."""
    for place in range(KEPT):
        if item.classes[place] != NONE:
            row = changed_class(state, item.classes[place])
            row.weight += sign * item.shares[place]
            row.holders += sign
            state.counts.questions[item.question].weight += sign * item.shares[place]
            if place == 0:
                row.members += sign
                row.support += sign * item.support
    index = item.first_vote
    while index != NONE:
        vote = state.items.votes[index]
        count_vote(state, item, vote, sign)
        index = vote.next


@inlined
def tally_vote(state: State, item: Row, vote: Row, sign: int) -> None:
    """Count a vote in the plain tallies, which do not depend on its item's classes."""
    if vote.label == NONE:
        return
    counts, annotator = state.counts, changed_annotator(state, vote.annotator)
    totals, before = counts.questions[item.question], votes_for(state, item.question, vote.label)
    totals.labels += (before + sign > 0) - (before > 0)
    totals.votes += sign
    if item.question == 0:
        changed_label(state, vote.label).votes += sign
    else:
        claim_cell(counts, PROJECT, key_of(TALLY, item.question, vote.label)).count += sign
    counts.totals.annotators += (annotator.votes + sign > 0) - (annotator.votes > 0)
    annotator.votes += sign
    item.votes += sign


@inlined
def use_spelling(state: State, spelling: int, sign: int) -> None:
    """Count a fact that holds a spelling. After an erasure, one that no fact holds is forgotten."""
    if spelling != NONE:
        changed_label(state, spelling).uses += sign


@inlined
def count_gold(state: State, item: Row, sign: int) -> None:
    if item.gold != NONE:
        state.counts.questions[item.question].gold += sign
        claim_cell(state.counts, GOLD, key_of(MEMBER, 0, item.number)).count += sign
        use_spelling(state, item.gold, sign)


@inlined
def _canonical(state: State, spelling: int) -> int:
    return NONE if spelling == NONE else int(state.known.labels[spelling].canonical)


@inlined
def _due(state: State, vote: Row) -> int:
    if state.known.annotators[vote.annotator].status != ACTIVE:
        return NONE
    return _canonical(state, vote.first if state.options.keep_first else vote.last)


@inlined
def due_label(state: State, vote: Row) -> int:
    """The label that a vote should count for, by the settings, aliases and bans as they now are."""
    return NONE if vote.training else _due(state, vote)


@inlined
def is_current(state: State, vote: Row) -> bool:
    """Whether a vote is counted as it should be."""
    entry = vote.guess
    while entry != NONE:
        guess = state.items.entries[entry]
        if guess.counted != _canonical(state, guess.label):
            return False
        entry = guess.next
    due = _due(state, vote)
    return bool(vote.label == (NONE if vote.training else due) and vote.practised == (due if vote.training else NONE))


@inlined
def relabel_vote(state: State, item: Row, vote: Row) -> None:
    """Make a vote count as it should. It must be out of the counts."""
    tally_vote(state, item, vote, REMOVE)
    due, entry = _due(state, vote), vote.guess
    vote.label, vote.practised = (NONE, due) if vote.training else (due, NONE)
    while entry != NONE:
        guess = state.items.entries[entry]
        guess.counted, entry = _canonical(state, guess.label), guess.next
    tally_vote(state, item, vote, ADD)
    touch_vote(item, vote)


@inlined
def is_reconciled(state: State, item: Row) -> bool:
    experts, index = 0, item.first_vote
    while index != NONE:
        vote = state.items.votes[index]
        annotator = state.known.annotators[vote.annotator]
        if annotator.status == ERASED or not is_current(state, vote):
            return False
        experts, index = experts + annotator.expert * (vote.label != NONE), vote.next
    return bool(experts == item.expert_votes and item.gold_label == _canonical(state, item.gold))


@inlined
def reconcile_votes(state: State, item: Row) -> bool:
    """Make its votes and gold count as they should, and say whether any changed. It must be out of the counts."""
    gold = _canonical(state, item.gold)
    changed, experts, index = gold != item.gold_label, 0, item.first_vote
    while index != NONE:
        vote = state.items.votes[index]
        if not is_current(state, vote):
            relabel_vote(state, item, vote)
            changed = True
        if vote.label != NONE:
            experts += state.known.annotators[vote.annotator].expert
        index = vote.next
    changed = changed or experts != item.expert_votes
    item.expert_votes, item.gold_label = experts, gold
    return bool(changed)
