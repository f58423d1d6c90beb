"""The types of the client's answers. They are the API's JSON as plain dicts, and may have further keys."""

from typing import Any, NotRequired, TypedDict


class Rejection(TypedDict):
    index: int
    reason: str


class Receipt(TypedDict):
    accepted: int
    rejected: list[Rejection]
    applied: bool


class LabelShare(TypedDict):
    label: str
    probability: float


class Contribution(TypedDict):
    annotator: str
    label: str
    weight: float | None


class Item(TypedDict):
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
    alternatives: list[LabelShare]
    contributions: list[Contribution]
    image: NotRequired[str]
    metadata: NotRequired[Any]


class Class(TypedDict):
    class_id: int
    label: str | None
    items: int
    share: float
    novel: bool
    signature: list[LabelShare]
    examples: list[str]


class Annotator(TypedDict):
    annotator: str
    votes: int
    skill: float
    interval: list[float]
    banned: bool
    expert: bool
    confusions: list[dict[str, Any]]
    classes: list[dict[str, Any]]


class LeasedItem(TypedDict):
    item: str
    image: str | None
    metadata: Any


class Status(TypedDict):
    project: str
    lag: int | None
    stopped: NotRequired[list[dict[str, Any]]]
    consensus: dict[str, Any] | None
    identification: dict[str, Any] | None
