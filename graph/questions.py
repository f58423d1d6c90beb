"""What is worth asking about one individual or one border. Whatever can be inferred is not asked.

Everything here is a function of the present state alone, so it can be put off until the queue is read.
"""

from collections.abc import Iterable, Iterator
from typing import Final

from crowdtally.graph.discovery import examine, fresh_pair, is_fresh, second_opinion
from crowdtally.graph.events import InconsistencyKind
from crowdtally.graph.evidence import best_probability, log_odds, prior_of, probability_of
from crowdtally.graph.facts import OPEN, Key, Pair, key_of
from crowdtally.graph.groups import Border, Entry, Individual, id_text
from crowdtally.graph.partition import Partition, count_twins
from crowdtally.graph.recovery import Region, is_closed
from crowdtally.graph.views import InconsistencyView, Reason

# Lanes of the queue, by who may be asked.
FRESH: Final = 0
"""Nobody has answered."""
CONTESTED: Final = 1
"""Someone has, and it is in conflict."""
SECOND_OPINION: Final = 2
"""Someone has, and there is no other pair to add redundancy with. Optional while there is only one reviewer."""
SPARE: Final = 3
"""Someone has answered twice, so nobody else was there. Always optional."""

# A candidate's priority is its probability, so these say where the other questions come among the candidates.
_INCONSISTENCY, _DOUBT, _CONFIRM_MERGE, _CONFIRM_MATCH = 2.0, 1.5, 1.25, 0.3
_MOST_DOUBTS = 4


def judge_individual(partition: Partition, individual: Individual) -> None:
    """Set an individual's entries, its inconsistency, and whether it is confirmed."""
    individual.entries, individual.inconsistency = (), None
    if individual.still_confirmed or partition.size(individual) == 1:
        individual.confirmed = True
        return
    individual.confirmed = False
    if individual.troubled:
        suspects = []
        if individual.inconsistent():
            suspects = Region(partition, individual).suspects()
            individual.inconsistency = _describe(partition, "negative_inside", [individual], suspects)
        individual.entries = _conflicts(partition, suspects, individual.troubled)
        if any(entry.lane != SPARE for entry in individual.entries):
            return
    redundant, key = examine(partition, individual)
    individual.confirmed = redundant and individual.inconsistency is None
    individual.still_confirmed = redundant and not individual.troubled
    if key is not None:
        individual.entries += (_entry(partition, key, "confirm_match", _CONFIRM_MATCH),)


def judge_border(partition: Partition, border: Border) -> None:
    """Set a border's entries, its inconsistency, and whether a change in its individuals could alter them."""
    border.entries, border.inconsistency, border.unsettled = (), None, False
    demands, pairs = partition.demands, border.pairs
    if not border.decided:
        if border.best >= 0 and not border.twins and border.voices < demands.most_voices:
            key = min((p.a, p.b) for p in pairs if p.probability == border.best and p.standing.state == OPEN)
            border.entries = (Entry(-border.best, *key, "candidate", FRESH),)
        return

    sides = partition.individual_of(pairs[0].a), partition.individual_of(pairs[0].b)
    suspects = []
    if border.disputed():
        suspects = Region(partition, *sides, border=border).suspects()
        border.inconsistency = _describe(partition, kind_of(border), sides, suspects)
        border.unsettled = True
    if suspects or any(pair.standing.doubtful for pair in pairs):
        border.entries = _conflicts(partition, suspects, pairs)
        if any(entry.lane != SPARE for entry in border.entries):
            border.unsettled = True
            return

    probability = best_probability(pairs)
    against = -border.evidence - prior_of(probability)
    enough = demands.to_separate[partition.size_class(pairs[0].a, pairs[0].b)]
    if border.twins or (-border.support >= partition.settings.negative_redundancy and against >= enough):
        return
    if border.voices >= demands.most_voices:
        return
    border.unsettled = True
    follow_up = _follow_up(partition, border, *sides)
    if follow_up is not None and border.evidence > 0:
        border.entries += (_entry(partition, follow_up, "confirm_merge", _CONFIRM_MERGE),)
    elif follow_up is not None:
        chance = probability_of(border.evidence + (0 if probability is None else log_odds(probability)))
        border.entries += (_entry(partition, follow_up, "confirm_no_match", chance),)


def completions(partition: Partition) -> Iterator[Entry]:
    """Yield a question for each two individuals that have neither a decision nor a candidate between them."""
    individuals = sorted(partition.individuals.values(), key=lambda individual: individual.identity.id)
    for position, first in enumerate(individuals):
        for second in individuals[position + 1 :]:
            border = first.borders.get(second.label)
            if (border is not None and (border.decided or border.entries)) or count_twins(first, second):
                continue
            if key := fresh_pair(partition, sorted(partition.members(first)), sorted(partition.members(second))):
                yield Entry(0.0, *key, "completion", FRESH)


def kind_of(border: Border) -> InconsistencyKind:
    return "same_image" if border.twins else "match_across"


def ids_of(individuals: Iterable[Individual]) -> list[str]:
    return [id_text(identifier) for identifier in sorted({individual.identity.id for individual in individuals})]


def _follow_up(partition: Partition, border: Border, first: Individual, second: Individual) -> Key | None:
    candidates = [
        (-pair.probability, pair.a, pair.b)
        for pair in border.pairs
        if pair.probability is not None and is_fresh(partition, pair.a, pair.b)
    ]
    if candidates:
        return min(candidates)[1:]
    # The longer side goes first, and of equal ones the older, as a border has no direction of its own.
    shorter, longer = sorted(
        (sorted(partition.members(side), reverse=True) for side in (first, second)), key=lambda side: (len(side), side)
    )
    return fresh_pair(partition, longer, shorter) or second_opinion(partition, border.pairs)


def _conflicts(partition: Partition, suspects: list[Pair], pairs: Iterable[Pair]) -> tuple[Entry, ...]:
    patience = partition.settings.patience
    entries = [
        _entry(partition, (pair.a, pair.b), "inconsistency", _INCONSISTENCY + (pair.probability or 0), CONTESTED)
        for pair in suspects
        if not is_closed(pair, patience)
    ]
    doubts = sorted(
        (bool(pair.replaced), pair.a, pair.b)
        for pair in pairs
        if pair.standing.doubtful and pair not in suspects and not is_closed(pair, patience)
    )
    entries += [_entry(partition, (a, b), "doubt", _DOUBT, CONTESTED) for _, a, b in doubts[:_MOST_DOUBTS]]
    return tuple(entries)


def _entry(partition: Partition, key: Key, reason: Reason, priority: float, lane: int = SECOND_OPINION) -> Entry:
    """Make an entry. `lane` is the one to use if the pair has been answered."""
    pair = partition.pairs_of[key[0]].get(key[1])
    return Entry(
        -priority, *key, reason, FRESH if pair is None or not pair.reviews else SPARE if pair.replaced else lane
    )


def _describe(
    partition: Partition, kind: InconsistencyKind, individuals: Iterable[Individual], suspects: list[Pair]
) -> InconsistencyView:
    ids, annotations = ids_of(individuals), partition.annotations
    named = [key_of(annotations[pair.a].id, annotations[pair.b].id) for pair in suspects]
    return InconsistencyView("-".join(ids), kind, ids, named)
