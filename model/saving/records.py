"""The model as records for a key-value store: facts and working state only, since every sum is rebuilt on load.

==============================  ===============================================================================
``format``                      JSON: the format's version, the hash key, and each table's stored fields
``settings``, ``working``       JSON
``totals``                      one row
``items/N``, ``votes/N``, ...   a page of rows, little-endian, with the fields that ``format`` lists
``item_names/N``, ...           a page of names, as a JSON array
``details/N``                   an item's image and metadata, as JSON
``forgotten/HASH``              who an erased or anonymised name now is, in decimal
==============================  ===============================================================================
"""

from collections import defaultdict
from collections.abc import Iterable

import msgspec
import numpy as np

from crowdtally.model.kernels.layout import NONE, OPEN, TOTALS, Layout, Rows
from crowdtally.model.kernels.passes import count_all, relink
from crowdtally.model.running.driver import drive
from crowdtally.model.schema.settings import Settings
from crowdtally.model.state import classes
from crowdtally.model.state.memory import Memory, Working
from crowdtally.model.state.tables import Indices, Names, Table

FORMAT = 1
Fields = list[tuple[str, str]]

_encode = msgspec.json.Encoder().encode


class _Version(msgspec.Struct):
    version: int


class _Format(_Version):
    key: bytes
    fields: dict[str, Fields]


class Saver:
    """Finds the records that differ from what the store holds."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._settings: Settings | None = None
        self._small: dict[str, bytes] = {}

    def take(self) -> tuple[dict[str, bytes | None], dict[str, Indices]]:
        """Return the changed records, and the changed rows of each table that has any."""
        memory, totals = self._memory, self._memory.totals
        records: dict[str, bytes | None] = {}
        small = {"totals": memory.state.totals.tobytes()[: TOTALS.stored_size], "working": _encode(memory.working)}
        if memory.settings is not self._settings:
            fields = {name: table.layout.stored for name, table in memory.tables().items()}
            small["format"] = _encode(_Format(FORMAT, memory.key, {**fields, "totals": TOTALS.stored}))
            small["settings"], self._settings = _encode(memory.settings), memory.settings
        records.update((key, value) for key, value in small.items() if value != self._small.get(key))
        self._small.update(small)

        changed: dict[str, Indices] = {}
        counts = memory.row_counts()
        for name, table in memory.tables().items():
            head, field = 0, f"touched_{name}"
            if field in TOTALS.dtype.fields:  # type: ignore[operator]
                head, totals[field] = int(totals[field]), 0
            if head or table.has_changes(counts[name]):
                changed[name] = table.take_changed(counts[name], head)
                records.update({f"{name}/{number}": page for number, page in table.pages(changed[name])})
        for name, names in memory.names().items():
            records.update({f"{name}/{number}": _encode(texts) for number, texts in names.take_pages()})
        records.update({f"details/{index}": memory.details.get(index) for index in sorted(memory.changed_details)})
        records.update({f"forgotten/{key}": b"%d" % memory.forgotten[key] for key in sorted(memory.changed_forgotten)})
        memory.changed_details.clear()
        memory.changed_forgotten.clear()
        return records, changed


class _Pages:
    """A table's pages as they arrive, in one buffer, which goes back to the system whole."""

    def __init__(self) -> None:
        self.numbers: list[int] = []
        self.buffer = bytearray()


def _damaged(what: str) -> ValueError:
    return ValueError(f"the model's stored records are incomplete or damaged: {what}")


def _converted(stored: bytes | bytearray, fields: Fields, layout: Layout) -> Rows:
    """The stored bytes of each row, in this release's layout. A field that they lack is blank."""
    if fields == layout.stored:
        return np.frombuffer(stored, np.uint8).reshape(-1, layout.stored_size)
    old = np.frombuffer(stored, np.dtype(fields))
    rows = np.repeat(layout.blank, len(old))
    for name in dict(fields).keys() & dict(layout.stored).keys():
        rows[name] = old[name]
    return rows.view(np.uint8).reshape(-1, layout.dtype.itemsize)[:, : layout.stored_size]


