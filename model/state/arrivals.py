"""The order in which votes arrived. Samples, the forgetting horizon and an annotator's list of votes read it.

It only ever grows at its end. Pages that are not in memory are fetched.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from crowdtally.model.kernels.layout import ARRIVAL, ARRIVAL_PAGE, COLD, Layout, Row, Rows
from crowdtally.model.state.tables import Indices, OnGrowth, Table

Read = Callable[[Sequence[str]], Sequence[bytes | None]]
"""Fetches records from the store, as the last ``changes`` left them."""

PLACE = Layout(stored=[], derived=[("place", "<i4", COLD)])
_ENTRY = Layout(stored=[("item", "<i4"), ("earlier", "<i4")], derived=[])


def damaged(what: str) -> ValueError:
    return ValueError(f"the model's stored records are incomplete or damaged: {what}")


def arrivals_key(page: int) -> str:
    return f"arrivals/{page}"


class Arrivals:
    def __init__(self, schedule: Row, read: Read, on_growth: OnGrowth) -> None:
        self._schedule, self._read, self._on_growth = schedule, read, on_growth
        self.saved = int(schedule["arrivals"])
        self.pages = Table(PLACE, on_growth, self.saved // ARRIVAL_PAGE + 1)
        self.entries = Table(_ENTRY, on_growth)
        self.held = 0  # pages in memory
        self._reserved = 0

    def reserve(self, count: int) -> None:
        """Make room for so many more votes."""
        start = int(self._schedule["arrivals"])
        if start + count > self._reserved:
            last = (start + count) // ARRIVAL_PAGE
            self.pages.reserve(last + 1)
            self.fetch(np.arange(start // ARRIVAL_PAGE, last + 1))
            self._reserved = (last + 1) * ARRIVAL_PAGE

    def fetch(self, pages: Indices) -> None:
        cold = np.unique(pages[self.pages.rows["place"][pages] == COLD])
        if not len(cold):
            return
        stored = cold[cold * ARRIVAL_PAGE < self.saved].tolist()
        records = self._read(list(map(arrivals_key, stored))) if stored else []
        self.entries.reserve((self.held + len(cold)) * ARRIVAL_PAGE)
        for place, (page, record) in enumerate(zip(stored, records, strict=True), self.held):
            count = min(self.saved - page * ARRIVAL_PAGE, ARRIVAL_PAGE)
            if record is None or len(record) != count * ARRIVAL.itemsize:
                raise damaged(arrivals_key(page))
            self.entries.rows[place * ARRIVAL_PAGE :][:count] = np.frombuffer(record, ARRIVAL)
        self.pages.rows["place"][cold] = np.arange(self.held, self.held + len(cold))
        self.held += len(cold)

    def _places(self, arrivals: Indices) -> Rows:
        self.fetch(arrivals // ARRIVAL_PAGE)
        places = self.pages.rows["place"][arrivals // ARRIVAL_PAGE].astype(np.int64)
        return places * ARRIVAL_PAGE + arrivals % ARRIVAL_PAGE

    def items_of(self, arrivals: Indices) -> Indices:
        """The numbers of the items that these votes were cast on."""
        places = self._places(arrivals)
        numbers: Indices = self.entries.rows["item"][places].astype(np.int64)
        return numbers

    def records(self, start: int) -> Iterator[tuple[str, bytes]]:
        """The pages that hold the arrivals from ``start`` on."""
        end = int(self._schedule["arrivals"])
        firsts = np.arange(start - start % ARRIVAL_PAGE, end if start < end else 0, ARRIVAL_PAGE)
        for first, place in zip(firsts.tolist(), self._places(firsts).tolist(), strict=True):
            entries = self.entries.rows[place : place + min(end - first, ARRIVAL_PAGE)]
            yield arrivals_key(first // ARRIVAL_PAGE), entries.tobytes()

    def evict(self) -> None:
        """Every page must have been saved."""
        self.pages.clear(slice(None))
        self.held = self._reserved = 0
