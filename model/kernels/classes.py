"""The life of a class in the stream.

A label's first vote *proposes* a class, which is scored and counted like any other but is not shown. It *opens* once
it has won items, and is only proposed again when it has lost them all.
"""

import math

from crowdtally.model.kernels.compiler import inlined, kernel
from crowdtally.model.kernels.counts import votes_for
from crowdtally.model.kernels.layout import EXAMPLES, NONE, NOVEL_CLASS, ONE, OPENED, PROPOSED, Row, State
from crowdtally.model.kernels.scoring.rule import skill_evidence
from crowdtally.model.kernels.tracking import touch_class

CONFIDENT = 0.9
LEAST_LEAD, MOST_SUPPORT, SUPPORT_TO_OPEN = 1.5, 5, 8  # in log-odds; no one item is enough
# A label that has mostly been a wrong answer sweeps an item now and then by chance, so it needs more. What it has won
# is the votes on its class's items over the votes for it, which is about 1 for a real class.
LEAST_VOTES_WON, SUPPORT_TO_OVERTURN = 0.25, 30
ITEMS_TO_OPEN = 20  # for projects with one vote an item, where none is ever confident


@inlined
def first_class(state: State, label: int) -> int:
    """The first of a label's classes, proposing one if it has none."""
    schedule, row = state.schedule, state.known.labels[label]
    if row.first_class == NONE:
        row.first_class = schedule.classes
        state.known.classes[schedule.classes].label = label
        touch_class(state, schedule.classes)
        schedule.classes += 1
    class_id: int = row.first_class
    return class_id


@kernel
def _lead(state: State, item: Row, label: int) -> float:
    """The log-odds by which a label leads an item's votes, if a wrong answer is equally likely to be any label."""
    open_classes, work = state.known.questions[item.question].open_classes, state.work
    own = rival = 0.0
    for place in range(work.voted):
        weight, index = 0.0, item.first_vote
        while index != NONE:
            vote = state.items.votes[index]
            if vote.label == work.voted_labels[place]:
                right, judged = skill_evidence(state, item.question, vote.annotator)
                weight += math.log(right / (judged - right) * max(open_classes, 1))
            index = vote.next
        if work.voted_labels[place] == label:
            own = weight
        else:
            rival = max(rival, weight)
    return own - rival


@inlined
def support_of(state: State, item: Row) -> int:
    """What an item that is sure of its best class adds toward opening it, and 1 once it is open.

    A label that nobody has used surprises every known class, so the posterior alone would trust a few careless votes.
    """
    if not item.teaches or item.classes[0] == NONE or state.work.surest < CONFIDENT:
        return 0
    if state.known.classes[item.classes[0]].status != PROPOSED or item.class_labels[0] == NONE:
        return 1
    return int(min(max(_lead(state, item, item.class_labels[0]) - LEAST_LEAD, 0), MOST_SUPPORT))


@inlined
def remember_example(state: State, class_id: int, number: int) -> None:
    row = state.known.classes[class_id]
    for place in range(EXAMPLES):
        if row.examples[place] == number:
            return
    row.examples[row.next_example] = number
    row.next_example = (row.next_example + 1) % EXAMPLES
    touch_class(state, class_id)


@inlined
def open_if_earned(state: State, item: Row) -> None:
    """Open an item's best class if it is expected or has won enough items. A novel one pauses the stream."""
    run, totals, class_id = state.run, state.counts.questions[item.question], item.classes[0]
    row, counts = state.known.classes[class_id], state.counts.classes[class_id]
    if row.status != PROPOSED:
        return
    expected = (
        state.schedule.items <= state.options.warm_up_items
        or item.gold != NONE
        or (row.label != NONE and state.known.labels[row.label].known != 0)
    )
    needed = SUPPORT_TO_OPEN
    if row.label != NONE:
        won = counts.members * totals.votes / max(totals.weight / ONE, 1)
        needed = needed if won >= LEAST_VOTES_WON * votes_for(state, item.question, row.label) else SUPPORT_TO_OVERTURN
    if not (expected or counts.support >= needed or counts.members >= ITEMS_TO_OPEN):
        return
    row.status = OPENED
    state.known.questions[item.question].open_classes += 1
    if not (expected or row.announced):
        row.novel = 1
        event = state.events[run.events]
        event.kind, event.position, event.subject = NOVEL_CLASS, run.position, class_id
        run.events += 1
        run.pause = 1
    row.announced = 1
    touch_class(state, class_id)


@inlined
def close_if_empty(state: State, class_id: int) -> None:
    if (
        class_id != NONE
        and state.known.classes[class_id].status == OPENED
        and state.counts.classes[class_id].members == 0
    ):
        state.known.classes[class_id].status = PROPOSED
        state.known.questions[state.known.classes[class_id].question].open_classes -= 1
        touch_class(state, class_id)
