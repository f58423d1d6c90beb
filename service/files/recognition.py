"""Which reader a file gets. A file is known by its content, never by its name."""

from collections.abc import Sequence
from typing import Any

from crowdtally.service.errors import InputError
from crowdtally.service.files import zooniverse
from crowdtally.service.files.columns import header_score
from crowdtally.service.files.containers import parquet, workbook
from crowdtally.service.files.containers.delimited import read_delimited
from crowdtally.service.files.containers.documents import is_json, read_json
from crowdtally.service.files.containers.text import as_utf8
from crowdtally.service.files.event_files import TELLING_TYPES
from crowdtally.service.files.layout import NO_COLUMN, Layout
from crowdtally.service.files.limits import check_shape
from crowdtally.service.files.notes import Notes, shown
from crowdtally.service.files.plain_tables import read_table
from crowdtally.service.files.platforms import (
    inaturalist,
    label_studio,
    mturk,
    peerannot,
    prodigy,
    toloka,
    wildbook,
    wildbook_import,
)
from crowdtally.service.files.platforms.answers import members
from crowdtally.service.files.records import Contents, Events
from crowdtally.service.files.table import Table, cell_text, from_records, from_rows

# Each platform's reader of tables, its export's name, and the options that it takes.
_PLATFORMS: list[tuple[Any, str, *tuple[str, ...]]] = [
    (zooniverse, "a Zooniverse export", "--question", "--workflow", "--workflow-version", "--answers"),
    (mturk, "an MTurk batch", "--item-column", "--label-column"),
    (toloka, "a Toloka export", "--item-column", "--label-column"),
    (wildbook, "Wildbook's reviews"),
    (wildbook_import, "a sheet for Wildbook's bulk import", "--name-column"),
    (prodigy, "a Prodigy export", "--item-column", "--question", "--annotator"),
    (inaturalist, "iNaturalist's identifications", "--label-column"),
]


def read_contents(data: bytes, layout: Layout, notes: Notes) -> Contents:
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
    if "annotator" not in layout.columns and inaturalist.recognises_json(values):
        _note_unused(layout, notes, "iNaturalist's identifications", "--label-column")
        return inaturalist.read_json(values, places, layout, notes)
    if not zooniverse.recognises_stream(values) and (rows := _rows_inside(values, layout, notes)):
        values, places = rows, range(1, len(rows) + 1)
    if any(record.get("type") in TELLING_TYPES for record in members(values[:1000])):
        _note_unused(layout, notes, "a file of events")
        return Contents(notes, events=Events(values, places))
    if zooniverse.recognises_stream(values):
        _note_unused(
            layout, notes, "Zooniverse's stream", "--question", "--workflow", "--workflow-version", "--answers"
        )
        return zooniverse.read_stream(values, places, layout, notes)
    if label_studio.recognises(values):
        _note_unused(layout, notes, "a Label Studio export", "--question", "--item-column")
        return label_studio.read(values, places, layout, notes)
    if peerannot.recognises(values):
        _note_unused(layout, notes, "peerannot's answers", "--annotator-first")
        return peerannot.read(values[0], layout, notes)
    if all(isinstance(value, list) for value in values):
        rows = [list(map(cell_text, value)) for value in values]
        return _from_table(from_rows(rows, list(places), layout, notes), layout, notes)
    for value, place in zip(values, places, strict=True):
        if not isinstance(value, dict):
            raise InputError(f"{notes.at(place)} is not a JSON object")
    return _from_table(from_records(values, places, notes), layout, notes)


def _rows_inside(values: list[Any], layout: Layout, notes: Notes) -> list[Any] | None:
    """The rows of a table that is one JSON object: in one of the ways that pandas writes it, or under a key."""
    if len(values) != 1 or not isinstance(document := values[0], dict):
        return None
    if header_score(document, layout) >= 2:
        if all(isinstance(column, list) for column in document.values()):
            if len(set(map(len, document.values()))) > 1:
                raise InputError("its columns are not all equally long")
            return [dict(zip(document, row, strict=True)) for row in zip(*document.values(), strict=True)]
        if all(isinstance(column, dict) for column in document.values()):
            index = dict.fromkeys(key for column in document.values() for key in column)
            check_shape(len(index), len(document))
            return [{name: column.get(key) for name, column in document.items()} for key in index]
        return None
    if document and all(isinstance(row, dict) and header_score(row, layout) >= 3 for row in document.values()):
        return list(document.values())
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return [document["columns"], *document["data"]]
    lists = [name for name, value in document.items() if members(value)]
    if len(lists) != 1 or label_studio.recognises(values):
        return None
    notes.warn(f"read the records under {shown(lists[0])}")
    rows: list[Any] = document[lists[0]]
    return rows


def _from_table(table: Table, layout: Layout, notes: Notes) -> Contents:
    notes.columns = table.names
    if not table.places:
        raise InputError("it has a header, but no rows")
    # Naming the annotator's column says that this is a plain table, whatever it resembles.
    if not layout.wide and layout.columns.keys().isdisjoint(("annotator", "reviewer")):
        for platform, name, *options in _PLATFORMS:
            if platform.recognises(table):
                _note_unused(layout, notes, name, *options)
                contents: Contents = platform.read(table, layout, notes)
                return contents
    columns = (f"--{role}-column" for role in layout.columns)
    _note_unused(layout, notes, "a plain table", "--wide", "--question", "--annotator", *columns)
    return read_table(table, layout, notes)


def _note_unused(layout: Layout, notes: Notes, form: str, *used: str) -> None:
    given = {
        f"--{role}-column": role != "time" or name.casefold() != NO_COLUMN for role, name in layout.columns.items()
    }
    for name in ("wide", "annotator_first", "question", "workflow", "workflow_version", "answers", "annotator"):
        given["--" + name.replace("_", "-")] = bool(getattr(layout, name))
    if unused := [option for option, is_given in given.items() if is_given and option not in used]:
        notes.warn(f"read it as {form}, and ignored {', '.join(unused)}")
