"""Output events as the stream and the webhooks read them back."""

from typing import Annotated

import msgspec

from crowdtally.service.log.interface import Topic

TOLD_TOPICS: tuple[Topic, ...] = ("results", "alerts")
"""What other systems are told."""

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
