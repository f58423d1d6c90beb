"""Making a project's table `items` follow the setting `item_views`, whatever that was when the project was stored."""

from collections.abc import Sequence

import msgspec

from crowdtally.model.state.items import ORDER_PAGE, order_key
from crowdtally.service.events.base import Event
from crowdtally.service.processing.machine import Machine, Outcomes
from crowdtally.service.processing.rows import StoredState
from crowdtally.service.store.interface import Writes
from crowdtally.service.votes.half import ITEM_RECORDS, ITEMS, VOTES
from crowdtally.service.votes.item_views import items_numbered, render_item_views

PAGES_A_COMMIT = 16
"""Of the order of items, while their views are filled in."""
_LACKING = "item_views"
"""The row of the state that exists while views may be lacking: `_DROPPED`, or the next page to fill in."""
_DROPPED = b"none"


class ViewKeeper:
    """Wraps the machine. It drops the table in one commit, and fills it again over many."""

    def __init__(self, machine: Machine, rows: StoredState, *, wanted: bool) -> None:
        self._machine, self._read, self._wanted = machine, rows.read, wanted
        (self._lacking,) = rows.read(VOTES.state, [_LACKING])

    @property
    def behind(self) -> bool:
        return self._machine.behind or (self._wanted and self._lacking is not None)

    def apply(self, events: Sequence[Event]) -> Outcomes:
        return self._machine.apply(events)

    def write(self, writes: Writes) -> None:
        self._machine.write(writes)
        if self._wanted and self._lacking is not None:
            next_page = self._fill(0 if self._lacking == _DROPPED else int(self._lacking), writes)
            writes.tables[VOTES.state][_LACKING] = self._lacking = next_page
        elif not self._wanted and self._lacking != _DROPPED and items_numbered(self._read):
            writes.dropped.add(ITEMS)
            writes.tables[VOTES.state][_LACKING] = self._lacking = _DROPPED
        if not self._wanted:
            writes.tables.pop(ITEMS, None)

    def _fill(self, first: int, writes: Writes) -> bytes | None:
        """Return the next page, if there is one."""
        end = first + PAGES_A_COMMIT
        pages = filter(None, self._read(ITEM_RECORDS, [order_key(page) for page in range(first, end)]))
        items = [item for page in pages for item in msgspec.json.decode(page) if item is not None]
        writes.tables[ITEMS].update(zip(items, render_item_views(self._read, items), strict=True))
        return b"%d" % end if end * ORDER_PAGE < items_numbered(self._read) else None
