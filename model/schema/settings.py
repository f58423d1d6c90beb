"""A project's settings."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec

Count = Annotated[int, msgspec.Meta(ge=1, le=1_000_000_000)]
Text = Annotated[str, msgspec.Meta(pattern=r"\S")]


class Retirement(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """When an item needs no more votes. The default rule retires nothing.

    An item retires once it has ``min_votes`` and its label has ``confidence`` and is not tied, or else once it has
    ``max_votes``. With ``escalate``, an item that reaches ``max_votes`` unsettled waits for an expert's vote instead.
    """

    confidence: Annotated[float, msgspec.Meta(gt=0, le=1)] | None = None
    min_votes: Count = 1
    max_votes: Count | None = None
    escalate: bool = False

    def __post_init__(self) -> None:
        if self.max_votes is not None and self.max_votes < self.min_votes:
            raise ValueError(f"max_votes ({self.max_votes}) is below min_votes ({self.min_votes})")
        if self.escalate and self.max_votes is None:
            raise ValueError("escalate needs max_votes")


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Every setting can change at any time, and then applies to the votes already counted too."""

    repeat_votes: Literal["first", "last"] = "last"
    fold_labels: bool = True
    labels: tuple[Text, ...] = ()
    warm_up_items: Annotated[int, msgspec.Meta(ge=0, le=1_000_000_000)] = 100
    forget_after_votes: Count | None = None
    experts: tuple[Text, ...] = ()
    retirement: Retirement = Retirement()
    label_retirement: dict[Text, Retirement] = {}

    def changed(self, changes: Mapping[str, Any]) -> "Settings":
        """Return these settings with each named one replaced whole, or raise ValueError.

        >>> Settings().changed({"retirement": {"max_votes": 5}}).retirement.max_votes
        5
        """
        try:
            return msgspec.convert(msgspec.to_builtins({**msgspec.structs.asdict(self), **changes}), Settings)
        except (msgspec.ValidationError, TypeError) as error:
            raise ValueError(f"invalid settings: {error}") from None
