"""Prefetching. In a large project most of a vote's time is spent waiting for memory. None of this changes a result."""

from crowdtally.model.kernels.cells import ERROR, ROW, crowd_on, expect_cell, key_of
from crowdtally.model.kernels.compiler import inlined, prefetch
from crowdtally.model.kernels.layout import KEPT, NONE, Cells, Row, Rows, State

MOST_VOTES = 8
CELLS_IN_CACHE = 30_000


@inlined
def _expect_count(cells: Cells, annotator: int, label: int, class_id: int, class_label: int) -> None:
    expect_cell(cells, annotator, key_of(ROW, class_id, 0))
    if label != class_label:
        expect_cell(cells, annotator, key_of(ERROR, class_id, label))
        expect_cell(cells, crowd_on(class_id), key_of(ERROR, class_id, label))


@inlined
def _expect_vote(state: State, item: Row, annotator: int, label: int) -> None:
    prefetch(state.counts.annotators, annotator)
    prefetch(state.known.annotators, annotator)
    for place in range(KEPT):
        if item.classes[place] == NONE:
            break
        _expect_count(state.counts.cells, annotator, label, item.classes[place], item.class_labels[place])


@inlined
def _expect_item(state: State, slot: int, new_label: int) -> None:
    """Start loading what rescoring an item will read, with the class of a label that it is about to get."""
    cells, known = state.counts.cells, state.known
    if len(cells.rows) < CELLS_IN_CACHE:
        return
    item = state.items.rows[slot]
    for place in range(KEPT):
        if item.classes[place] != NONE:
            prefetch(known.classes, item.classes[place])
            prefetch(state.counts.classes, item.classes[place])
            prefetch(known.labels, item.class_labels[place])
            prefetch(state.counts.labels, item.class_labels[place])
    row = item.first_vote
    for _ in range(min(item.rows, MOST_VOTES)):
        vote = state.items.votes[row]
        _expect_vote(state, item, vote.annotator, vote.label)
        if new_label != NONE and new_label != item.label:
            _expect_count(cells, vote.annotator, vote.label, known.labels[new_label].first_class, new_label)
        row = vote.next


@inlined
def expect_votes(state: State, inputs: Rows, position: int) -> None:
    """Start loading what the next few votes will read, each step once the one that it depends on has arrived."""
    if position + 4 >= inputs.shape[1]:
        return
    items, known, counts = state.items, state.known, state.counts
    prefetch(items.rows, inputs[0, position + 4])
    prefetch(counts.annotators, inputs[1, position + 4])
    prefetch(known.labels, inputs[2, position + 4])
    prefetch(counts.labels, inputs[2, position + 4])

    item, class_id = items.rows[inputs[0, position + 2]], known.labels[inputs[2, position + 2]].first_class
    prefetch(items.votes, item.first_vote)
    prefetch(items.votes, item.last_vote)
    prefetch(known.classes, class_id)
    prefetch(counts.classes, class_id)

    slot, annotator, label = inputs[0, position + 1], inputs[1, position + 1], inputs[2, position + 1]
    _expect_item(state, slot, label)
    _expect_vote(state, items.rows[slot], annotator, label)
    expect_cell(counts.cells, annotator, key_of(ROW, known.labels[label].first_class, 0))


@inlined
def expect_revisit(state: State, number: int) -> None:
    """Items are revisited in order, so the one after ``number`` is next."""
    items = state.items
    if number + 3 < state.schedule.items and min(items.slots[number + 1], items.slots[number + 2]) >= 0:
        _expect_item(state, items.slots[number + 1], NONE)
        prefetch(items.votes, items.rows[items.slots[number + 2]].first_vote)
        prefetch(items.rows, items.slots[number + 3])