def _load_names(name: str, names: Names, pages: dict[int, bytes]) -> None:
    texts: list[str | None] = []
    for number in range(len(pages)):
        if number not in pages or len(texts) != number * Names.PAGE:
            raise _damaged(name)
        texts += msgspec.json.decode(pages.pop(number), type=list[str | None])
    names.load(texts)


def _load_table(memory: Memory, name: str, table: Table, pages: _Pages, fields: Fields) -> None:
    count, page_rows = memory.row_counts()[name], table.page_rows
    complete = sorted(pages.numbers) == list(range(-(-count // page_rows)))
    if not complete or len(pages.buffer) != len(pages.numbers) * page_rows * np.dtype(fields).itemsize:
        raise _damaged(name)
    memory.reserve(table, count)
    size = table.layout.stored_size
    paged = table.bytes.reshape(-1, page_rows, table.layout.dtype.itemsize)
    paged[pages.numbers, :, :size] = _converted(pages.buffer, fields, table.layout).reshape(-1, page_rows, size)
    table.saved = count
    if fields != table.layout.stored:  # The next save describes the new layout, so it has to rewrite every page.
        for index in range(0, count, page_rows):
            table.touch(index)


def load(records: Iterable[tuple[str, bytes]], key: bytes) -> Memory:
    """The inverse of saving. ``key`` serves only where there are no records."""
    memory = Memory(key)
    tables = {name: _Pages() for name in memory.tables()}
    others: defaultdict[str, dict[str, bytes]] = defaultdict(dict)
    for record, value in records:
        kind, _, number = record.partition("/")
        if kind in tables and number.isdecimal():
            tables[kind].numbers.append(int(number))
            tables[kind].buffer += value
        else:
            others[kind][number] = value
    if not others and not any(pages.numbers for pages in tables.values()):
        return memory
    try:
        version = msgspec.json.decode(others["format"][""], type=_Version).version
        if version > FORMAT:
            raise ValueError(f"the model was stored in format {version}, and this release reads up to format {FORMAT}")
        _load_parts(memory, tables, others)
    except (KeyError, msgspec.DecodeError) as error:
        raise _damaged(repr(error)) from None
    _rebuild_sums(memory)
    return memory


def _load_parts(memory: Memory, tables: dict[str, _Pages], others: dict[str, dict[str, bytes]]) -> None:
    stored = msgspec.json.decode(others["format"][""], type=_Format)
    memory.key = stored.key
    memory.settings = msgspec.json.decode(others["settings"][""], type=Settings)
    memory.working = msgspec.json.decode(others["working"][""], type=Working)
    totals = _converted(others["totals"][""], stored.fields["totals"], TOTALS)
    memory.state.totals.view(np.uint8)[: TOTALS.stored_size] = totals[0]
    memory.details = {int(index): value for index, value in others["details"].items()}
    memory.forgotten = {digest: int(value) for digest, value in others["forgotten"].items()}
    for name, names in memory.names().items():
        _load_names(name, names, {int(number): page for number, page in others[name].items()})
    if len(memory.item_names.texts) != memory.totals["item_rows"]:
        raise _damaged("item_names")
    for name, table in memory.tables().items():
        _load_table(memory, name, table, tables.pop(name), stored.fields[name])


def _rebuild_sums(memory: Memory) -> None:
    counts, totals = memory.row_counts(), memory.totals
    items, votes = memory.items.rows[: counts["items"]], memory.votes.rows[: counts["votes"]]
    # Kernels check no bounds, so a lost last page of names must not get as far as them.
    if len(votes) and (votes["annotator"].max() >= counts["annotators"] or votes["last"].max() >= counts["labels"]):
        raise _damaged("names")
    totals["gold"] = np.count_nonzero(items["gold"] != NONE)
    totals["statuses"] = np.bincount(items["status"], minlength=len(totals["statuses"]))
    totals["statuses"][OPEN] = 0
    classes.link_classes(memory)
    drive(memory, relink)
    drive(memory, count_all)
