"""A project in one file, which any deployment can take: embedded, or Kafka and Redis.

The file is gzipped JSON Lines: a header, the pieces of each half, the events that were still waiting in the log, and
a last line that counts them. Pieces are `restore` events, so a restore goes through the log like any other change.
"""

import asyncio
import gzip
import secrets
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import msgspec

from crowdtally.service.backends import Backends
from crowdtally.service.errors import InputError
from crowdtally.service.events.base import SHARED_EVENTS, Continue, Event, Restore
from crowdtally.service.events.decoding import Decoder
from crowdtally.service.events.fields import check_project
from crowdtally.service.halves import HALVES
from crowdtally.service.log.interface import INPUT_TOPICS, Log, Message, Partition, Record, Topic
from crowdtally.service.log.layout import FORMAT, check_format
from crowdtally.service.processing.machine import STATUS, Half
from crowdtally.service.store.interface import Snapshot

_PIECE_BYTES = 400 * 1024
_LINE_BYTES = 30 * 1024 * 1024
_APPEND_BYTES = 8 * 1024 * 1024


class _Header(msgspec.Struct, tag_field="line", tag="crowdtally_backup"):
    format: int
    project: str


class _Piece(msgspec.Struct, tag_field="line", tag="piece"):
    topic: Topic
    event: Restore


class _Waiting(msgspec.Struct, tag_field="line", tag="waiting"):
    topic: Topic
    event: dict[str, Any]


class _End(msgspec.Struct, tag_field="line", tag="end"):
    lines: int


async def write_backup(backends: Backends, project: str, file: IO[bytes]) -> None:
    """Write all that was accepted before this call. The service may go on meanwhile."""
    pieces: list[Iterator[_Piece]] = []
    waiting: list[_Waiting] = []
    for half in HALVES:
        partition = Partition(half.topic, backends.store.layout.home(project))
        # The log is read first, since the embedded one drops what has been applied.
        records = await _unapplied(backends.log, partition, backends.store.positions([partition])[0])
        tables = (*half.durable_tables, STATUS, half.restoring)
        snapshot = await asyncio.to_thread(backends.store.snapshot, project, half.topic, tables, half.indexes)
        if snapshot.tables.pop(half.restoring):
            raise InputError(f"the project {project} is being restored")
        if half.section in snapshot.tables.pop(STATUS):
            pieces.append(_pieces(half, snapshot))
        unapplied = [(record.key, record.value) for record in records if record.offset >= snapshot.position]
        waiting += _events(half.topic, project, unapplied)
        for message in snapshot.outbox:
            if message.topic in INPUT_TOPICS:
                waiting += _events(message.topic, project, [(message.project.encode(), message.value)])
    if not pieces and not waiting:
        raise InputError(f"there is no project {project} here")
    with gzip.GzipFile("", "wb", 3, file, mtime=0) as lines:
        count = 0
        for part in ([_Header(FORMAT, project)], *pieces, waiting):
            for line in part:
                lines.write(msgspec.json.encode(line) + b"\n")
                count += 1
        lines.write(msgspec.json.encode(_End(count)) + b"\n")


async def _unapplied(log: Log, partition: Partition, position: int) -> list[Record]:
    records: list[Record] = []
    (end,) = await log.ends([partition])
    if position < end:
        async with log.read({partition: position}) as reader:
            while position < end and (batch := (await reader.poll(5)).get(partition)):
                records += batch.records
                position = batch.end
    return records


def _events(topic: Topic, project: str, records: list[tuple[bytes | None, bytes | None]]) -> Iterator[_Waiting]:
    decoder = Decoder(kind for half in HALVES if half.topic == topic for kind in (*half.events, *SHARED_EVENTS))
    for key, value in records:
        for event in decoder.record(value or b"", project if key == project.encode() else None):
            if isinstance(event, Event) and event.project == project:
                yield _Waiting(topic, msgspec.to_builtins(event))


def _pieces(half: Half, snapshot: Snapshot) -> Iterator[_Piece]:
    piece, size = Restore(backup="", piece=0), 0
    for part, groups in (("tables", snapshot.tables), ("indexes", snapshot.indexes)):
        for name, rows in groups.items():
            for key, value in rows.items():
                if size >= _PIECE_BYTES:
                    yield _Piece(half.topic, piece)
                    piece, size = Restore(backup="", piece=piece.piece + 1), 0
                getattr(piece, part).setdefault(name, {})[key] = value
                size += len(key) + 24 + (len(value) if isinstance(value, bytes) else 0)
    piece.last = True
    yield _Piece(half.topic, piece)


async def restore_backup(backends: Backends, path: Path, name: str | None) -> tuple[str, dict[Partition, int]]:
    """Check the whole file, and append it to the log. Return the project, and the positions that complete it."""
    project = name or _read_header(path).project
    try:
        check_project(project)
    except ValueError as error:
        raise InputError(str(error)) from None
    for _ in _read_lines(path):
        pass
    if backends.store.size(project, STATUS):
        raise InputError(f"the project {project} exists here; delete it first, or give another name with --project")
    positions: dict[Partition, int] = {}
    for messages in _in_batches(_messages(path, project)):
        for message, offset in zip(messages, await backends.log.append(messages), strict=True):
            positions[Partition(message.topic, backends.store.layout.home(project))] = offset + 1
    return project, positions


def _messages(path: Path, project: str) -> Iterator[Message]:
    attempt = secrets.token_hex(8)
    for line in _read_lines(path):
        if isinstance(line, _Piece):
            line.event.project, line.event.backup = project, attempt
            yield Message(line.topic, project, msgspec.json.encode(line.event))
        else:
            yield Message(line.topic, project, msgspec.json.encode(line.event | {"project": project}))
    for half in HALVES:  # work that was under way goes on
        yield Message(half.topic, project, msgspec.json.encode(Continue(project=project)))


def _in_batches(messages: Iterator[Message]) -> Iterator[list[Message]]:
    batch, size = [], 0
    for message in messages:
        batch.append(message)
        if (size := size + len(message.value)) >= _APPEND_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _read_header(path: Path) -> _Header:
    try:
        with gzip.open(path) as lines:
            header = msgspec.json.decode(lines.readline(4096), type=_Header)
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError, msgspec.DecodeError):
        raise InputError(f"{path} is not a crowdtally backup") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    check_format(header.format, str(path))
    return header


def _read_lines(path: Path) -> Iterator[_Piece | _Waiting]:
    _read_header(path)
    decode = msgspec.json.Decoder(_Piece | _Waiting | _End).decode
    try:
        with gzip.open(path) as lines:
            lines.readline()
            count = 1
            while not isinstance(line := decode(lines.readline(_LINE_BYTES)), _End):
                yield line
                count += 1
            if line.lines != count or lines.read(1):
                raise ValueError("lines are missing")
    except (OSError, EOFError, zlib.error, ValueError, RecursionError, msgspec.DecodeError) as error:
        raise InputError(f"{path} is damaged or cut short ({error}); nothing was restored") from None
