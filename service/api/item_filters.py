"""Items by label, class, taxon and state. A page reads a bounded stretch of an index, whatever the project's size."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Any

import msgspec
from fastapi import Depends, Query

from crowdtally.model.state.vocabulary import fold
from crowdtally.model.views import ItemState, ItemView
from crowdtally.service import limits
from crowdtally.service.api.access import Access
from crowdtally.service.api.paging import Listing, entries_from, read_cursor, require_project, searched, write_cursor
from crowdtally.service.store.interface import Entry
from crowdtally.service.votes import half
from crowdtally.service.votes.item_views import read_item_views
from crowdtally.service.votes.pools import under

MOST_READ = 5000
"""Items that one page looks at. Where filters are combined, a page may so be short, or empty, and have a `next`."""
_MOST_ALIASES = 100
_read_item = msgspec.json.Decoder(ItemView).decode

Place = tuple[str, str]
"""An item's id, after the label under which it is listed."""


@dataclass(frozen=True)
class _Filters:
    label: Annotated[
        str | None, Query(max_length=limits.ID_LENGTH, description="Only items with this label, or its alias's.")
    ] = None
    class_id: Annotated[int | None, Query(ge=0, lt=2**31, description="Only items whose best class this is.")] = None
    state: ItemState | None = None

    @property
    def selects(self) -> bool:
        """Whether there is any filter but the state, which has lists of its own."""
        return self.label is not None or self.class_id is not None


Filters = Annotated[_Filters, Depends()]


def filtered_page(access: Access, filters: Filters, after: str | None, limit: int) -> dict[str, Any]:
    start: Place = read_cursor(after, Place) if after else ("", "")
    rows: list[msgspec.Raw] = []
    for read, (place, row) in enumerate(_candidates(access, filters, start, limit + 1)):
        if read == MOST_READ or (row and len(rows) == limit):
            return {"items": rows, "next": write_cursor(place)}
        if row:
            rows.append(msgspec.Raw(row))
    if not rows:
        require_project(access)
    return {"items": rows, "next": None}


def filtered_rows(access: Access, filters: Filters) -> Iterator[bytes]:
    return (row for _, row in _candidates(access, filters, ("", ""), MOST_READ) if row)


def _candidates(access: Access, filters: Filters, start: Place, step: int) -> Iterator[tuple[Place, bytes | None]]:
    """Walk the narrowest index, and yield each item's view, or None where another filter leaves it out."""
    places = _places(access, filters, start, step)
    is_combined = sum(value is not None for value in vars(filters).values()) > 1
    while some := list(islice(places, step)):
        for place, row in zip(
            some, read_item_views(access.store, access.project, [item for _, item in some]), strict=True
        ):
            yield place, row if row and (not is_combined or _passes(_read_item(row), filters)) else None
        step = min(4 * step, 1000)


def _places(access: Access, filters: Filters, start: Place, step: int) -> Iterator[Place]:
    if filters.label is not None:
        yield from _labelled(access, shown_label(access, filters.label), start[1], step)
    elif filters.class_id is not None:
        listing = Listing(half.ITEMS, half.ITEMS_BY_CLASS, Entry(filters.class_id, start[1]), filters.class_id + 1)
        yield from (("", entry.key) for entry in entries_from(access, listing, step))


def _labelled(access: Access, label: str, first: str, step: int) -> Iterator[Place]:
    listing = Listing(half.ITEMS, *under(half.ITEMS_BY_LABEL, label))
    entries = entries_from(access, listing._replace(start=Entry(0, listing.prefix + first)), step)
    return ((label, entry.key.removeprefix(listing.prefix)) for entry in entries)


def _passes(item: ItemView, filters: Filters) -> bool:
    state = "gold" if item.gold else "retired" if item.retired else "escalated" if item.escalated else "open"
    return filters.state in (None, state) and filters.class_id in (None, item.class_id)


def shown_label(access: Access, label: str) -> str:
    """The spelling under which a label's items are listed, which may differ in case or spacing, or be its alias."""
    for _ in range(_MOST_ALIASES):
        if listed := _spelled(access, Listing(half.ITEMS, half.ITEMS_BY_LABEL), label):
            return listed
        aliased = _spelled(access, Listing(half.ALIASES, half.ALIASES_BY_LABEL), label, end="")
        alias = aliased and access.store.get(access.project, half.ALIASES, [aliased])[0]
        if not alias or fold(target := msgspec.json.decode(alias)["to"]) == fold(label):
            break
        label = target
    return label


def _spelled(access: Access, listing: Listing, label: str, end: str = "\0") -> str | None:
    """An index's own spelling of a label, where its keys are labels followed by `end`. The exact one comes first."""
    for typed, ignore_case in ((label, False), (" ".join(label.split()), True)):
        for each in searched(access, listing, typed + end, ignore_case=ignore_case):
            first = next(entries_from(access, each, 1), None)
            if first and (end or first.key == each.prefix):
                return each.prefix.removesuffix(end)
    return None
