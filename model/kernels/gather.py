"""Flatten what views show into arrays, which Python turns into structs in bulk."""

from crowdtally.model.kernels.cells import CROWD, find_cell, label_key
from crowdtally.model.kernels.compiler import entry, inlined
from crowdtally.model.kernels.layout import ERASED, EXAMPLES, EXPLAINED, KEPT, NONE, Row, Rows, State


@inlined
def _gather_alternatives(item: Row, rows: Rows, start: int) -> int:
    """Write (label, probability) from ``start``, the likeliest first, and return where they end."""
    end = start
    for slot in range(KEPT):
        label, probability, repeated = item.class_labels[slot], 0.0, False
        for other in range(KEPT):
            if item.class_labels[other] == label:
                probability += item.posterior[other]
                repeated = repeated or other < slot
        if label != NONE and not repeated:
            place = end
            while place > start and rows[1, place - 1] < probability:
                rows[0, place], rows[1, place] = rows[0, place - 1], rows[1, place - 1]
                place -= 1
            rows[0, place], rows[1, place] = label, probability
            end += 1
    return end


@entry
def gather_items(state: State, indices: Rows, ends: Rows, alternatives: Rows, classes: Rows, votes: Rows) -> None:
    """Fill the three tables, a column for each entry, and note in ``ends`` where each item's entries end."""
    alternative_end = class_end = vote_end = 0
    for position in range(len(indices)):
        item = state.items[indices[position]]
        alternative_end = _gather_alternatives(item, alternatives, alternative_end)
        for slot in range(KEPT):
            if item.opened[slot]:
                classes[0, class_end] = item.classes[slot]
                classes[1, class_end] = item.class_labels[slot]
                classes[2, class_end] = item.posterior[slot]
                class_end += 1
        index = item.first_vote
        for place in range(min(item.rows, EXPLAINED)):
            vote = state.votes[index]
            if vote.label != NONE and state.annotators[vote.annotator].status != ERASED:
                votes[0, vote_end], votes[1, vote_end] = vote.annotator, vote.label
                votes[2, vote_end] = item.weights[place]
                vote_end += 1
            index = vote.next
        ends[0, position + 1], ends[1, position + 1], ends[2, position + 1] = alternative_end, class_end, vote_end


@entry
def gather_latest_votes(state: State, annotator: int, found: Rows) -> int:
    """Write (class, label) for an annotator's latest votes, as far as ``found`` goes, and return how many."""
    count, index = 0, state.annotators[annotator].latest_vote
    while index != NONE and count < len(found):
        vote = state.votes[index]
        if vote.label != NONE and state.items[vote.item].classes[0] != NONE:
            found[count, 0], found[count, 1] = state.items[vote.item].classes[0], vote.label
            count += 1
        index = vote.earlier
    return count


@inlined
def _rank_label(found: Rows, held: int, label: int, count: int) -> int:
    """Put (label, count) among the commonest, of which the last row is spare. Return how many there now are."""
    for place in range(held):
        if found[place, 0] == label:
            return held
    if count == 0:
        return held
    place = held
    while place > 0 and found[place - 1, 1] < count:
        found[place, 0], found[place, 1] = found[place - 1, 0], found[place - 1, 1]
        place -= 1
    found[place, 0], found[place, 1] = label, count
    return min(held + 1, len(found) - 1)


@entry
def gather_signature(state: State, class_id: int, found: Rows) -> int:
    """Write the crowd's (label, count) on a class, for the commonest labels that its examples got. Return how many."""
    row, held = state.classes[class_id], 0
    if row.label != NONE:
        held = _rank_label(found, held, row.label, row.agreed)
    for slot in range(EXAMPLES):
        index = NONE if row.examples[slot] == NONE else state.items[row.examples[slot]].first_vote
        for _ in range(EXPLAINED):
            if index == NONE:
                break
            label, index = state.votes[index].label, state.votes[index].next
            if label != NONE:
                held = _rank_label(found, held, label, find_cell(state.cells, label_key(CROWD, class_id, label)).count)
    return held
