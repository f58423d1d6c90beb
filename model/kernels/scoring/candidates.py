"""Which classes are worth scoring for an item. This bounds the cost of a vote, however many classes there are."""

from crowdtally.model.kernels.classes import first_class
from crowdtally.model.kernels.compiler import inlined
from crowdtally.model.kernels.layout import CANDIDATES, COMMON, MERGED, NONE, VOTED, Row, Rows, State


@inlined
def _tally(labels: Rows, label: int, amount: float, head: int) -> int:
    """Add to a label's tally, and return the head of the list of tallied labels."""
    row = labels[label]
    if row.tally == 0:
        row.next_tallied, head = head, label
    row.tally += amount
    return head


@inlined
def _rank_voted_labels(state: State, item: Row) -> None:
    """Leave the item's commonest labels in ``work``, the commonest first."""
    labels, work = state.known.labels, state.work
    head, index = NONE, item.first_vote
    while index != NONE:
        vote = state.items.votes[index]
        index = vote.next
        if vote.label != NONE and vote.guess == NONE:
            head = _tally(labels, vote.label, 1.0, head)
        elif vote.label != NONE:
            entry = vote.guess
            while entry != NONE:
                guess = state.items.entries[entry]
                head, entry = _tally(labels, labels[guess.label].canonical, guess.probability, head), guess.next
    work.voted = 0
    while head != NONE:
        row, place = labels[head], work.voted
        while place > 0 and (
            row.tally > work.voted_tallies[place - 1]
            or (row.tally == work.voted_tallies[place - 1] and row.rank < labels[work.voted_labels[place - 1]].rank)
        ):
            work.voted_labels[place] = work.voted_labels[place - 1]
            work.voted_tallies[place] = work.voted_tallies[place - 1]
            place -= 1
        work.voted_labels[place], work.voted_tallies[place] = head, row.tally
        work.voted = min(work.voted + 1, VOTED)
        row.tally, head = 0, row.next_tallied


@inlined
def _nominate(work: Row, class_id: int, tally: float) -> None:
    for candidate in range(work.candidates):
        if work.classes[candidate] == class_id:
            return
    if work.candidates < CANDIDATES:
        work.classes[work.candidates], work.tallies[work.candidates] = class_id, tally
        work.candidates += 1


@inlined
def choose_candidates(state: State, item: Row) -> None:
    """Leave in ``work`` the classes of the gold label, or else those of the voted labels and the common classes."""
    work = state.work
    if item.gold != NONE:
        work.voted, work.voted_labels[0], work.voted_tallies[0] = 1, state.known.labels[item.gold].canonical, 1
    else:
        _rank_voted_labels(state, item)
    work.candidates = 0
    for place in range(work.voted):
        class_id = first_class(state, work.voted_labels[place])
        while class_id != NONE:
            _nominate(work, class_id, work.voted_tallies[place])
            class_id = state.known.classes[class_id].sibling
    if item.gold == NONE and work.voted > 0:
        for place in range(COMMON):
            class_id = state.known.questions[item.question].common[place]
            if class_id != NONE and state.known.classes[class_id].status != MERGED:
                _nominate(work, class_id, 0.0)
