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
from crowdtally.model.kernels.layout import ACTIVE, KEPT, NONE, VOTED, Row, State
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
    if vote.label == NONE or not item.teaches or vote.arrival < state.schedule.faded:
        return
    counts, annotator = state.counts, changed_annotator(state, vote.annotator)
    totals = counts.questions[item.question]
    for place in range(KEPT):
        amount = sign * item.shares[place]
        if amount == 0:
            continue
        class_id, class_label = item.classes[place], item.class_labels[place]
        crowd, own = changed_class(state, class_id), claim_cell(counts, vote.annotator, key_of(ROW, class_id, 0))
        own.count += amount
        crowd.judged += amount
        if vote.label == class_label:
            own.agreed += amount
            crowd.agreed += amount
            annotator.agreed += amount
            totals.agreed += amount
        else:
            claim_cell(counts, vote.annotator, key_of(ERROR, class_id, vote.label)).count += amount
            claim_cell(counts, crowd_on(class_id), key_of(ERROR, class_id, vote.label)).count += amount
        if class_label != NONE:  # Nobody can be wrong about a class that has no label.
            annotator.judged += amount
            totals.judged += amount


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
def due_label(state: State, vote: Row) -> int:
    """The label that a vote should count for, by the settings, aliases and bans as they now are."""
    typed = vote.first if state.options.keep_first else vote.last
    if typed == NONE or state.known.annotators[vote.annotator].status != ACTIVE:
        return NONE
    label: int = state.known.labels[typed].canonical
    return label


@inlined
def relabel_vote(state: State, item: Row, vote: Row, label: int) -> None:
    """Change the label that a vote counts for. The vote must be out of the counts."""
    tally_vote(state, item, vote, REMOVE)
    vote.label = label
    tally_vote(state, item, vote, ADD)
    touch_vote(item, vote)
