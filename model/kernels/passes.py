"""A step of a sweep, which passes over the items by number and asks for those that are not in memory."""

from crowdtally.model.kernels.classes import close_if_empty
from crowdtally.model.kernels.compiler import entry, inlined
from crowdtally.model.kernels.counts import ADD, REMOVE, count_item, due_label, has_room
from crowdtally.model.kernels.forgetting import due_to_fade, fade_one, is_past, lacks_arrival
from crowdtally.model.kernels.items import reconcile_votes, rescore, shows_old_classes
from crowdtally.model.kernels.layout import (
    COLD,
    DONE,
    ERASED,
    KEPT,
    NEEDS_ARRIVALS,
    NEEDS_ITEMS,
    NEEDS_ROOM,
    NONE,
    PAUSED,
    Row,
    State,
)
from crowdtally.model.kernels.lookahead import expect_revisit
from crowdtally.model.kernels.retirement import judge
from crowdtally.model.kernels.tracking import touch_item
from crowdtally.model.kernels.votes import remove_vote

# RECOUNT moves the counts to the corrected votes and classes, and marks the items; only then does SETTLE rescore
# them, so that no item is scored against a half-corrected crowd.
RECOUNT, SETTLE, REFIT, JUDGE, RENAME, FADE = range(6)

REFIT_TOLERANCE = 1e-4
RESCORING_COST = 4  # of a vote, where looking at one costs 1


@inlined
def _needs_recount(state: State, item: Row) -> bool:
    experts, index = 0, item.first_vote
    while index != NONE:
        vote = state.items.votes[index]
        annotator = state.known.annotators[vote.annotator]
        if due_label(state, vote) != vote.label or annotator.status == ERASED:
            return True
        if vote.label != NONE:
            experts += annotator.expert
            if vote.guess != NONE:  # Any of its labels may have been renamed.
                return True
        index = vote.next
    if item.gold != NONE and state.known.labels[item.gold].canonical != item.label:
        return True
    return experts != item.expert_votes or shows_old_classes(state, item)


@inlined
def _has_renamed_annotator(state: State, item: Row) -> bool:
    votes, index = state.items.votes, item.first_vote
    while index != NONE and not state.known.annotators[votes[index].annotator].renamed:
        index = votes[index].next
    return bool(index != NONE)


@inlined
def _recount(state: State, slot: int) -> None:
    item, classes = state.items.rows[slot], state.known.classes
    count_item(state, item, REMOVE)
    old_class, old_label = item.classes[0], item.class_labels[0]
    for place in range(KEPT):
        if item.classes[place] != NONE:
            while classes[item.classes[place]].successor != NONE:
                item.classes[place] = classes[item.classes[place]].successor
            item.class_labels[place] = classes[item.classes[place]].label
    before, row = NONE, item.first_vote
    while row != NONE:
        vote = state.items.votes[row]
        following, label = vote.next, due_label(state, vote)
        if vote.label == old_label and label != NONE and label != vote.label and label != item.class_labels[0]:
            # Votes that made the class have left it. Counted under it, they would pass for a habitual confusion.
            for place in range(KEPT):
                item.shares[place] = 0
        if state.known.annotators[vote.annotator].status == ERASED:
            remove_vote(state, slot, row, before)
        else:
            before = row
        row = following
    reconcile_votes(state, item)
    count_item(state, item, ADD)
    close_if_empty(state, old_class)
    item.marked = 1
    touch_item(state, slot)


@inlined
def _fade(state: State, start: int, end: int) -> tuple[int, int]:
    """Follow a change of the horizon. This pass goes by votes, so it stays at ``start`` until it is done."""
    while due_to_fade(state) != 0:
        if state.run.budget <= 0:
            return DONE, start
        if not has_room(state, 0):
            return NEEDS_ROOM, start
        if lacks_arrival(state, state.schedule.faded - (due_to_fade(state) < 0)):
            return NEEDS_ARRIVALS, start
        state.run.budget -= 1
        fade_one(state)
    return DONE, end


@entry
def run_pass(state: State, mode: int, start: int, end: int) -> tuple[int, int]:
    """Work on the items from ``start`` until ``end`` or until the budget is spent. Return why and where it stopped."""
    run = state.run
    if mode == FADE:
        return _fade(state, start, end)
    for number in range(start, end):
        slot = state.items.slots[number]
        if run.pause:
            return PAUSED, number
        if run.budget <= 0:
            return DONE, number
        if slot == COLD:
            run.wanted = number
            return NEEDS_ITEMS, number
        if slot == NONE:
            run.budget -= 1
            continue
        item = state.items.rows[slot]
        if not has_room(state, 0 if mode == JUDGE else item.rows):
            return NEEDS_ROOM, number
        run.budget -= 1
        if mode == JUDGE:
            judge(state, slot, False)
        elif mode == RENAME:
            run.budget -= item.rows
            if _has_renamed_annotator(state, item):
                touch_item(state, slot)
        elif mode == RECOUNT:
            run.budget -= item.rows
            if _needs_recount(state, item):
                run.budget -= RESCORING_COST * item.rows
                _recount(state, slot)
        elif (mode == REFIT and not is_past(state, item)) or item.marked or shows_old_classes(state, item):
            run.budget -= RESCORING_COST * (item.rows + 1)
            expect_revisit(state, number)
            rescore(state, slot, REFIT_TOLERANCE)
    return PAUSED if run.pause else DONE, end
