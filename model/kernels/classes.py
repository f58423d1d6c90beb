"""The life of a class in the stream.

A label's first vote *proposes* a class, which is scored and counted like any other but is not shown. It *opens* once
it has won items, and is only proposed again when it has lost them all.
"""

from crowdtally.model.kernels.compiler import inlined
from crowdtally.model.kernels.layout import EXAMPLES, NONE, NOVEL_CLASS, ONE, OPENED, PROPOSED, Row, State
from crowdtally.model.kernels.tracking import touch_class

CONFIDENT = 0.9
CONFIDENT_ITEMS_TO_OPEN = 2
# A label that has mostly been a wrong answer sweeps an item now and then by chance, so it needs more. What it has won
# is the votes on its class's items over the votes for it, which is about 1 for a real class.
LEAST_VOTES_WON, CONFIDENT_ITEMS_TO_OVERTURN = 0.25, 6
ITEMS_TO_OPEN = 20  # for projects with one vote an item, where none is ever confident


@inlined
def first_class(state: State, label: int) -> int:
    """The first of a label's classes, proposing one if it has none."""
    totals, row = state.totals[0], state.labels[label]
    if row.first_class == NONE:
        row.first_class = totals.class_rows
        state.classes[totals.class_rows].label = label
        totals.class_rows += 1
    class_id: int = row.first_class
    return class_id


@inlined
def remember_example(state: State, class_id: int, index: int) -> None:
    row = state.classes[class_id]
    for slot in range(EXAMPLES):
        if row.examples[slot] == index:
            return
    row.examples[row.next_example] = index
    row.next_example = (row.next_example + 1) % EXAMPLES
    touch_class(state, class_id)


@inlined
def open_if_earned(state: State, item: Row) -> None:
    """Open an item's best class if it is expected or has won enough items. A novel one pauses the stream."""
    totals, class_id = state.totals[0], item.classes[0]
    row = state.classes[class_id]
    if row.status != PROPOSED:
        return
    expected = (
        totals.item_rows <= totals.warm_up_items
        or item.gold != NONE
        or (row.label != NONE and state.labels[row.label].known != 0)
    )
    needed = CONFIDENT_ITEMS_TO_OPEN
    if row.label != NONE:
        won = row.members * totals.votes / max(totals.weight / ONE, 1)
        needed = needed if won >= LEAST_VOTES_WON * state.labels[row.label].votes else CONFIDENT_ITEMS_TO_OVERTURN
    if not (expected or row.confident >= needed or row.members >= ITEMS_TO_OPEN):
        return
    row.status = OPENED
    totals.open_classes += 1
    if not (expected or row.announced):
        row.novel = 1
        event = state.events[totals.events]
        event.kind, event.position, event.subject = NOVEL_CLASS, totals.position, class_id
        totals.events += 1
        totals.pause = 1
    row.announced = 1
    touch_class(state, class_id)


@inlined
def close_if_empty(state: State, class_id: int) -> None:
    if class_id != NONE and state.classes[class_id].status == OPENED and state.classes[class_id].members == 0:
        state.classes[class_id].status = PROPOSED
        state.totals[0].open_classes -= 1
        touch_class(state, class_id)
