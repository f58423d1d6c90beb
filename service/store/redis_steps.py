"""A commit's writes as the steps that writing.lua runs.

A step carries up to a thousand rows in three strings. As arguments of their own, the rows would cost the worker ten
times as much to send.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

ROWS_A_STEP = 1000

_pack = msgspec.msgpack.Encoder().encode


class Step(NamedTuple):
    command: str
    key: str
    rows: int
    names: bytes
    """The fields or members, as a MessagePack array."""
    values: bytes = b""
    """The rows one after the other, or the scores with commas between."""
    sizes: bytes = b""
    """The rows' lengths, as a MessagePack array."""

    @property
    def cost(self) -> int:
        """Its bytes, and for each row as many as take Redis the same time."""
        return len(self.names) + len(self.values) + 40 * self.rows

    def packed(self) -> bytes:
        """Return an array of MessagePack strings. Redis's Lua does not read the binary type that msgspec would use."""
        parts = (self.command.encode(), self.key.encode(), self.names, self.values, self.sizes)
        return b"\x95" + b"".join(b"\xdb" + len(part).to_bytes(4) + part for part in parts)


def table_steps(key: str, changes: dict[str, bytes | None]) -> Iterator[Step]:
    gone, names, rows = _parted(changes)
    yield from (name_step("HDEL", key, some) for some in _cut(gone))
    for some, values in zip(_cut(names), _cut(rows), strict=True):
        yield Step("HSET", key, len(some), _pack(some), b"".join(values), _pack(list(map(len, values))))


def index_steps(key: str, changes: dict[str, float | None]) -> Iterator[Step]:
    gone, names, scores = _parted(changes)
    yield from (name_step("ZREM", key, some) for some in _cut(gone))
    for some, values in zip(_cut(names), _cut(scores), strict=True):
        text = msgspec.json.encode(values)[1:-1]
        if b"null" in text:  # JSON has no infinity
            text = ",".join(map(repr, values)).encode()
        yield Step("ZADD", key, len(some), _pack(some), text)


def name_step(command: str, key: str, names: list[str]) -> Step:
    return Step(command, key, len(names), _pack(names))


def _parted(changes: dict[str, Any]) -> tuple[list[str], list[str], list[Any]]:
    """Return the keys that are deleted, the others, and their values."""
    if gone := [name for name, value in changes.items() if value is None]:
        changes = changes.copy()
        for name in gone:
            del changes[name]
    return gone, list(changes), list(changes.values())


def _cut(values: list[Any]) -> Iterator[list[Any]]:
    return (values[start : start + ROWS_A_STEP] for start in range(0, len(values), ROWS_A_STEP))
