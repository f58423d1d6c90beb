"""What each vote counts as, by the settings, aliases, bans and taxonomy as they now are."""

from crowdtally.model.kernels.compiler import inlined, kernel
from crowdtally.model.kernels.counts import ADD, REMOVE, tally_vote
from crowdtally.model.kernels.layout import (
    ACTIVE,
    COARSE,
    ERASED,
    KEPT,
    MANY,
    NONE,
    NUMBER,
    PLAIN,
    PREDICTION,
    SINGLE,
    Known,
    Row,
    State,
)
from crowdtally.model.kernels.taxonomy import has_children, mixed
from crowdtally.model.kernels.tracking import touch_vote


@inlined
def part_of(known: Known, spelling: int, place: int) -> int:
    """One of the spellings in a set. A set of one is its own."""
    first = known.meanings[spelling].first_part
    return spelling if first == NONE else int(known.parts[first + place])


@inlined
def is_checked(item: Row) -> bool:
    """Whether the checklist applies to an item's answers."""
    return bool(item.kind != NUMBER and not item.follows)


@inlined
def _canonical(state: State, spelling: int) -> int:
    return NONE if spelling == NONE else int(state.known.labels[spelling].canonical)


@kernel
def _is_listed(known: Known, item: Row, spelling: int) -> bool:
    if item.kind != MANY:
        return bool(known.taxa[known.labels[spelling].canonical].listed)
    for place in range(known.meanings[spelling].parts):
        if not known.taxa[known.labels[part_of(known, spelling, place)].canonical].listed:
            return False
    return True


@inlined
def _admitted(state: State, item: Row, spelling: int) -> int:
    """The label that a spelling counts for, or NONE where a closed list lacks it."""
    closed = state.options.closed_list and spelling != NONE and is_checked(item)
    return NONE if closed and not _is_listed(state.known, item, spelling) else _canonical(state, spelling)


@inlined
def _due(state: State, item: Row, vote: Row) -> int:
    if state.known.annotators[vote.annotator].status != ACTIVE:
        return NONE
    due, entry = _admitted(state, item, int(vote.first if state.options.keep_first else vote.last)), vote.guess
    if entry != NONE and item.kind != SINGLE:
        return NONE
    while due == NONE and entry != NONE:
        due, entry = _admitted(state, item, int(state.items.entries[entry].label)), state.items.entries[entry].next
    return due


@inlined
def _role(state: State, item: Row, vote: Row, due: int) -> int:
    if vote.guess != NONE:
        return PREDICTION
    return (
        COARSE
        if state.options.leaves and due != NONE and item.kind == SINGLE and has_children(state.known, due)
        else PLAIN
    )


@inlined
def due_label(state: State, item: Row, vote: Row) -> int:
    return NONE if vote.training else _due(state, item, vote)


@inlined
def is_current(state: State, item: Row, vote: Row) -> bool:
    """Whether a vote is counted as it should be."""
    entry = vote.guess
    while entry != NONE:
        guess = state.items.entries[entry]
        if guess.counted != _admitted(state, item, guess.label):
            return False
        entry = guess.next
    due = _due(state, item, vote)
    return bool(
        vote.label == (NONE if vote.training else due)
        and vote.practised == (due if vote.training else NONE)
        and vote.role == _role(state, item, vote, due)
    )


@kernel
def relabel_vote(state: State, item: Row, vote: Row) -> None:
    """Make a vote count as it should. It must be out of the counts."""
    tally_vote(state, item, vote, REMOVE)
    due, entry = _due(state, item, vote), vote.guess
    vote.label, vote.practised = (NONE, due) if vote.training else (due, NONE)
    vote.role, vote.taught = _role(state, item, vote, due), 0
    while entry != NONE:
        guess = state.items.entries[entry]
        guess.counted, entry = _admitted(state, item, guess.label), guess.next
    tally_vote(state, item, vote, ADD)
    touch_vote(item, vote)


@inlined
def place_in_tree(state: State, item: Row) -> int:
    """A fingerprint of the lineages of an item's labels, and of how sure a taxon must be. It is 0 without a tree."""
    if state.options.leaves == 0:
        return 0
    taxa, index = state.known.taxa, item.first_vote
    total = int(state.options.taxon_confidence * 1e9) + (0 if item.gold == NONE else taxa[item.gold_label].lineage)
    for place in range(KEPT):
        if item.class_labels[place] != NONE:
            total += taxa[item.class_labels[place]].lineage
    while index != NONE:
        vote = state.items.votes[index]
        total, index = total + (0 if vote.label == NONE else taxa[vote.label].lineage), vote.next
    return mixed(0, total) | 1


@inlined
def is_reconciled(state: State, item: Row) -> bool:
    experts, index = 0, item.first_vote
    while index != NONE:
        vote = state.items.votes[index]
        annotator = state.known.annotators[vote.annotator]
        if annotator.status == ERASED or not is_current(state, item, vote):
            return False
        experts, index = experts + annotator.expert * (vote.label != NONE), vote.next
    return bool(experts == item.expert_votes and item.gold_label == _canonical(state, item.gold))


@inlined
def reconcile_votes(state: State, item: Row) -> bool:
    """Make its votes and gold count as they should, and say whether any changed. It must be out of the counts."""
    gold = _canonical(state, item.gold)
    changed, experts, index = gold != item.gold_label, 0, item.first_vote
    while index != NONE:
        vote = state.items.votes[index]
        if not is_current(state, item, vote):
            relabel_vote(state, item, vote)
            changed = True
        if vote.label != NONE:
            experts += state.known.annotators[vote.annotator].expert
        index = vote.next
    changed = changed or experts != item.expert_votes
    item.expert_votes, item.gold_label = experts, gold
    return bool(changed)
