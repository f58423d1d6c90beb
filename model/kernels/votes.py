"""The facts: one row for each annotator of an item, with their first and last vote and their latest withdrawal."""

from crowdtally.model.kernels.cells import claim_cell, find_cell, pair_key
from crowdtally.model.kernels.compiler import inlined
from crowdtally.model.kernels.counts import relabel_vote
from crowdtally.model.kernels.layout import EXPLAINED, GUESSED, LISTED, NO_TIME, NONE, UNSCORED, Row, State
from crowdtally.model.kernels.tracking import touch_guess, touch_vote


@inlined
def find_vote(state: State, item: int, annotator: int) -> int:
    index: int = state.items[item].first_vote
    for _ in range(LISTED):
        if index == NONE or state.votes[index].annotator == annotator:
            return index
        index = state.votes[index].next
    return int(find_cell(state.cells, pair_key(item, annotator)).count) - 1


@inlined
def link_vote(state: State, index: int) -> None:
    """Put a row at the end of its item's list, and at the head of its annotator's."""
    vote = state.votes[index]
    item, annotator = state.items[vote.item], state.annotators[vote.annotator]
    if item.rows == 0:
        item.first_vote = index
    else:
        state.votes[item.last_vote].next = index
    if item.rows >= LISTED:
        claim_cell(state.cells, state.totals[0], pair_key(vote.item, vote.annotator)).count = index + 1
    item.last_vote = index
    item.rows += 1
    vote.next, vote.earlier, annotator.latest_vote = NONE, annotator.latest_vote, index


@inlined
def _clear(vote: Row) -> None:
    vote.first = vote.last = NONE
    vote.first_time = vote.last_time = NO_TIME


@inlined
def new_vote(state: State, item: int, annotator: int) -> int:
    totals = state.totals[0]
    index: int = totals.vote_rows
    totals.vote_rows += 1
    vote = state.votes[index]
    _clear(vote)
    vote.item, vote.annotator, vote.label, vote.guess, vote.withdrawn_time = item, annotator, NONE, NONE, NO_TIME
    link_vote(state, index)
    return index


@inlined
def record_vote(vote: Row, label: int, time: int) -> bool:
    """Later means by time where both have one, and otherwise by position. Say whether it is now the last vote."""
    timed = time != NO_TIME
    if timed and time < vote.withdrawn_time:
        return False
    if vote.first == NONE or (timed and time < vote.first_time):
        vote.first, vote.first_time = label, time
    if timed and time < vote.last_time:
        return False
    vote.last, vote.last_time = label, time
    return True


@inlined
def record_withdrawal(vote: Row, time: int) -> None:
    vote.withdrawn_time = max(vote.withdrawn_time, time)
    if time == NO_TIME or time >= vote.last_time:
        vote.withdrawn_time = max(vote.withdrawn_time, vote.last_time)
        _clear(vote)
    elif vote.first_time <= time:
        vote.first, vote.first_time = vote.last, vote.last_time


@inlined
def record_guess(state: State, vote: Row) -> bool:
    """Make the probabilities in ``work`` this vote, and say whether they differ from what it was."""
    totals, work = state.totals[0], state.work[0]
    if vote.guess == NONE:
        vote.guess = totals.guess_rows
        totals.guess_rows += 1
    guess, changed = state.guesses[vote.guess], False
    for slot in range(GUESSED):
        label, probability = work.guess_labels[slot], work.guess_probabilities[slot]
        changed = changed or guess.labels[slot] != label or guess.probabilities[slot] != probability
        guess.labels[slot], guess.probabilities[slot] = label, probability
    touch_guess(state, vote.guess)
    _clear(vote)
    vote.first = vote.last = guess.labels[0]
    return changed


@inlined
def drop_guess(state: State, vote: Row) -> None:
    guess = state.guesses[vote.guess]
    for slot in range(GUESSED):
        guess.labels[slot], guess.probabilities[slot] = NONE, 0
    touch_guess(state, vote.guess)
    vote.guess = NONE


@inlined
def remove_vote(state: State, index: int, before: int) -> None:
    """Unlink a row, which follows ``before``, and blank it. Its item must be out of the counts."""
    vote = state.votes[index]
    item = state.items[vote.item]
    relabel_vote(state, item, index, NONE)
    find_cell(state.cells, pair_key(vote.item, vote.annotator)).count = 0
    if before == NONE:
        item.first_vote = vote.next
    else:
        state.votes[before].next = vote.next
    if item.last_vote == index:
        item.last_vote = before
    item.rows -= 1
    for place in range(EXPLAINED):
        item.weights[place] = UNSCORED
    if vote.guess != NONE:
        drop_guess(state, vote)
    _clear(vote)
    vote.item, vote.annotator, vote.withdrawn_time = NONE, NONE, NO_TIME
    touch_vote(state, index)
