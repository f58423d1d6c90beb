"""Which classes are worth scoring for an item. This bounds the cost of a vote, however many classes there are."""

from crowdtally.model.kernels.classes import propose_class
from crowdtally.model.kernels.compiler import inlined
from crowdtally.model.kernels.layout import CANDIDATES, COMMON, MERGED, NONE, ONE, PATTERNS, VOTED, Row, Rows, State


@inlined
def _tally(labels: Rows, label: int, amount: float, head: int) -> int:
    """Add to a label's tally, and return the head of the list of tallied labels."""
    row = labels[label]
    if row.tally == 0:
        row.next_tallied, head = head, label
    row.tally += amount
    return head


@inlined
def _rank_voted_labels(state: State, item: Row) -> None:
    """Leave the item's commonest labels in ``work``, the commonest first."""
    labels, work = state.known.labels, state.work
    head, index = NONE, item.first_vote
    while index != NONE:
        vote = state.items.votes[index]
        index = vote.next
        if vote.label != NONE and vote.guess == NONE:
            head = _tally(labels, vote.label, 1.0, head)
        elif vote.label != NONE:
            entry = vote.guess
            while entry != NONE:
                guess = state.items.entries[entry]
                head, entry = _tally(labels, guess.counted, guess.probability, head), guess.next
    work.voted = 0
    while head != NONE:
        row, place = labels[head], work.voted
        while place > 0 and (
            row.tally > work.voted_tallies[place - 1]
            or (row.tally == work.voted_tallies[place - 1] and row.rank < labels[work.voted_labels[place - 1]].rank)
        ):
            work.voted_labels[place] = work.voted_labels[place - 1]
            work.voted_tallies[place] = work.voted_tallies[place - 1]
            place -= 1
        work.voted_labels[place], work.voted_tallies[place] = head, row.tally
        work.voted = min(work.voted + 1, VOTED)
        row.tally, head = 0, row.next_tallied


@inlined
def _nominate(state: State, question: int, class_id: int, tally: float) -> None:
    work, row = state.work, state.known.classes[class_id]
    for place in range(work.candidates):
        if work.hypotheses[place].class_id == class_id:
            return
    if work.candidates < CANDIDATES and row.question == question and row.status != MERGED:
        candidate = work.hypotheses[work.candidates]
        candidate.class_id, candidate.label, candidate.pattern = class_id, row.label, row.pattern
        candidate.tally, candidate.exposure = tally, 0
        work.candidates += 1


@inlined
def _has_erring_voter(state: State, item: Row) -> bool:
    """Whether any of its voters has been seen to be wrong, by a whole vote in all."""
    index = item.first_vote
    while index != NONE:
        vote = state.items.votes[index]
        counts = state.counts.annotators[vote.annotator]
        if vote.label != NONE and counts.judged - counts.agreed >= ONE:
            return True
        index = vote.next
    return False


@inlined
def choose_candidates(state: State, item: Row) -> None:
    """Leave in ``work`` the classes of the gold label, or else of the voted labels and of the patterns that they fit.

    The common classes are added only where a voter has been seen to err. So without such evidence a vote stands.
    """
    work, known = state.work, state.known
    if item.gold != NONE:
        work.voted, work.voted_labels[0], work.voted_tallies[0] = 1, item.gold_label, 1
    else:
        _rank_voted_labels(state, item)
    work.candidates = 0
    for place in range(work.voted):
        propose_class(state, item.question, work.voted_labels[place])
        class_id = known.labels[work.voted_labels[place]].first_class
        while class_id != NONE:
            _nominate(state, item.question, class_id, work.voted_tallies[place])
            class_id = known.classes[class_id].sibling
    if item.gold == NONE and work.voted > 0:
        for place in range(work.voted * PATTERNS if item.votes > 1 else 0):
            class_id = known.labels[work.voted_labels[place // PATTERNS]].patterns[place % PATTERNS]
            if class_id != NONE:
                _nominate(state, item.question, class_id, 0.0)
        common = known.questions[item.question].common
        for place in range(COMMON if common[0] != NONE and _has_erring_voter(state, item) else 0):
            if common[place] != NONE:
                _nominate(state, item.question, common[place], 0.0)
    rest = work.hypotheses[work.candidates]
    rest.class_id, rest.label, rest.pattern, work.count = NONE, NONE, 0, work.candidates + 1
