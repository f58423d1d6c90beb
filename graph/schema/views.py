"""What can be read from a graph, as plain data that is ready for JSON."""

from typing import Literal

import msgspec

from crowdtally.graph.schema.events import InconsistencyKind, RematchRequested

Decision = Literal["match", "no_match", "incomparable"]
Confidence = Literal["guessing", "unsure", "sure", "certain"]
Reason = Literal[
    "inconsistency", "doubt", "confirm_merge", "candidate", "confirm_match", "confirm_no_match", "completion"
]


class AnnotationView(msgspec.Struct, frozen=True, gc=False):
    """`partners` are the annotations with which this one has a decided pair."""

    annotation: str
    individual: str
    image: str | None
    viewpoint: str | None
    species: str | None
    has_embedding: bool
    partners: list[str]


class IndividualView(msgspec.Struct, frozen=True, gc=False):
    """`confirmed` means consistent, and as redundant as the settings ask. `suspects` are the likeliest mistakes."""

    individual: str
    name: str | None
    members: list[str]
    exemplars: list[str]
    confirmed: bool
    inconsistent: bool
    suspects: list[tuple[str, str]]


class ReviewView(msgspec.Struct, frozen=True, gc=False):
    """`weight` is the log likelihood ratio for a match that the review adds; 0 once it is `replaced`."""

    reviewer: str
    decision: Decision
    confidence: Confidence | None
    photobomb: bool
    authoritative: bool
    time: int | None
    weight: float
    replaced: bool


class PairView(msgspec.Struct, frozen=True, gc=False):
    """`evidence` is in log odds, `probability` is the matcher's, and an `abandoned` pair is no longer asked."""

    a: str
    b: str
    state: Decision | Literal["doubt"]
    evidence: float
    probability: float | None
    automatic: bool
    authoritative: bool
    abandoned: bool
    reviews: list[ReviewView]


class InconsistencyView(msgspec.Struct, frozen=True):
    """A negative edge inside one individual, or a match between two that other evidence keeps apart."""

    inconsistency: str
    kind: InconsistencyKind
    individuals: list[str]
    suspects: list[tuple[str, str]]


class ReviewerView(msgspec.Struct, frozen=True):
    """`reliability` is the estimated share of right answers, and `interval` its 95% interval.

    `confusion` counts their answers: first by what the pair is believed to be, then by what they said.
    """

    reviewer: str
    reviews: int
    reliability: float
    interval: tuple[float, float]
    confusion: dict[str, dict[str, float]]


class Question(msgspec.Struct, frozen=True, gc=False):
    """A pair in the queue. An `optional` one is a second opinion that `done` does not wait for."""

    a: str
    b: str
    reason: Reason
    priority: float
    probability: float | None
    individuals: tuple[str, str]
    answered_by: list[str]
    optional: bool


class Status(msgspec.Struct, frozen=True):
    """Counts for a whole graph. `expected_matches` sums the probabilities of the candidates that are still open."""

    annotations: int
    individuals: int
    confirmed: int
    reviews: int
    reviewers: int
    waiting: int
    automatic_decisions: int
    automatic_states: list[Decision]
    inconsistencies: int
    queue_depth: int
    expected_matches: float
    rematch: RematchRequested | None
    rematches: dict[str, int]
    progress: float
    done: bool


class Changes(msgspec.Struct, frozen=True):
    """What a store has to write. A value of None deletes its key. `queue` and `status` are always whole."""

    records: dict[str, bytes | None]
    annotations: dict[str, AnnotationView | None]
    individuals: dict[str, IndividualView | None]
    former_ids: dict[str, str | None]
    """An old id resolves to the individual of the annotation that is given here."""
    pairs: dict[tuple[str, str], PairView | None]
    inconsistencies: dict[str, InconsistencyView | None]
    reviewers: dict[str, ReviewerView | None]
    queue: list[Question]
    status: Status
