"""Flatten items' lists into arrays, which Python turns into views in bulk."""

from crowdtally.model.kernels.compiler import entry
from crowdtally.model.kernels.layout import ERASED, EXPLAINED, NONE, Rows, State


@entry
def gather_votes(state: State, slots: Rows, ends: Rows, votes: Rows) -> None:
    """Write a column (annotator, label, weight) for each vote that is shown, and where each item's columns end."""
    end = 0
    for position in range(len(slots)):
        item = state.items.rows[slots[position]]
        index = item.first_vote
        for _ in range(min(item.rows, EXPLAINED)):
            vote = state.items.votes[index]
            if vote.label != NONE and state.known.annotators[vote.annotator].status != ERASED:
                votes[0, end], votes[1, end], votes[2, end] = vote.annotator, vote.label, vote.weight
                end += 1
            index = vote.next
        ends[position + 1] = end
