"""The loop over a batch of inputs. It returns to its driver whenever it needs something, and resumes where it was."""

from crowdtally.model.kernels.classes import close_if_empty
from crowdtally.model.kernels.compiler import entry, inlined, kernel
from crowdtally.model.kernels.counts import ADD, REMOVE, count_item, count_vote, due_label, has_room, relabel_vote
from crowdtally.model.kernels.forgetting import due_to_fade, fade_one, is_past
from crowdtally.model.kernels.items import ALWAYS, rescore
from crowdtally.model.kernels.layout import (
    DONE,
    KEPT,
    LISTED,
    NEEDS_ROOM,
    NO_TIME,
    NONE,
    OPEN,
    PAUSED,
    UPKEEP,
    Row,
    Rows,
    State,
)
from crowdtally.model.kernels.lookahead import expect_revisit, expect_votes
from crowdtally.model.kernels.retirement import judge, rule_of
from crowdtally.model.kernels.tracking import touch_item, touch_vote
from crowdtally.model.kernels.votes import (
    drop_guess,
    find_vote,
    new_vote,
    record_guess,
    record_vote,
    record_withdrawal,
    remove_vote,
)

VOTE, WITHDRAW, GUESS, GOLD, RESCORE, DELETE = range(6)

VOTES_PER_REVISIT = 4
YOUNG_VOTES = 32_768  # A young project is learning fast, and revisits more often.
REVISIT_TOLERANCE = 0.005
GROWTH_TO_RESCORE = 8  # A busy item is rescored when this fraction of it, one in so many, has changed.


@inlined
def _is_due(state: State, item: Row, annotator: int) -> bool:
    """Whether this change rescores the item, or is only counted."""
    return bool(
        item.rows <= LISTED
        or (item.unscored + 1) * GROWTH_TO_RESCORE > item.rows
        or item.votes <= 2
        or state.annotators[annotator].expert
        or item.votes + 1 == rule_of(state, item).max_votes
    )


@inlined
def _record(state: State, operation: int, item: int, annotator: int, label: int, time: int) -> int:
    """Store a vote, a withdrawal or a guess. Return its row, or NONE where nothing that counts has changed."""
    index = find_vote(state, item, annotator)
    if index == NONE:
        if operation == WITHDRAW and time == NO_TIME:
            return NONE
        index = new_vote(state, item, annotator)
    vote, changed = state.votes[index], False
    if operation == GUESS:
        changed = record_guess(state, vote)
    elif operation == WITHDRAW:
        record_withdrawal(vote, time)
    elif record_vote(vote, label, time) and vote.guess != NONE:
        drop_guess(state, vote)
        changed = True
    touch_vote(state, index)
    return index if changed or due_label(state, vote) != vote.label else NONE


@kernel
def _count_only(state: State, index: int) -> None:
    """Count a changed vote under the classes that its busy item already has."""
    vote = state.votes[index]
    item = state.items[vote.item]
    count_vote(state, item, index, REMOVE)
    relabel_vote(state, item, index, due_label(state, vote))
    count_vote(state, item, index, ADD)
    touch_item(state, vote.item)
    judge(state, vote.item, True)


@kernel
def _delete(state: State, index: int) -> None:
    totals, item = state.totals[0], state.items[index]
    count_item(state, item, REMOVE)
    close_if_empty(state, item.classes[0])
    while item.first_vote != NONE:
        remove_vote(state, item.first_vote, NONE)
    for slot in range(KEPT):
        item.classes[slot], item.class_labels[slot], item.posterior[slot], item.shares[slot] = NONE, NONE, 0, 0
    totals.gold -= item.gold != NONE
    totals.statuses[item.status] -= item.status != OPEN
    item.deleted, item.status, item.gold, item.label = 1, OPEN, NONE, NONE
    touch_item(state, index)


@entry
def run_stream(state: State, operation: int, inputs: Rows, start: int) -> tuple[int, int]:
    """Apply ``inputs``, whose rows are items, annotators, labels and times, from column ``start``.

    Return why it stopped and where to resume. What follows from an input (a revisit, a pause, upkeep) is done before
    the next input and before DONE, so it does not matter where a batch ends.
    """
    totals, position = state.totals[0], start
    while True:
        if totals.pause:
            return PAUSED, position
        if operation <= GUESS and totals.clock >= totals.revisit_at:
            index = totals.revisit_cursor % totals.item_rows
            if not has_room(state, index, True):
                return NEEDS_ROOM, position
            # A busy item's revisit is paid for by a longer wait, which bounds the cost of a vote.
            wait = min(1 + totals.clock // YOUNG_VOTES, VOTES_PER_REVISIT)
            totals.revisit_at = totals.clock + max(wait, wait * state.items[index].rows // VOTES_PER_REVISIT**2)
            totals.revisit_cursor = index + 1
            if not (state.items[index].deleted or is_past(totals, state.items[index])):
                rescore(state, index, REVISIT_TOLERANCE)
            expect_revisit(state, index)
            continue
        if operation <= GOLD and totals.clock >= totals.upkeep_at:
            return UPKEEP, position
        if position == inputs.shape[1]:
            return DONE, position

        index, annotator, label = inputs[0, position], inputs[1, position], inputs[2, position]
        if operation == VOTE:
            expect_votes(state, inputs, position)
        item = state.items[index]
        due = operation > GUESS or _is_due(state, item, annotator)
        if not has_room(state, index, due):
            return NEEDS_ROOM, position
        totals.position = position
        totals.item_rows = max(totals.item_rows, index + 1)
        if operation <= GUESS:
            vote = _record(state, operation, index, annotator, label, inputs[3, position])
            if vote != NONE:
                totals.clock += 1
                item.unscored += 1
                if due:
                    rescore(state, index, ALWAYS)
                else:
                    _count_only(state, vote)
            if due_to_fade(totals) > 0:
                fade_one(state)
        elif operation == DELETE:
            _delete(state, index)
        elif operation == RESCORE or label != item.gold:
            if operation == GOLD:
                totals.gold += (label != NONE) - (item.gold != NONE)
                totals.clock += 1
                item.gold = label
            rescore(state, index, ALWAYS)
        position += 1
