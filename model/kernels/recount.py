"""Working out the statistics from items and votes that were stored without them, as format 1 stored them."""

from crowdtally.model.kernels.compiler import entry
from crowdtally.model.kernels.counts import ADD, count_gold, has_room, recount_item, tally_vote
from crowdtally.model.kernels.layout import DONE, KEPT, NEEDS_ROOM, NONE, OPEN, Rows, State
from crowdtally.model.kernels.pools import arrival_at, link_vote
from crowdtally.model.kernels.scoring.crowd import describe_crowd, popularity
from crowdtally.model.kernels.tracking import touch_item, touch_vote
from crowdtally.model.kernels.votes import count_facts


@entry
def link_votes(state: State, owners: Rows, start: int) -> tuple[int, int]:
    """Give each vote to its item. Rows are in order of arrival, and ``owners`` has NONE for one that is gone."""
    items = state.items
    for index in range(start, len(owners)):
        if not has_room(state, 0):
            return NEEDS_ROOM, index
        vote, arrival = items.votes[index], arrival_at(items, index)
        arrival.earlier = NONE
        if owners[index] != NONE:
            item, annotator = items.rows[owners[index]], state.counts.annotators[vote.annotator]
            vote.arrival, vote.place = index, item.places
            arrival.earlier, annotator.latest = annotator.latest, index
            item.places += 1
            link_vote(items, owners[index], index)
            touch_vote(item, vote)
            tally_vote(state, item, vote, ADD)
            count_facts(state, item, vote, ADD)
    return DONE, len(owners)


@entry
def count_items(state: State, start: int) -> tuple[int, int]:
    totals = state.counts.totals
    for number in range(start, state.schedule.items):
        slot = state.items.slots[number]
        if slot != NONE:
            item = state.items.rows[slot]
            if not has_room(state, item.rows):
                return NEEDS_ROOM, number
            describe_crowd(state, item.question)
            item.gold_label = NONE if item.gold == NONE else item.label
            for place in range(KEPT):
                item.patterns[place] = item.classes[place] != NONE and item.class_labels[place] == NONE
                if item.class_labels[place] != NONE:
                    item.exposure += int(item.shares[place] * (1 - popularity(state, item.class_labels[place])))
            recount_item(state, item, ADD)
            count_gold(state, item, ADD)
            totals.items += 1
            state.counts.questions[0].items += 1
            totals.statuses[item.status] += item.status != OPEN
            touch_item(state, slot)
    return DONE, state.schedule.items
