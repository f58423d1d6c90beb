"""The decision graph of one project: a pure function of its inputs, with one writer.

Saving and loading at any input, then going on, equals never stopping. So nothing here may depend on the order of a
set or a dict, on a connectivity label, or on when the graph was last read.
"""

from collections.abc import Mapping, Sequence

from crowdtally.graph import checks
from crowdtally.graph.events import Candidate, Event, Inconsistency, RematchRequested
from crowdtally.graph.facts import UNSOLICITED, Annotation, Review, WaitingReview
from crowdtally.graph.partition import ONE_MATCH
from crowdtally.graph.parts import Parts
from crowdtally.graph.questions import ids_of, kind_of
from crowdtally.graph.records import Contents, State, decode
from crowdtally.graph.reporting import Reader
from crowdtally.graph.settings import Settings
from crowdtally.graph.views import Changes

_REFIT_PASSES = 8
_LIKELY, _POSSIBLE = 0.5, 0.02
# Early weights are guesses, so a young graph revisits several older pairs for each review, and a large one fewer.
_YOUNG_EDGES, _YOUNG_REVISITS, _REVIEWS_A_REVISIT = 5_000, 4, 8
_SEARCH_SETTINGS = ("neighbours", "filter_viewpoints", "filter_species", "exhaustive")


