"""Output events as the stream and the webhooks read them back."""

from collections.abc import Iterable
from typing import Annotated

import msgspec

from crowdtally.service.log.interface import Topic

TOLD_TOPICS: tuple[Topic, ...] = ("results", "alerts")
"""What other systems are told."""
TOLD_TYPES = (
    *("label_changed", "item_retired", "item_reopened", "item_escalated", "novel_class"),
    *("individuals_merged", "individual_split", "inconsistency", "name_alert", "curated", "project_stopped"),
)

_Word = Annotated[str, msgspec.Meta(pattern=r"^[!-~]+\Z")]


class Heading(msgspec.Struct):
    id: _Word
    type: _Word
    project: _Word


_decode = msgspec.json.Decoder(Heading).decode


def read_heading(value: bytes | None) -> Heading | None:
    """Return None for a record that some other program put on the topic."""
    try:
        return _decode(value or b"")
    except (ValueError, RecursionError, msgspec.DecodeError):
        return None


def check_types(types: Iterable[str]) -> None:
    """Refuse a filter that names a type which never comes."""
    if unknown := set(types).difference(TOLD_TYPES):
        raise ValueError(f"`types` has {min(unknown)[:80]!r}, which is not one of: {', '.join(TOLD_TYPES)}")
