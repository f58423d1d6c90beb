"""What kernels leave for their driver: the events, and lists of the rows that changed.

A row is *touched* when it has to be saved, and *stale* when its view has to be rendered. A list is threaded through a
field of its rows, so marking is O(1), marking twice is free, and a list that nobody collects takes no memory. A head
holds the first row plus one. A link holds the next head plus one, or 0 if unmarked.
"""

import math

from crowdtally.model.kernels.compiler import entry, inlined, kernel
from crowdtally.model.kernels.layout import CHUNK, NONE, NUMBER, PART, SINGLE, Items, Row, Rows, State


@inlined
def touch_record(state: State, slot: int) -> None:
    run, item = state.run, state.items.rows[slot]
    if item.touched == 0:
        item.touched, run.touched_items = run.touched_items + 1, slot + 1


@inlined
def touch_item(state: State, slot: int) -> None:
    """Its view has changed too."""
    touch_record(state, slot)
    state.items.rows[slot].outdated = 1


@inlined
def touch_vote(item: Row, vote: Row) -> None:
    """Note which of a busy item's further records holds a vote. The item has to be touched as well."""
    chunk = vote.place // CHUNK
    if chunk > 0:
        item.first_chunk = min(item.first_chunk, chunk) if item.first_chunk else chunk
        item.last_chunk = max(item.last_chunk, chunk)


@inlined
def touch_class(state: State, class_id: int) -> None:
    run, row = state.run, state.known.classes[class_id]
    if row.touched == 0:
        row.touched, run.touched_classes = run.touched_classes + 1, class_id + 1


@inlined
def changed_class(state: State, class_id: int) -> Row:
    """A class's counts, noted as touched and stale."""
    run, row = state.run, state.counts.classes[class_id]
    if row.touched == 0:
        row.touched, run.touched_class_counts = run.touched_class_counts + 1, class_id + 1
    if row.stale == 0:
        row.stale, run.stale_classes = run.stale_classes + 1, class_id + 1
    return row


@inlined
def changed_annotator(state: State, annotator: int) -> Row:
    """An annotator's counts, noted as touched and stale."""
    run, row = state.run, state.counts.annotators[annotator]
    if row.touched == 0:
        row.touched, run.touched_annotator_counts = run.touched_annotator_counts + 1, annotator + 1
    if row.stale == 0:
        row.stale, run.stale_annotators = run.stale_annotators + 1, annotator + 1
    return row


@inlined
def changed_label(state: State, label: int) -> Row:
    """A spelling's counts, noted as touched."""
    run, row = state.run, state.counts.labels[label]
    if row.touched == 0:
        row.touched, run.touched_label_counts = run.touched_label_counts + 1, label + 1
    return row


@entry
def collect(words: Rows, column: int, head: int, found: Rows) -> tuple[int, int]:
    """Unmark a list's rows until ``found`` is full of them. Return how many there were, and the list's new head."""
    count = 0
    while head != 0 and count < len(found):
        found[count] = head - 1
        head = words[found[count], column] - 1
        words[found[count], column] = 0
        count += 1
    return count, head


@kernel
def emit_answer(items: Items, run: Row, events: Rows, item: Row, kind: int) -> None:
    """Spell out an item's set or number for the event that follows. The first part only says that there is one."""
    if item.answered:
        first, index = events[run.events], item.first_entry
        first.kind, first.label, first.value = kind, NONE, item.estimate if item.kind == NUMBER else math.nan
        run.events += 1
        while index != NONE:
            if items.entries[index].chosen:
                events[run.events].kind, events[run.events].label = kind, items.entries[index].label
                run.events += 1
            index = items.entries[index].next


@inlined
def emit(state: State, kind: int, slot: int, previous: int) -> None:
    """Record an event about an item as it now stands."""
    run, item = state.run, state.items.rows[slot]
    if item.kind != SINGLE:
        emit_answer(state.items, run, state.events, item, PART)
    event = state.events[run.events]
    run.events += 1
    event.kind = kind
    event.position = run.position
    event.subject = slot
    event.label = item.label
    event.previous = previous
    event.votes = item.votes
    event.status = item.status
    event.confidence = item.confidence
