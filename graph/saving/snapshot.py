"""What a matcher needs to know of a graph, as plain data."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

import msgspec

from crowdtally.graph.rematch import sought_since
from crowdtally.graph.saving.records import STATE, State, decode
from crowdtally.graph.schema.events import RematchRequested
from crowdtally.graph.schema.views import Decision
from crowdtally.graph.structure.facts import INCOMPARABLE, Annotation, Pair, key_of
from crowdtally.graph.structure.pccs import Identity

SNAPSHOT_PREFIXES = (STATE, "a:", "i:", "p:")
"""The keys of the records that a snapshot is read from start with one of these."""


class ReviewedPair(msgspec.Struct, frozen=True, gc=False):
    """A pair that people have reviewed, by position in the snapshot's annotations.

    `outcome` is what the whole graph makes of it, which corrects most mistaken reviews; None while it is in doubt.
    A `first_look` was the first decision between two individuals. Other pairs were chosen to check a decision.
    """

    a: int
    b: int
    outcome: Decision | None
    first_look: bool
    photobomb: bool
    clues: tuple[int, ...] = ()


class Snapshot(msgspec.Struct, frozen=True):
    """Each list but `different` and `reviewed` has an entry for each annotation that has an embedding.

    A viewpoint or species is None where it is unknown, or its filter is off. `sought` says whether an annotation is
    to be searched for; any may be found. `different` has the pairs of individuals that reviews have told apart.
    `held` marks the annotations of individuals whose names only a curator may join, and `moments` are microseconds.
    """

    annotations: list[str]
    individuals: list[int]
    viewpoints: list[str | None]
    species: list[str | None]
    sought: list[bool]
    different: list[tuple[int, int]]
    reviewed: list[ReviewedPair]
    request: RematchRequested | None
    held: list[bool] = []
    encounters: list[str | None] = []
    moments: list[int | None] = []
    places: list[str | None] = []
    within_places: bool = False
    """Whether this search keeps to each annotation's own place."""


def read_snapshot(records: Mapping[str, bytes]) -> Snapshot:
    """Make a snapshot from stored records, which may have been read while they were changing."""
    if not records:
        return take_snapshot(State(), [], [], [])
    contents = decode({key: data for key, data in records.items() if key.startswith(SNAPSHOT_PREFIXES)})
    return take_snapshot(contents.state, contents.annotations, contents.identities.values(), contents.pairs)


def take_snapshot(
    state: State, annotations: Collection[Annotation], identities: Iterable[Identity], edges: Iterable[Pair]
) -> Snapshot:
    embedded = sorted((annotation for annotation in annotations if annotation.embedded), key=lambda one: one.number)
    positions = {annotation.number: position for position, annotation in enumerate(embedded)}
    individuals = {annotation.number: annotation.individual for annotation in annotations}
    since = sought_since(state.rounds)
    at_rest = {identity.id for identity in identities if identity.since not in since}
    held = {annotation.individual for annotation in annotations if annotation.pinned or annotation.catalogue_name}
    between: Counter[tuple[int, int]] = Counter()
    reviewed = []
    for pair in sorted(edges, key=lambda pair: pair.serial):
        first, second, standing = individuals.get(pair.a), individuals.get(pair.b), pair.standing
        if first is None or second is None or not (pair.reviews or pair.rulings):
            continue
        if first != second:
            between[key_of(first, second)] += standing.evidence
        if pair.reviews and pair.a in positions and pair.b in positions:
            outcome: Decision | None = None
            if standing.state == INCOMPARABLE:
                outcome = "incomparable"
            elif first == second or standing.evidence < 0:
                outcome = "match" if first == second else "no_match"
            photobomb = any(review.photobomb for review in pair.reviews)
            reviewed.append(
                ReviewedPair(positions[pair.a], positions[pair.b], outcome, pair.first_look, photobomb, pair.clues)
            )
    settings = state.settings
    return Snapshot(
        [annotation.id for annotation in embedded],
        [annotation.individual for annotation in embedded],
        [annotation.viewpoint if settings.filter_viewpoints else None for annotation in embedded],
        [annotation.species if settings.filter_species else None for annotation in embedded],
        [annotation.individual not in at_rest for annotation in embedded],
        sorted(key for key, evidence in between.items() if evidence < 0),
        reviewed,
        state.rounds.pending,
        [annotation.individual in held for annotation in embedded],
        [annotation.sighting.encounter for annotation in embedded],
        [annotation.sighting.moment for annotation in embedded],
        [annotation.sighting.place for annotation in embedded],
        settings.filter_places or not state.rounds.roaming,
    )
