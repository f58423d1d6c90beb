"""The forgetting horizon: only the latest votes say how annotators behave. Rows before ``faded`` are not counted."""

from crowdtally.model.kernels.compiler import inlined, kernel
from crowdtally.model.kernels.counts import ADD, REMOVE, count_vote
from crowdtally.model.kernels.layout import Row, State


@inlined
def due_to_fade(totals: Row) -> int:
    """How many more rows should have faded. It is negative after the horizon has grown."""
    return int((max(totals.vote_rows - totals.horizon, 0) if totals.horizon else 0) - totals.faded)


@kernel
def fade_one(state: State) -> None:
    """Move the boundary one row toward where it is due."""
    totals = state.totals[0]
    if due_to_fade(totals) > 0:
        count_vote(state, state.items[state.votes[totals.faded].item], totals.faded, REMOVE)
        totals.faded += 1
    else:
        totals.faded -= 1
        count_vote(state, state.items[state.votes[totals.faded].item], totals.faded, ADD)


@inlined
def is_past(totals: Row, item: Row) -> bool:
    """Whether all its votes have faded. How their annotators behave today says nothing about it."""
    return bool(0 <= item.last_vote < totals.faded)
