"""What the graph announces, and the candidates that a matcher sends it."""

from typing import Literal

import msgspec

InconsistencyKind = Literal["negative_inside", "match_across", "same_image"]
RematchReason = Literal[
    "annotations", "split", "reviews", "negative_reviews", "remaining_probability", "settings", "requested"
]


class Event(msgspec.Struct, frozen=True, tag_field="type"):
    """An output event. Its attributes are its JSON fields."""

    @property
    def type(self) -> str:
        return str(self.__struct_config__.tag)


class IndividualsMerged(Event, frozen=True, tag="individuals_merged"):
    """`absorbed` became part of `individual`, which now has `size` annotations. (a, b) is a match that joins them."""

    individual: str
    absorbed: str
    name: str | None
    absorbed_name: str | None
    size: int
    a: str
    b: str


class IndividualSplit(Event, frozen=True, tag="individual_split"):
    """`annotations` left `individual`. `new_individual` is the id that they had before a merge, or else a new one."""

    individual: str
    new_individual: str
    annotations: list[str]


class Inconsistency(Event, frozen=True, tag="inconsistency"):
    """The review of (a, b) contradicts other reviews, or would join two annotations of one image."""

    inconsistency: str
    kind: InconsistencyKind
    individuals: list[str]
    a: str
    b: str


class RematchRequested(Event, frozen=True, tag="rematch_requested"):
    """The graph wants new candidates: the best `neighbours` for each annotation, marked with this `generation`."""

    generation: int
    reason: RematchReason
    neighbours: int


class Candidate(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """A pair worth a look, with a matcher's probabilities. `no_match` defaults to what the other two leave."""

    a: str
    b: str
    match: float
    no_match: float | None = None
    incomparable: float = 0.0
    photobomb: float = 0.0


class CandidateChunk(msgspec.Struct, frozen=True):
    """Part of the answer to a rematch request."""

    generation: int
    candidates: list[Candidate]
    last: bool
