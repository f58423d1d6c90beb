"""Prefetching. In a large project most of a vote's time is spent waiting for memory. None of this changes a result."""

from crowdtally.model.kernels.cells import CROWD, expect_cell, label_key, row_key
from crowdtally.model.kernels.compiler import inlined, prefetch
from crowdtally.model.kernels.layout import KEPT, NONE, Row, Rows, State

MOST_VOTES = 8
CELLS_IN_CACHE = 30_000


@inlined
def _expect_count(cells: Rows, annotator: int, label: int, class_id: int, class_label: int) -> None:
    expect_cell(cells, row_key(annotator, class_id))
    if label != class_label:
        expect_cell(cells, label_key(annotator, class_id, label))
        expect_cell(cells, label_key(CROWD, class_id, label))


@inlined
def _expect_vote(state: State, item: Row, annotator: int, label: int) -> None:
    prefetch(state.annotators, annotator)
    for slot in range(KEPT):
        if item.classes[slot] == NONE:
            break
        _expect_count(state.cells, annotator, label, item.classes[slot], item.class_labels[slot])


@inlined
def _expect_item(state: State, index: int, new_label: int) -> None:
    """Start loading what rescoring an item will read, with the class of a label that it is about to get."""
    if len(state.cells) < CELLS_IN_CACHE:
        return
    item = state.items[index]
    for slot in range(KEPT):
        if item.classes[slot] != NONE:
            prefetch(state.classes, item.classes[slot])
            prefetch(state.labels, item.class_labels[slot])
    row = item.first_vote
    for _ in range(min(item.rows, MOST_VOTES)):
        vote = state.votes[row]
        _expect_vote(state, item, vote.annotator, vote.label)
        if new_label != NONE and new_label != item.label:
            _expect_count(state.cells, vote.annotator, vote.label, state.labels[new_label].first_class, new_label)
        row = vote.next


@inlined
def expect_votes(state: State, inputs: Rows, position: int) -> None:
    """Start loading what the next few votes will read, each step once the one that it depends on has arrived."""
    if position + 4 >= inputs.shape[1]:
        return
    prefetch(state.items, inputs[0, position + 4])
    prefetch(state.annotators, inputs[1, position + 4])
    prefetch(state.labels, inputs[2, position + 4])

    item = state.items[inputs[0, position + 2]]
    prefetch(state.votes, item.first_vote)
    prefetch(state.votes, item.last_vote)
    prefetch(state.classes, state.labels[inputs[2, position + 2]].first_class)

    index, annotator, label = inputs[0, position + 1], inputs[1, position + 1], inputs[2, position + 1]
    _expect_item(state, index, label)
    _expect_vote(state, state.items[index], annotator, label)
    expect_cell(state.cells, row_key(annotator, state.labels[label].first_class))


@inlined
def expect_revisit(state: State, index: int) -> None:
    """Items are revisited in order, so the one after ``index`` is next."""
    _expect_item(state, min(index + 1, state.totals[0].item_rows - 1), NONE)
    prefetch(state.votes, state.items[min(index + 2, state.totals[0].item_rows - 1)].first_vote)
    prefetch(state.items, index + 3)
