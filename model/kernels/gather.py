"""Flatten items' lists into arrays, which Python turns into views in bulk."""

from crowdtally.model.kernels.compiler import entry
from crowdtally.model.kernels.layout import EXPLAINED, NONE, Items, Rows


@entry
def gather_votes(items: Items, slots: Rows, ends: Rows, votes: Rows) -> None:
    """Write a column (annotator, label, weight) for each vote that is shown, and where each item's columns end."""
    end = 0
    for position in range(len(slots)):
        item = items.rows[slots[position]]
        index = item.first_vote
        for _ in range(min(item.rows, EXPLAINED)):
            vote = items.votes[index]
            if vote.label != NONE:
                votes[0, end], votes[1, end], votes[2, end] = vote.annotator, vote.label, vote.weight
                end += 1
            index = vote.next
        ends[position + 1] = end


@entry
def gather_entries(items: Items, slots: Rows, ends: Rows, found: Rows) -> None:
    """Write the rows of each item's entries as far as ``found`` goes, and where each item's end."""
    end = 0
    for position in range(len(slots)):
        index = items.rows[slots[position]].first_entry
        while index != NONE:
            if end < len(found):
                found[end] = index
            end, index = end + 1, items.entries[index].next
        ends[position + 1] = end
