"""What can be read from the model: results, and views of items, classes, annotators and the project."""

from typing import Any, Literal

import msgspec

from crowdtally.model.schema.settings import Settings

ItemState = Literal["open", "escalated", "retired", "gold"]


class LabelShare(msgspec.Struct, frozen=True, gc=False):
    label: str
    probability: float


class ClassShare(msgspec.Struct, frozen=True, gc=False):
    class_id: int
    label: str | None
    probability: float


class Contribution(msgspec.Struct, frozen=True, gc=False):
    """One vote. ``weight`` is the log-odds that it adds to the item's best class, or None until it is scored."""

    annotator: str
    label: str
    weight: float | None


class _Further(msgspec.Struct, frozen=True, gc=False, kw_only=True):
    """What only some results have."""

    unnamed: bool = False
    """Whether its best class has no name yet. Then ``label`` is only the best of the known labels."""
    class_confidence: float | None = None
    """The probability of that unnamed class."""


class Result(_Further, frozen=True, gc=False):
    """An item's best label. ``label`` is None while it has neither a vote nor gold."""

    item: str
    label: str | None
    confidence: float
    votes: int
    class_id: int | None
    novel: bool
    tied: bool
    gold: bool
    retired: bool
    escalated: bool


class ItemView(Result, frozen=True, omit_defaults=True):
    """A result with its reasons.

    ``alternatives`` are the likeliest labels, the best included. ``classes`` is the posterior over the likeliest open
    classes, and ``unexplained`` the probability that the item belongs to no open class. ``rest`` is the probability
    of all that neither list shows.
    """

    retired_reason: str | None
    alternatives: list[LabelShare]
    classes: list[ClassShare]
    unexplained: float
    contributions: list[Contribution]
    image: str | None = None
    metadata: Any = None
    rest: float = 0.0


class ClassView(msgspec.Struct, frozen=True):
    """A class. ``items`` counts those whose best class it is, and ``signature`` is how the crowd votes on them."""

    class_id: int
    label: str | None
    items: int
    share: float
    novel: bool
    signature: list[LabelShare]
    examples: list[str]
    named: bool = False
    """Whether it was found by its pattern of votes, and has since been given its label."""


class ClassSize(msgspec.Struct, frozen=True):
    class_id: int
    label: str | None
    items: int


class Confusion(msgspec.Struct, frozen=True):
    """On items of a class (named ``label``), an annotator said ``voted``: ``count`` times, a ``rate`` of them."""

    class_id: int
    label: str | None
    voted: str
    count: float
    rate: float


class ClassSkill(msgspec.Struct, frozen=True):
    class_id: int
    label: str | None
    votes: float
    skill: float


class AnnotatorView(msgspec.Struct, frozen=True):
    """An annotator. ``skill`` is the probability that their vote is right, with its 90% credible ``interval``."""

    annotator: str
    votes: int
    skill: float
    interval: tuple[float, float]
    banned: bool
    expert: bool
    confusions: list[Confusion]
    classes: list[ClassSkill]


class SweepProgress(msgspec.Struct, frozen=True):
    """Work that is passing over the items. It may end before ``done`` reaches ``total``."""

    kind: str
    done: int
    total: int


class Summary(msgspec.Struct, frozen=True):
    votes: int
    items: int
    annotators: int
    labels: int
    classes: int
    gold: int
    retired: int
    escalated: int
    beta: float
    skill: float
    settings: Settings
    sweep: SweepProgress | None


class ItemChange(msgspec.Struct, frozen=True, gc=False):
    """``view`` is the JSON of an ItemView, or None where the item was deleted."""

    item: str
    view: bytes | None
    new: bool
    confidence: float
    state: ItemState


class Listing(msgspec.Struct, frozen=True, gc=False):
    """An item has left the lists of the labels ``before``, and is now on those of ``labels`` and of ``class_id``."""

    item: str
    before: tuple[str, ...]
    labels: tuple[str, ...]
    class_id: int | None


class Changes(msgspec.Struct, frozen=True):
    """What to commit. None deletes a record or a view.

    ``records`` are given whole to ``restore``, and ``item_records`` when they are asked for.
    ``items`` and ``listings`` are in order: an id that was deleted and then used again stands twice, deleted first.
    """

    records: dict[str, bytes | None]
    item_records: dict[str, bytes | None]
    items: list[ItemChange]
    listings: list[Listing]
    classes: dict[int, bytes | None]
    annotators: dict[str, bytes | None]
    latest: dict[str, tuple[int, int] | None]
    """For each annotator, their number and the arrival number of their latest vote."""
    aliases: dict[str, str | None]
    summary: Summary
