"""Growing tables of records, and of the names that index them. Both know which of their pages need saving."""

from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crowdtally.model.kernels.layout import Layout, Rows
from crowdtally.model.kernels.tracking import collect

Indices = NDArray[np.int64]

_LARGE_BYTES = 1 << 27


class Table:
    """Rows of one layout. Those past the ones in use are blank. Growth replaces ``rows``, so hold no view across it."""

    def __init__(self, layout: Layout, page_rows: int) -> None:
        self.layout = layout
        self.page_rows = page_rows
        self.saved = 0  # how many rows the store has
        self._touched: set[int] = set()
        self._buffer = np.zeros((0, layout.dtype.itemsize), np.uint8)
        self.bytes = self._buffer
        self.rows: Rows = np.zeros(0, layout.dtype)
        self.reserve(page_rows)

    def reserve(self, count: int) -> bool:
        """Make room for ``count`` rows, and say whether that took a new array."""
        held = len(self.rows)
        if count <= held:
            return False
        count = -(-max(count, held * 9 // 8) // self.page_rows) * self.page_rows
        if count > len(self._buffer):  # Spare rows take no memory until they are written to, and save copying.
            growth = 4 if self.bytes.nbytes < _LARGE_BYTES else 2
            self._buffer = np.zeros((max(count, growth * held), self.layout.dtype.itemsize), np.uint8)
            self._buffer[:held] = self.bytes
        self.bytes = self._buffer[:count]
        self.bytes[held:] = self.layout.blank.view(np.uint8)
        self.rows = self.bytes.reshape(-1).view(self.layout.dtype)
        return True

    def touch(self, index: int) -> None:
        """Note a change that Python made to a stored field."""
        if index < self.saved:
            self._touched.add(index)

    def collect(self, field: str, head: int) -> Indices:
        """Unmark and return the rows of a list that kernels have threaded through ``field``."""
        parts, size = [np.empty(0, np.int64)], 256
        while head:
            found = np.empty(size, np.int64)
            column = self.layout.dtype.fields[field][1] // 4  # type: ignore[index]
            count, head = collect(self.bytes.view(np.int32), column, head, found)
            parts.append(found[:count])
            size *= 4
        return parts[-1] if len(parts) <= 2 else np.concatenate(parts)

    def has_changes(self, count: int) -> bool:
        """Whether there are new rows, or rows that Python touched."""
        return count > self.saved or bool(self._touched)

    def take_changed(self, count: int, head: int = 0) -> Indices:
        """The sorted rows that are new or were touched, by Python or by the kernels' list, since the last call."""
        touched = self.collect("touched", head)
        if self._touched:
            touched = np.union1d(touched, np.fromiter(self._touched, np.int64))
            self._touched.clear()
        changed = np.concatenate([np.sort(touched[touched < self.saved]), np.arange(self.saved, count)])
        self.saved = count
        return changed

    def pages(self, changed: Indices) -> Iterator[tuple[int, Any]]:
        """Each page that holds one of these sorted rows: its number, and the bytes of its stored fields."""
        numbers = list(dict.fromkeys((changed // self.page_rows).tolist()))
        paged = self.bytes.reshape(-1, self.page_rows, self.layout.dtype.itemsize)
        stored = paged[numbers, :, : self.layout.stored_size].tobytes()
        size = self.page_rows * self.layout.stored_size
        return zip(numbers, [stored[start : start + size] for start in range(0, len(stored), size)], strict=True)


class Names(dict[str, int]):
    """Numbers names in order of first appearance. Looking one up with ``[]`` adds it. A number is never reused."""

    PAGE = 64

    def __init__(self) -> None:
        super().__init__()
        self.texts: list[Any] = []  # None where a name was removed
        self.saved = 0
        self._touched_pages: set[int] = set()

    def __missing__(self, text: str) -> int:
        index = self[text] = len(self.texts)
        self.texts.append(text)
        return index

    def number(self, texts: Sequence[str]) -> Indices:
        numbers = itemgetter(*texts)(self) if len(texts) > 1 else [self[text] for text in texts]
        return np.fromiter(numbers, np.int64, len(texts))

    def spell(self, indices: Rows) -> list[Any]:
        """The names of these numbers, with None for a negative one."""
        texts = self.texts
        return [texts[index] if index >= 0 else None for index in indices.tolist()]

    def check_room(self, texts: Sequence[str], most: int, what: str) -> None:
        held = len(self.texts)
        if held + len(texts) > most and held + sum(text not in self for text in set(texts)) > most:
            raise ValueError(f"a project holds at most {most:,} {what}")

    def rename(self, index: int, text: str | None) -> None:
        del self[self.texts[index]]
        self.texts[index] = text
        if text is not None:
            self[text] = index
        if index < self.saved:
            self._touched_pages.add(index // self.PAGE)

    def load(self, texts: list[str | None]) -> None:
        self.texts, self.saved = texts, len(texts)
        self.update(zip(texts, range(len(texts)), strict=True))  # type: ignore[arg-type]
        self.pop(None, None)  # type: ignore[call-overload]

    def take_pages(self) -> list[tuple[int, list[str | None]]]:
        """The pages that changed since the last call."""
        numbers, self._touched_pages = self._touched_pages, set()
        if len(self.texts) > self.saved:
            numbers.update(range(self.saved // self.PAGE, (len(self.texts) - 1) // self.PAGE + 1))
        self.saved = len(self.texts)
        return [(number, self.texts[number * self.PAGE : (number + 1) * self.PAGE]) for number in sorted(numbers)]
