"""The classes of ``schema.events``, under the module name that programs import them by."""

from crowdtally.model.schema.events import (
    Event,
    ItemEscalated,
    ItemReopened,
    ItemRetired,
    LabelChanged,
    NearClass,
    NovelClass,
)

__all__ = ["Event", "ItemEscalated", "ItemReopened", "ItemRetired", "LabelChanged", "NearClass", "NovelClass"]
