"""Reading a graph: its views, and the records and views that have changed. Reading never alters what happens next."""

from collections.abc import Iterator

from crowdtally.graph.checks import check_pair, check_text
from crowdtally.graph.evidence import NAT
from crowdtally.graph.facts import DECISIONS, DOUBT, OPEN, Annotation, Pair, Review, key_of
from crowdtally.graph.groups import Individual, id_text
from crowdtally.graph.partition import ONE_MATCH
from crowdtally.graph.parts import Parts
from crowdtally.graph.records import STATE, encode
from crowdtally.graph.recovery import is_closed
from crowdtally.graph.representatives import exemplars_of
from crowdtally.graph.snapshot import Snapshot, take_snapshot
from crowdtally.graph.views import (
    AnnotationView,
    Changes,
    InconsistencyView,
    IndividualView,
    PairView,
    Question,
    ReviewerView,
    ReviewView,
    Status,
)

HEAD = 128
"""How many questions of each lane the head of the queue holds."""
_SHOWN_CERTAINTY = 99 * NAT


class Reader:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._partition = parts.partition

    def individuals(self) -> dict[str, str]:
        return {annotation.id: id_text(annotation.individual) for annotation in self._partition.annotations.values()}

    def individual_of(self, annotation: str) -> str:
        return id_text(self._partition.annotations[self._partition.numbers[annotation]].individual)

    def individual(self, individual: str) -> IndividualView:
        self._parts.queue.refresh()
        return self._individual_view(self._parts.identities.resolve(check_text(individual, "an individual")))

    def pair(self, a: str, b: str) -> PairView | None:
        first, second = (self._partition.numbers.get(annotation) for annotation in check_pair(a, b))
        pair = None if first is None or second is None else self._partition.pairs_of[first].get(second)
        return None if pair is None or pair.standing.state == OPEN else self._pair_view(pair)

    def reviewers(self) -> list[ReviewerView]:
        return [reviewer.view() for _, reviewer in sorted(self._parts.crowd.reviewers.items())]

    def inconsistencies(self) -> list[InconsistencyView]:
        self._parts.queue.refresh()
        return [view for _, view in sorted(self._parts.queue.inconsistencies.items())]

    def questions(self, each: int | None = None) -> Iterator[Question]:
        self._parts.queue.refresh()
        return self._parts.queue.questions(alone=self._alone(), completing=self._completing(), each=each)

    def status(self) -> Status:
        parts, partition, rounds = self._parts, self._partition, self._parts.state.rounds
        parts.queue.refresh()
        depth = parts.queue.depth(alone=self._alone(), completing=self._completing())
        done = not depth and rounds.pending is None
        reviews = parts.crowd.total.reviews
        return Status(
            annotations=len(partition.annotations),
            individuals=len(partition.individuals),
            confirmed=parts.queue.confirmed,
            reviews=reviews,
            reviewers=len(parts.crowd.reviewers),
            waiting=parts.waiting.count,
            automatic_decisions=parts.state.counters.automatic_decisions,
            automatic_states=[DECISIONS[state] for state in parts.candidates.earned],
            inconsistencies=len(parts.queue.inconsistencies),
            queue_depth=depth,
            expected_matches=round(partition.expected_matches / ONE_MATCH, 3),
            rematch=rounds.pending,
            rematches=dict(sorted(rounds.requests.items())),
            progress=1.0 if done else min(0.99, round(reviews / (reviews + depth + 1), 4)),
            done=done,
        )

    def snapshot(self) -> Snapshot:
        parts = self._parts
        identities = (individual.identity for individual in self._partition.individuals.values())
        return take_snapshot(parts.state, self._partition.annotations.values(), identities, parts.ledger.edges.values())

    def changes(self, *, everything: bool) -> Changes:
        parts, journal = self._parts, self._parts.journal
        status = self.status()
        if everything:
            self._note_everything()
        changes = Changes({STATE: encode(parts.state)}, {}, {}, {}, {}, {}, {}, list(self.questions(HEAD)), status)
        self._collect_annotations(changes)
        self._collect_individuals(changes)
        self._collect_pairs(changes)
        for key in journal.inconsistencies:
            changes.inconsistencies[key] = parts.queue.inconsistencies.get(key)
        for name in journal.reviewers:
            reviewer = parts.crowd.reviewers.get(name)
            changes.records[f"r:{name}"] = None if reviewer is None else encode(reviewer)
            changes.reviewers[name] = None if reviewer is None else reviewer.view()
        for missing in journal.waiting:
            waiting = parts.waiting.reviews.get(missing)
            changes.records[f"w:{missing}"] = None if waiting is None else encode(waiting)
        for digest in journal.forgotten:
            changes.records[f"x:{digest}"] = encode(parts.forgotten.pseudonyms[digest])
        journal.clear()
        return changes

    def _note_everything(self) -> None:
        parts, journal = self._parts, self._parts.journal
        journal.annotations.update(self._partition.annotations)
        journal.pairs.update(self._partition.pairs())
        journal.individuals.update(parts.identities.live, parts.identities.formers)
        journal.inconsistencies.update(parts.queue.inconsistencies)
        journal.reviewers.update(parts.crowd.reviewers)
        journal.waiting.update(parts.waiting.reviews)
        journal.forgotten.update(parts.forgotten.pseudonyms)

    def _collect_annotations(self, changes: Changes) -> None:
        journal, annotations = self._parts.journal, self._partition.annotations
        for number, text in journal.deleted_annotations.items():
            changes.records[f"a:{number}"] = changes.annotations[text] = None
        for number in journal.annotations | journal.partners:
            if annotation := annotations.get(number):
                changes.annotations[annotation.id] = self._annotation_view(annotation)
                if number in journal.annotations:
                    changes.records[f"a:{number}"] = encode(annotation)

    def _collect_individuals(self, changes: Changes) -> None:
        journal, identities, annotations = self._parts.journal, self._parts.identities, self._partition.annotations
        for identifier in journal.individuals:
            individual, former = identities.live.get(identifier), identities.formers.get(identifier)
            changes.records[f"i:{identifier}"] = None if individual is None else encode(individual.identity)
            changes.records[f"f:{identifier}"] = None if former is None else encode(former)
            changes.former_ids[id_text(identifier)] = None if former is None else annotations[former.anchor].id
        for identifier in journal.individuals | journal.individual_views:
            individual = identities.live.get(identifier)
            changes.individuals[id_text(identifier)] = None if individual is None else self._individual_view(individual)

    def _collect_pairs(self, changes: Changes) -> None:
        journal, records = self._parts.journal, changes.records
        for a, b in journal.deleted_candidates:
            records[f"c:{a}:{b}"] = None
        for (a, b), ends in journal.deleted_edges.items():
            records[f"p:{a}:{b}"] = changes.pairs[ends] = None
        for pair in journal.pairs:
            if pair.serial < 0:
                records[f"c:{pair.a}:{pair.b}"] = encode(pair)
            else:
                records[f"p:{pair.a}:{pair.b}"] = encode(pair)
                view = self._pair_view(pair)
                changes.pairs[view.a, view.b] = view
        for pair in journal.regraded - journal.pairs:
            records[f"p:{pair.a}:{pair.b}"] = encode(pair)

    def _annotation_view(self, annotation: Annotation) -> AnnotationView:
        annotations, pairs = self._partition.annotations, self._partition.pairs_of[annotation.number]
        return AnnotationView(
            annotation.id,
            id_text(annotation.individual),
            annotation.image,
            annotation.viewpoint,
            annotation.species,
            annotation.embedded,
            sorted([annotations[other].id for other, pair in pairs.items() if pair.serial >= 0]),
        )

    def _individual_view(self, individual: Individual) -> IndividualView:
        annotations = self._partition.annotations
        members = sorted(self._partition.members(individual))
        if individual.exemplars is None:
            individual.exemplars = [annotations[member].id for member in exemplars_of(self._partition, members)]
        return IndividualView(
            id_text(individual.identity.id),
            individual.identity.name,
            [annotations[member].id for member in members],
            list(individual.exemplars),
            individual.confirmed,
            individual.inconsistency is not None,
            [] if individual.inconsistency is None else individual.inconsistency.suspects,
        )

    def _pair_view(self, pair: Pair) -> PairView:
        a, b, standing = self._partition.annotations[pair.a].id, self._partition.annotations[pair.b].id, pair.standing
        in_doubt = standing.state == DOUBT
        reviews = [_review_view(review, True) for review in pair.replaced]
        reviews += [_review_view(review, False) for review in pair.reviews]
        return PairView(
            *key_of(a, b),
            "doubt" if in_doubt else DECISIONS[standing.state],
            max(-_SHOWN_CERTAINTY, min(_SHOWN_CERTAINTY, standing.evidence)) / NAT,
            pair.probability,
            not pair.reviews,
            standing.authoritative,
            in_doubt and is_closed(pair, self._partition.settings.patience),
            reviews,
        )

    def _alone(self) -> bool:
        return len(self._parts.crowd.reviewers) <= 1

    def _completing(self) -> bool:
        return self._partition.settings.exhaustive and self._parts.state.rounds.pending is None


def _review_view(review: Review, replaced: bool) -> ReviewView:
    return ReviewView(
        review.reviewer,
        review.decision,
        review.confidence,
        review.photobomb,
        review.authoritative,
        review.time,
        review.weight / NAT,
        replaced,
    )
