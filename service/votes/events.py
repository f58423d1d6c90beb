"""The events of the votes topic."""

from typing import Annotated, Any

import msgspec

from crowdtally.service import limits
from crowdtally.service.events.base import Event
from crowdtally.service.events.fields import Address, Id, check_metadata, optional_text, text

ClassId = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
Label = Annotated[str, msgspec.Meta(max_length=limits.ID_LENGTH)]
Probability = Annotated[float, msgspec.Meta(ge=0, le=1)]


class _AboutItem(Event, kw_only=True):
    item: Id

    def __post_init__(self) -> None:
        self.item = text(self.item, "item")


class _Contribution(_AboutItem, kw_only=True):
    @property
    def needs_admin(self) -> bool:
        return False


class Vote(_Contribution, tag="vote", kw_only=True):
    """An annotator's label for an item. A later vote of theirs on the item replaces it."""

    annotator: Id
    label: Id
    training: Any = False
    """With true it teaches the model about the annotator, and does not move the item."""

    def __post_init__(self) -> None:
        try:  # nearly every vote passes here, at a quarter of the cost of the calls below
            if self.item.strip() and self.annotator.strip() and self.label.strip():
                return
        except AttributeError:
            pass
        self.item = text(self.item, "item")
        self.annotator = text(self.annotator, "annotator")
        self.label = text(self.label, "label")


class Withdraw(_Contribution, tag="withdraw", kw_only=True):
    """Take an annotator's vote on an item back."""

    annotator: Id

    def __post_init__(self) -> None:
        super().__post_init__()
        self.annotator = text(self.annotator, "annotator")


class Item(_Contribution, tag="item", kw_only=True):
    """Register an item, so that it can be assigned before it has a vote."""

    image: Address | None = None
    metadata: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.metadata:
            check_metadata(self.metadata)


class Prediction(_Contribution, tag="prediction", kw_only=True):
    """A classifier's probabilities for an item. They count as one vote, weighed for each version of the model."""

    model: Id
    probabilities: dict[Label, Probability]

    def __post_init__(self) -> None:
        super().__post_init__()
        self.model = text(self.model, "model")
        if not all(map(str.strip, self.probabilities)):
            raise ValueError("a label in `probabilities` is empty")


class Gold(_AboutItem, tag="gold", kw_only=True):
    """An item's true label. A null label takes it away."""

    label: Id | None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.label = optional_text(self.label, "label")


class DeleteItem(_AboutItem, tag="delete_item"):
    """Remove an item with its votes."""


class WatchItem(_AboutItem, tag="watch_item"):
    """The item is also an annotation: tell the reviews half its settled label, now and whenever that changes."""

    internal = True


class Alias(Event, tag="alias", kw_only=True):
    """Count every vote for `label`, past and future, for `to`. A null `to` takes the alias away."""

    label: Id
    to: Id | None

    def __post_init__(self) -> None:
        self.label, self.to = text(self.label, "label"), optional_text(self.to, "to")


class _AboutAnnotator(Event, kw_only=True):
    annotator: Id

    def __post_init__(self) -> None:
        self.annotator = text(self.annotator, "annotator")


class Ban(_AboutAnnotator, tag="ban"):
    """Stop counting an annotator's votes, past and future. They are kept."""


class Unban(_AboutAnnotator, tag="unban"):
    """Count a banned annotator's votes again."""


class NameClass(Event, tag="name_class", kw_only=True):
    """Give a class its label. A class without one may be named by one of its items, in place of its id."""

    class_id: ClassId | None = None
    item: Any = None
    label: Id

    def __post_init__(self) -> None:
        if self.class_id is None and not isinstance(self.item, str | int):
            raise ValueError("`class_id` is missing")
        self.item = text(self.item, "item") if self.class_id is None else None
        self.label = text(self.label, "label")


class MergeClass(Event, tag="merge_class", kw_only=True):
    """Declare a class to be the same as another."""

    class_id: ClassId
    into: ClassId


class ConfirmClass(Event, tag="confirm_class", kw_only=True):
    """Declare that a novel class is real."""

    class_id: ClassId


class DismissClass(Event, tag="dismiss_class", kw_only=True):
    """Declare that a novel class is nothing new."""

    class_id: ClassId


class ConfigureConsensus(Event, tag="configure_consensus", kw_only=True):
    """Replace the settings that it names."""

    settings: dict[str, Any]

    def __post_init__(self) -> None:
        from crowdtally.model.schema.settings import Settings

        settings = Settings().changed(self.settings)
        if any(
            len(name) > limits.ID_LENGTH for name in (*settings.labels, *settings.experts, *settings.label_retirement)
        ):
            raise ValueError(f"a label or an expert in `settings` is longer than {limits.ID_LENGTH} characters")


class Refit(Event, tag="refit"):
    """Score every item again, in a sweep."""


EVENTS: tuple[type[Event], ...] = (
    *(Vote, Withdraw, Item, Prediction, Gold, DeleteItem, WatchItem, Alias, Ban, Unban),
    *(NameClass, MergeClass, ConfirmClass, DismissClass, ConfigureConsensus, Refit),
)
