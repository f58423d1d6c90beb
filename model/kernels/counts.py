"""The sums that are derived from items and votes. Counting with sign −1 is the exact inverse of counting with +1."""

from typing import cast

import numpy as np

from crowdtally.model.kernels.cells import CROWD, claim_cell, label_key, row_key
from crowdtally.model.kernels.compiler import inlined
from crowdtally.model.kernels.layout import ACTIVE, KEPT, NONE, VOTED, Row, State
from crowdtally.model.kernels.tracking import outdate_annotator, outdate_class, touch_vote

# A plain int would be a literal to numba, which would compile each function that takes it once for each value.
ADD, REMOVE = cast(int, np.int64(1)), cast(int, np.int64(-1))
EVENTS_OF_ONE_STEP = 4


@inlined
def has_room(state: State, index: int, whole: bool) -> bool:
    """Whether the tables can take one more vote on an item, and a rescoring of it if ``whole``."""
    totals = state.totals[0]
    totals.cells_wanted = 3 * KEPT * ((state.items[index].rows if whole else 0) + 1) + 1
    return bool(
        totals.cells_wanted <= totals.cells_free
        and totals.class_rows + VOTED <= len(state.classes)
        and totals.events + EVENTS_OF_ONE_STEP <= len(state.events)
    )


@inlined
def count_vote(state: State, item: Row, index: int, sign: int) -> None:
    """Count one vote under each of its item's classes: the N of the paper's equation 12."""
    vote = state.votes[index]
    if vote.label == NONE or not item.teaches or index < state.totals[0].faded:
        return
    cells, totals, annotator = state.cells, state.totals[0], state.annotators[vote.annotator]
    for slot in range(KEPT):
        amount = sign * item.shares[slot]
        if amount == 0:
            continue
        class_id, class_label = item.classes[slot], item.class_labels[slot]
        crowd, own = state.classes[class_id], claim_cell(cells, totals, row_key(vote.annotator, class_id))
        own.count += amount
        crowd.judged += amount
        if vote.label == class_label:
            own.agreed += amount
            crowd.agreed += amount
            annotator.agreed += amount
            totals.agreed += amount
        else:
            claim_cell(cells, totals, label_key(vote.annotator, class_id, vote.label)).count += amount
            claim_cell(cells, totals, label_key(CROWD, class_id, vote.label)).count += amount
        if class_label != NONE:  # Nobody can be wrong about a class that has no label.
            annotator.judged += amount
            totals.judged += amount
    outdate_annotator(state, vote.annotator)


@inlined
def count_item(state: State, item: Row, sign: int) -> None:
    """Count an item and all its votes."""
    for slot in range(KEPT):
        if item.classes[slot] != NONE:
            state.classes[item.classes[slot]].weight += sign * item.shares[slot]
            state.totals[0].weight += sign * item.shares[slot]
            outdate_class(state, item.classes[slot])
    if item.classes[0] != NONE:
        state.classes[item.classes[0]].members += sign
        state.classes[item.classes[0]].support += sign * item.support
    index = item.first_vote
    while index != NONE:
        count_vote(state, item, index, sign)
        index = state.votes[index].next


@inlined
def tally_vote(state: State, item: Row, vote: Row, sign: int) -> None:
    """Count a vote in the plain tallies, which do not depend on its item's classes."""
    if vote.label == NONE:
        return
    totals, label, annotator = state.totals[0], state.labels[vote.label], state.annotators[vote.annotator]
    totals.labels += (label.votes + sign > 0) - (label.votes > 0)
    totals.annotators += (annotator.votes + sign > 0) - (annotator.votes > 0)
    totals.votes += sign
    label.votes += sign
    annotator.votes += sign
    item.votes += sign
    outdate_annotator(state, vote.annotator)


@inlined
def due_label(state: State, vote: Row) -> int:
    """The label that a vote should count for, by the settings, aliases and bans as they now are."""
    typed = vote.first if state.totals[0].keep_first else vote.last
    if typed == NONE or state.annotators[vote.annotator].status != ACTIVE:
        return NONE
    label: int = state.labels[typed].canonical
    return label


@inlined
def relabel_vote(state: State, item: Row, index: int, label: int) -> None:
    """Change the label that a vote counts for. The vote must be out of the counts."""
    vote = state.votes[index]
    tally_vote(state, item, vote, REMOVE)
    vote.label = label
    tally_vote(state, item, vote, ADD)
    touch_vote(state, index)
