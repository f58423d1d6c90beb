"""Passes over all the items: a step of a sweep, and the rebuilding of the counts after a restore."""

from crowdtally.model.kernels.classes import close_if_empty
from crowdtally.model.kernels.compiler import entry, inlined
from crowdtally.model.kernels.counts import ADD, REMOVE, count_item, due_label, has_room, tally_vote
from crowdtally.model.kernels.forgetting import due_to_fade, fade_one, is_past
from crowdtally.model.kernels.items import reconcile_votes, rescore, shows_old_classes
from crowdtally.model.kernels.layout import DONE, ERASED, KEPT, NEEDS_ROOM, NONE, PAUSED, Row, State
from crowdtally.model.kernels.lookahead import expect_revisit
from crowdtally.model.kernels.retirement import judge
from crowdtally.model.kernels.tracking import touch_item
from crowdtally.model.kernels.votes import link_vote, remove_vote

# RECOUNT moves the counts to the corrected votes and classes, and marks the items; only then does SETTLE rescore
# them, so that no item is scored against a half-corrected crowd.
RECOUNT, SETTLE, REFIT, JUDGE, RENAME, FADE = range(6)

REFIT_TOLERANCE = 1e-4
RESCORING_COST = 4  # of a vote, where looking at one costs 1


@inlined
def _needs_recount(state: State, item: Row) -> bool:
    experts, index = 0, item.first_vote
    while index != NONE:
        vote = state.votes[index]
        annotator = state.annotators[vote.annotator]
        if due_label(state, vote) != vote.label or annotator.status == ERASED:
            return True
        if vote.label != NONE:
            experts += annotator.expert
            if vote.guess != NONE:  # Any of its labels may have been renamed.
                return True
        index = vote.next
    if item.gold != NONE and state.labels[item.gold].canonical != item.label:
        return True
    return experts != item.expert_votes or shows_old_classes(state, item)


@inlined
def _has_renamed_annotator(state: State, item: Row) -> bool:
    index = item.first_vote
    while index != NONE and not state.annotators[state.votes[index].annotator].renamed:
        index = state.votes[index].next
    return bool(index != NONE)


@inlined
def _recount(state: State, index: int) -> None:
    item = state.items[index]
    count_item(state, item, REMOVE)
    old_class, old_label = item.classes[0], item.class_labels[0]
    for slot in range(KEPT):
        if item.classes[slot] != NONE:
            while state.classes[item.classes[slot]].successor != NONE:
                item.classes[slot] = state.classes[item.classes[slot]].successor
            item.class_labels[slot] = state.classes[item.classes[slot]].label
    before, row = NONE, item.first_vote
    while row != NONE:
        vote = state.votes[row]
        following, label = vote.next, due_label(state, vote)
        if vote.label == old_label and label != NONE and label != vote.label and label != item.class_labels[0]:
            # Votes that made the class have left it. Counted under it, they would pass for a habitual confusion.
            for slot in range(KEPT):
                item.shares[slot] = 0
        if state.annotators[vote.annotator].status == ERASED:
            remove_vote(state, row, before)
        else:
            before = row
        row = following
    reconcile_votes(state, item)
    count_item(state, item, ADD)
    close_if_empty(state, old_class)
    item.marked = 1
    touch_item(state, index)


@inlined
def _fade(state: State, start: int, end: int) -> tuple[int, int]:
    """Follow a change of the horizon. This pass goes by votes, so it stays at ``start`` until it is done."""
    totals = state.totals[0]
    while due_to_fade(totals) != 0:
        if totals.budget <= 0:
            return DONE, start
        if not has_room(state, start, False):
            return NEEDS_ROOM, start
        totals.budget -= 1
        fade_one(state)
    return DONE, end


@entry
def run_pass(state: State, mode: int, start: int, end: int) -> tuple[int, int]:
    """Work on the items from ``start`` until ``end`` or until the budget is spent. Return why and where it stopped."""
    totals = state.totals[0]
    if mode == FADE:
        return _fade(state, start, end)
    for index in range(start, end):
        item = state.items[index]
        if totals.pause:
            return PAUSED, index
        if totals.budget <= 0:
            return DONE, index
        if not has_room(state, index, mode != JUDGE):
            return NEEDS_ROOM, index
        totals.budget -= 1
        if item.deleted:
            continue
        if mode == JUDGE:
            judge(state, index, False)
        elif mode == RENAME:
            totals.budget -= item.rows
            if _has_renamed_annotator(state, item):
                touch_item(state, index)
        elif mode == RECOUNT:
            totals.budget -= item.rows
            if _needs_recount(state, item):
                totals.budget -= RESCORING_COST * item.rows
                _recount(state, index)
        elif (mode == REFIT and not is_past(totals, item)) or item.marked or shows_old_classes(state, item):
            totals.budget -= RESCORING_COST * (item.rows + 1)
            expect_revisit(state, index)
            rescore(state, index, REFIT_TOLERANCE)
    return PAUSED if totals.pause else DONE, end


@entry
def relink(state: State, start: int) -> tuple[int, int]:
    """Rebuild the lists of votes and the plain tallies."""
    totals = state.totals[0]
    totals.cells_wanted = 1
    for index in range(start, totals.vote_rows):
        if totals.cells_free < 1:
            return NEEDS_ROOM, index
        vote = state.votes[index]
        if vote.item != NONE:
            link_vote(state, index)
            tally_vote(state, state.items[vote.item], vote, ADD)
    return DONE, totals.vote_rows


@entry
def count_all(state: State, start: int) -> tuple[int, int]:
    """Rebuild the count tables."""
    for index in range(start, state.totals[0].item_rows):
        if not has_room(state, index, True):
            return NEEDS_ROOM, index
        expect_revisit(state, index)
        count_item(state, state.items[index], ADD)
    return DONE, state.totals[0].item_rows
