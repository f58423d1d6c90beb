"""The one reader. A file is known by its content, never by its name."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from crowdtally.service.errors import InputError
from crowdtally.service.files import zooniverse
from crowdtally.service.files.containers import parquet, workbook
from crowdtally.service.files.containers.delimited import read_delimited
from crowdtally.service.files.containers.documents import is_json, read_json
from crowdtally.service.files.containers.source import load, source_name, unpack
from crowdtally.service.files.containers.text import as_utf8
from crowdtally.service.files.layout import NO_COLUMN, Kind, Layout
from crowdtally.service.files.notes import Notes
from crowdtally.service.files.plain_tables import read_table
from crowdtally.service.files.platforms import label_studio, mturk, peerannot, toloka, wildbook
from crowdtally.service.files.platforms.answers import members
from crowdtally.service.files.records import Contents, Events
from crowdtally.service.files.table import Table, cell_text, from_records, from_rows

# One of these as a `type` marks a file of crowdtally's events; other files may have a column of that name.
_EVENT_TYPES = (
    *("vote", "gold", "withdraw", "alias", "item", "probabilities", "ban", "refit", "name_class", "erase"),
    *("review", "withdraw_review", "annotation", "candidates", "configure_consensus", "configure_identification"),
)


def read(path: str | Path, layout: Layout | None = None) -> Contents:
    """Read a file, or standard input for "-". Raises InputError, whose message starts with the file's name."""
    name = source_name(path)
    with _naming(name):
        data = load(path)
    return read_bytes(data, name, layout)


def read_bytes(data: bytes, name: str, layout: Layout | None = None) -> Contents:
    layout, notes = layout or Layout(), Notes(name)
    with _naming(name), _collector_paused():
        contents = _contents(unpack(data), layout, notes)
        if layout.columns.get("time", "").casefold() == NO_COLUMN:
            for records in contents.records.values():
                records.fields.pop("time", None)
        _check_kind(contents, layout.kind)
    return contents


def _contents(data: bytes, layout: Layout, notes: Notes) -> Contents:
    if data.startswith(workbook.MAGIC):
        return _from_table(workbook.read_workbook(data, layout, notes), layout, notes)
    if data.startswith(parquet.MAGIC):
        return _from_table(parquet.read_parquet(data, notes), layout, notes)
    data = as_utf8(data, layout.encoding, notes)
    if not data or data.isspace():
        raise InputError("it is empty")
    if is_json(data):
        return _from_json(*read_json(data, notes), layout, notes)
    if data[:1000].lstrip().startswith((b"<!DOCTYPE", b"<!doctype", b"<html", b"<?xml")):
        raise InputError("it is a web page or XML, not a table; perhaps the download failed")
    return _from_table(read_delimited(data, layout, notes), layout, notes)


def _from_json(values: list[Any], places: Sequence[int], layout: Layout, notes: Notes) -> Contents:
    if not values or values == [{}]:
        raise InputError("it is empty")
    if any(record.get("type") in _EVENT_TYPES for record in members(values[:1000])):
        return Contents(notes, events=Events(values, places))
    if zooniverse.recognises_stream(values):
        return zooniverse.read_stream(values, places, layout, notes)
    if label_studio.recognises(values):
        return label_studio.read(values, places, layout, notes)
    if peerannot.recognises(values):
        return peerannot.read(values[0], layout.annotator_first, notes)
    if all(isinstance(value, list) for value in values):
        rows = [list(map(cell_text, value)) for value in values]
        return _from_table(from_rows(rows, list(places), layout, notes), layout, notes)
    for value, place in zip(values, places, strict=True):
        if not isinstance(value, dict):
            raise InputError(f"{notes.at(place)} is not a JSON object")
    return _from_table(from_records(values, places, notes), layout, notes)


def _from_table(table: Table, layout: Layout, notes: Notes) -> Contents:
    if not table.places:
        raise InputError("it has a header, but no rows")
    # Naming the annotator's column says that this is a plain table, whatever it resembles.
    if not layout.wide and layout.columns.keys().isdisjoint(("annotator", "reviewer")):
        for platform in (zooniverse, mturk, toloka, wildbook):
            if platform.recognises(table):
                contents: Contents = platform.read(table, layout, notes)
                return contents
    return read_table(table, layout, notes)


def _check_kind(contents: Contents, kind: Kind | None) -> None:
    if contents.events or (kind in contents.records if kind else contents.records):
        return
    if kind and contents.records:
        raise InputError(f"it holds {' and '.join(contents.records)}, not {kind}")
    raise InputError("; ".join([f"it has no usable {kind or 'rows'}", *contents.notes.skips()[:5]]))


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except MemoryError:
        raise InputError(f"{name}: it doesn't fit in memory; split it, and import the parts") from None


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Rows make no cycles, and the collector's passes over millions of them would double the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