class Graph:
    """Each input returns its output events. One that raises ValueError has changed nothing.

    `key` is for the hashes that erasure leaves. A graph that is restored keeps the key that it was stored with.
    """

    def __init__(self, settings: Settings | None = None, *, key: bytes = b"") -> None:
        self._open(Contents(State(settings=_check_settings(Settings() if settings is None else settings), key=key)))

    @classmethod
    def restore(cls, records: Mapping[str, bytes], *, key: bytes = b"") -> "Graph":
        graph = cls(key=key)
        if records:
            graph._open(decode(records))
        return graph

    def _open(self, contents: Contents) -> None:
        self._parts = Parts(contents)
        self._partition, self._state = self._parts.partition, self._parts.state
        self.read = Reader(self._parts)

    @property
    def settings(self) -> Settings:
        return self._state.settings

    @property
    def dimensions(self) -> int | None:
        return self._state.dimensions

    @property
    def pending(self) -> RematchRequested | None:
        return self._state.rounds.pending

    def __contains__(self, annotation: str) -> bool:
        return annotation in self._partition.numbers

    def name_of(self, reviewer: object) -> str | None:
        """Return the name that a person's reviews go under: their own, a pseudonym, or None if they were erased."""
        return self._parts.forgotten.resolve(checks.check_text(reviewer, "a reviewer"))

    def changes(self, *, everything: bool = False) -> Changes:
        """Return the records and views that have changed since the last call, or all of them."""
        return self.read.changes(everything=everything)

    def discard_changes(self) -> None:
        """Forget what has changed, for an owner that stores nothing."""
        self._parts.journal.clear()

    def add_annotation(
        self,
        annotation: str,
        *,
        image: str | None = None,
        viewpoint: str | None = None,
        species: str | None = None,
        dimensions: int | None = None,
    ) -> list[Event]:
        """Add an annotation, or update the fields that are given. `dimensions` is the size of its embedding."""
        text = checks.check_text(annotation, "an annotation")
        image = checks.check_optional_text(image, "an image")
        viewpoint = checks.check_optional_text(viewpoint, "a viewpoint")
        species = checks.check_optional_text(species, "a species")
        if dimensions is not None:
            checks.check_dimensions(dimensions, self._state.dimensions)
            self._state.dimensions = dimensions
        parts = self._parts
        if text not in self:
            parts.identities.found(text)
        known = self._annotation(text)
        self._describe(known, image or known.image, viewpoint or known.viewpoint, species or known.species)
        if dimensions is not None and not known.embedded:
            known.embedded = True
            self._state.rounds.embedded += 1
            parts.identities.seek(self._partition.individual_of(known.number))
            parts.schedule.want("annotations")
        parts.journal.annotations.add(known.number)
        for waiting in parts.waiting.release(text):
            self._review(waiting.a, waiting.b, waiting.review)
        return self._finish()

    def set_species(self, annotation: str, species: str | None) -> list[Event]:
        known = self._annotation(checks.check_text(annotation, "an annotation"))
        self._describe(known, known.image, known.viewpoint, checks.check_optional_text(species, "a species"))
        return self._finish()

    def remove_annotation(self, annotation: str) -> list[Event]:
        """Remove an annotation with all its reviews, waiting ones included."""
        parts, partition = self._parts, self._partition
        text = checks.check_text(annotation, "an annotation")
        parts.waiting.remove(text)
        if text in self:
            known = self._annotation(text)
            identifier, parts.grouping.doomed = known.individual, known.number
            for _, pair in sorted(partition.pairs_of[known.number].items()):
                parts.ledger.forget(pair)
            parts.grouping.doomed = None
            parts.identities.remove(known, heir=parts.identities.live[identifier])
            self._state.rounds.embedded -= known.embedded
        return self._finish()

    def review(
        self,
        a: str,
        b: str,
        decision: str,
        *,
        reviewer: str,
        confidence: str | None = None,
        photobomb: bool = False,
        authoritative: bool = False,
        time: int | None = None,
    ) -> list[Event]:
        """Record a review, or keep it until both its annotations have come. `time` is in microseconds."""
        return self.add_review(
            checks.check_review(a, b, decision, reviewer, confidence, photobomb, authoritative, time)
        )

    def add_review(self, checked: WaitingReview) -> list[Event]:
        """As `review`, for one that `checks.check_review` has made."""
        name = self._parts.forgotten.resolve(checked.review.reviewer)
        if name is not None:
            checked.review.reviewer = name
            self._review(checked.a, checked.b, checked.review)
        return self._finish()

    def withdraw_review(self, a: str, b: str, *, reviewer: str) -> list[Event]:
        a, b = checks.check_pair(a, b)
        name = self.name_of(reviewer)
        numbers = self._partition.numbers
        if name is not None and (a not in numbers or b not in numbers):
            self._parts.waiting.withdraw(a, b, name)
        elif name is not None and (pair := self._partition.pairs_of[numbers[a]].get(numbers[b])):
            self._parts.ledger.withdraw(pair, name)
        return self._finish()

    def add_candidates(
        self, candidates: Sequence[Candidate], *, generation: int | None = None, last: bool = False
    ) -> list[Event]:
        """Take a platform's candidates, or with a `generation`, a chunk of the answer to the pending request."""
        for candidate in candidates:
            checks.check_candidate(candidate)
            if generation is None:
                self._annotation(candidate.a), self._annotation(candidate.b)
        rounds = self._state.rounds
        if generation is None:
            self._parts.candidates.add(candidates, UNSOLICITED)
        elif rounds.pending is not None and generation == rounds.pending.generation:
            self._parts.candidates.add(candidates, generation)
            if last:
                self._parts.candidates.expire(range(UNSOLICITED + 1, generation), below=_LIKELY)
                rounds.pending = None
        return self._finish()

    def name_individual(self, individual: str, name: str | None) -> list[Event]:
        identities = self._parts.identities
        known = identities.resolve(checks.check_text(individual, "an individual"))
        identities.name(known, checks.check_optional_text(name, "a name"))
        return self._finish()

    def erase_reviewer(self, reviewer: str) -> list[Event]:
        """Remove a person's reviews, even if they were anonymised, and drop any that come later."""
        parts = self._parts
        if (name := self.name_of(reviewer)) is not None:
            parts.forgotten.remember(name, None)
            parts.waiting.rename(name, None)
            for pair in parts.ledger.reviewed_by(name):
                parts.ledger.withdraw(pair, name)
        return self._finish()

    def anonymise_reviewer(self, reviewer: str, pseudonym: str) -> list[Event]:
        """Put a person's reviews, and any that come later, under a pseudonym. A second time does nothing."""
        parts = self._parts
        person, pseudonym = checks.check_text(reviewer, "a reviewer"), checks.check_text(pseudonym, "a pseudonym")
        if parts.forgotten.resolve(person) != person:
            return []
        in_use = pseudonym == person or pseudonym in parts.crowd.reviewers or parts.waiting.mentions(pseudonym)
        if in_use or parts.forgotten.resolve(pseudonym) != pseudonym:
            raise ValueError(f"the pseudonym {pseudonym!r} is taken")
        parts.forgotten.remember(person, pseudonym)
        parts.waiting.rename(person, pseudonym)
        parts.ledger.rename(person, pseudonym)
        return self._finish()

    def configure(self, settings: Settings) -> list[Event]:
        """Replace the settings, and apply them to all that is there."""
        parts, before = self._parts, self._state.settings
        if _check_settings(settings) == before:
            return []
        self._state.settings = settings
        self._partition.configure(settings)
        parts.candidates.filter(self._partition.pairs())
        if settings.patience != before.patience:
            parts.journal.pairs.update(parts.ledger.edges.values())
        if any(getattr(settings, name) != getattr(before, name) for name in _SEARCH_SETTINGS):
            parts.identities.seek_all()
            parts.schedule.want("settings")
        for individual in self._partition.individuals.values():
            parts.grouping.reconsider(individual)
        return self._finish()

    def request_rematch(self) -> list[Event]:
        """Search again for every individual, including those at rest."""
        self._parts.identities.seek_all()
        self._parts.schedule.want("requested")
        return self._finish()

    def refit(self) -> list[Event]:
        """Learn every reviewer's reliability from the whole graph, weigh every review by it, and regroup."""
        for _ in range(_REFIT_PASSES):
            self._parts.ledger.relearn()
        return self._finish()

    def _annotation(self, text: str) -> Annotation:
        if text not in self._partition.numbers:
            raise ValueError(f"there is no annotation {text!r}")
        return self._partition.annotations[self._partition.numbers[text]]

    def _describe(self, annotation: Annotation, image: str | None, viewpoint: str | None, species: str | None) -> None:
        if (image, viewpoint, species) == (annotation.image, annotation.viewpoint, annotation.species):
            return
        parts, partition = self._parts, self._partition
        individual = partition.individual_of(annotation.number)
        # What a filter hid may now be a match.
        if annotation.embedded and (annotation.viewpoint, annotation.species) != (
            annotation.viewpoint and viewpoint,
            annotation.species and species,
        ):
            parts.identities.seek(individual)
            parts.schedule.want("annotations")
        annotation.viewpoint, annotation.species = viewpoint, species
        if image != annotation.image:
            partition.set_image(annotation, image)
            parts.grouping.reconsider(individual)
        partition.reshape(individual)
        parts.candidates.filter(partition.pairs_of[annotation.number].values())
        parts.journal.annotations.add(annotation.number)

    def _review(self, a: str, b: str, review: Review) -> None:
        parts, partition = self._parts, self._partition
        first, second = partition.numbers.get(a), partition.numbers.get(b)
        if first is None or second is None:
            parts.waiting.add(min(text for text in (a, b) if text not in self), WaitingReview(a, b, review))
            return
        individuals, labels = partition.individuals, partition.labels
        ours, theirs = individuals[labels[first]], individuals[labels[second]]
        border = ours.borders.get(theirs.label)
        first_look = ours is not theirs and (border is None or not border.decided)
        was_disputed = border is not None and border.matches > 0 and border.disputed()
        was_inconsistent = bool(ours.negative_edges or theirs.negative_edges)

        pair = parts.ledger.record(first, second, review)
        if pair is None:
            return
        parts.grouping.settle()
        parts.ledger.grade(pair)
        parts.schedule.count_review(turned_down=first_look and review.decision != "match")

        individual = individuals[labels[first]]
        border = individual.borders.get(labels[second])
        if border is None and not (was_inconsistent or was_disputed) and individual.negative_edges:
            ids = ids_of([individual])
            parts.events.append(Inconsistency(ids[0], "negative_inside", ids, a, b))
        elif border is not None and not (was_inconsistent if ours is theirs else was_disputed) and border.disputed():
            ids = ids_of([individual, partition.individual_of(second)])
            parts.events.append(Inconsistency("-".join(ids), kind_of(border), ids, a, b))

        if self._state.counters.edges < _YOUNG_EDGES:
            for _ in range(_YOUNG_REVISITS):
                parts.ledger.revisit()
        elif parts.crowd.total.reviews % _REVIEWS_A_REVISIT == 0:
            parts.ledger.revisit()

    def _finish(self) -> list[Event]:
        """Settle the graph, apply the audit and the rematch thresholds, and hand over the output."""
        parts, settings = self._parts, self._state.settings
        parts.grouping.settle()
        parts.candidates.follow_audit()
        while outcome := parts.schedule.advance(settings, self._partition.expected_matches / ONE_MATCH):
            if isinstance(outcome, RematchRequested):
                parts.events.append(outcome)
            elif outcome == "negative_reviews" and not settings.exhaustive:
                parts.candidates.expire(range(UNSOLICITED, self._state.rounds.generation + 1), below=_LIKELY)
            elif not settings.exhaustive:
                # Only reviewers can overrule a platform's own candidates, or any that stand a fair chance.
                parts.candidates.expire(range(UNSOLICITED + 1, self._state.rounds.generation + 1), below=_POSSIBLE)
        events = parts.events.copy()
        parts.events.clear()
        return events


def _check_settings(settings: object) -> Settings:
    if not isinstance(settings, Settings):
        raise ValueError(f"settings must be a crowdtally.graph.Settings, not {type(settings).__name__}")
    return settings
