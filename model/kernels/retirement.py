"""When an item needs no more votes, or an expert's."""

from crowdtally.model.kernels.compiler import inlined
from crowdtally.model.kernels.layout import (
    ESCALATED,
    ITEM_ESCALATED,
    ITEM_REOPENED,
    ITEM_RETIRED,
    NONE,
    OPEN,
    RETIRED_BY_EXPERT,
    RETIRED_CONFIDENT,
    RETIRED_EXHAUSTED,
    Row,
    State,
)
from crowdtally.model.kernels.tracking import emit, touch_item

# A retired item reopens only once its doubt is this many times the rule's, so that it does not flap at the threshold.
DOUBT_TO_REOPEN = 2.0


@inlined
def rule_of(state: State, item: Row) -> Row:
    return state.known.rules[0 if item.label == NONE else state.known.labels[item.label].rule]


@inlined
def _due_status(item: Row, rule: Row, lenient: bool) -> int:
    doubt = 1 - rule.confidence  # negative where the rule has no confidence
    if lenient and item.status == RETIRED_CONFIDENT:
        doubt = max(doubt, min(DOUBT_TO_REOPEN * doubt, (1 + doubt) / 2))
    if item.votes >= rule.min_votes and not item.tied and 1 - item.confidence <= doubt:
        return RETIRED_CONFIDENT
    if item.votes < rule.max_votes:
        return OPEN
    if not rule.escalate:
        return RETIRED_EXHAUSTED
    return RETIRED_BY_EXPERT if item.expert_votes > 0 else ESCALATED


@inlined
def judge(state: State, slot: int, lenient: bool) -> None:
    """Apply an item's rule, ``lenient`` unless the rule or the label is new. Gold is neither retired nor reopened."""
    totals, item = state.counts.totals, state.items.rows[slot]
    before = item.status
    status = OPEN if item.gold != NONE else _due_status(item, rule_of(state, item), lenient)
    if status == before:
        return
    item.status = status
    totals.statuses[before] -= before != OPEN
    totals.statuses[status] += status != OPEN
    touch_item(state, slot)
    if item.gold != NONE:
        return
    if status > ESCALATED:
        if before <= ESCALATED:
            emit(state, ITEM_RETIRED, slot, NONE)
        return
    if before != OPEN:
        emit(state, ITEM_REOPENED, slot, NONE)
    if status == ESCALATED:
        emit(state, ITEM_ESCALATED, slot, NONE)
