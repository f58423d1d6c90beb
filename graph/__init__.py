"""Individual identification: a decision graph over annotations, built from reviews of pairs."""

from crowdtally.graph.identification import Identification
from crowdtally.graph.matching.scorer import Scorer
from crowdtally.graph.saving.snapshot import ReviewedPair, Snapshot
from crowdtally.graph.schema.events import (
    Candidate,
    Event,
    Inconsistency,
    IndividualsMerged,
    IndividualSplit,
    RematchRequested,
)
from crowdtally.graph.schema.settings import Settings
from crowdtally.graph.schema.views import (
    InconsistencyView,
    IndividualView,
    PairView,
    Question,
    ReviewerView,
    ReviewView,
    Status,
)

__all__ = [
    "Candidate",
    "Event",
    "Identification",
    "Inconsistency",
    "InconsistencyView",
    "IndividualSplit",
    "IndividualView",
    "IndividualsMerged",
    "PairView",
    "Question",
    "RematchRequested",
    "ReviewView",
    "ReviewedPair",
    "ReviewerView",
    "Scorer",
    "Settings",
    "Snapshot",
    "Status",
]
