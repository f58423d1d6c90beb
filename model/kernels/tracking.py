"""What kernels leave for their driver: the events, and lists of the rows that changed.

A list is threaded through a field of its rows, so marking is O(1), marking twice is free, and a list that nobody
collects takes no memory. A head holds the first row plus one. A link holds the next head plus one, or 0 if unmarked.
"""

from crowdtally.model.kernels.compiler import entry, inlined
from crowdtally.model.kernels.layout import Rows, State


@inlined
def touch_item(state: State, index: int) -> None:
    totals, item = state.totals[0], state.items[index]
    if item.touched == 0:
        item.touched, totals.touched_items = totals.touched_items + 1, index + 1


@inlined
def touch_vote(state: State, index: int) -> None:
    totals, vote = state.totals[0], state.votes[index]
    if vote.touched == 0:
        vote.touched, totals.touched_votes = totals.touched_votes + 1, index + 1


@inlined
def touch_guess(state: State, index: int) -> None:
    totals, guess = state.totals[0], state.guesses[index]
    if guess.touched == 0:
        guess.touched, totals.touched_guesses = totals.touched_guesses + 1, index + 1


@inlined
def touch_class(state: State, index: int) -> None:
    totals, row = state.totals[0], state.classes[index]
    if row.touched == 0:
        row.touched, totals.touched_classes = totals.touched_classes + 1, index + 1


@inlined
def outdate_class(state: State, index: int) -> None:
    totals, row = state.totals[0], state.classes[index]
    if row.stale == 0:
        row.stale, totals.stale_classes = totals.stale_classes + 1, index + 1


@inlined
def outdate_annotator(state: State, index: int) -> None:
    totals, annotator = state.totals[0], state.annotators[index]
    if annotator.stale == 0:
        annotator.stale, totals.stale_annotators = totals.stale_annotators + 1, index + 1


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


@inlined
def emit(state: State, kind: int, index: int, previous: int) -> None:
    """Record an event about an item as it now stands."""
    totals, item = state.totals[0], state.items[index]
    event = state.events[totals.events]
    totals.events += 1
    event.kind = kind
    event.position = totals.position
    event.subject = index
    event.label = item.label
    event.previous = previous
    event.votes = item.votes
    event.status = item.status
    event.confidence = item.confidence
