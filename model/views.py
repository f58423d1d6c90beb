"""The classes of ``schema.views``, under the module name that programs import them by."""

from crowdtally.model.schema.views import (
    AnnotatorView,
    Changes,
    ClassShare,
    ClassSkill,
    ClassView,
    Confusion,
    Contribution,
    ItemChange,
    ItemState,
    ItemView,
    LabelShare,
    Result,
    Summary,
    SweepProgress,
)

__all__ = [
    "AnnotatorView",
    "Changes",
    "ClassShare",
    "ClassSkill",
    "ClassView",
    "Confusion",
    "Contribution",
    "ItemChange",
    "ItemState",
    "ItemView",
    "LabelShare",
    "Result",
    "Summary",
    "SweepProgress",
]
