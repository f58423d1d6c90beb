"""An open-addressed hash table of the sparse counts.

A *row* cell has all of an annotator's votes on a class in ``count``, and those for the class's own label in ``agreed``.
A *label* cell counts their votes for one other label. Most votes are right, so most need only the one cell.

A cell that falls to zero stays until the next rehash. Nothing may depend on the order of the slots, which differs
after a restore.
"""

import numpy as np

from crowdtally.model.kernels.compiler import entry, inlined, prefetch
from crowdtally.model.kernels.layout import Row, Rows

CROWD = -1  # in place of an annotator: all of them together. The crowd's row is in the class itself.


@inlined
def row_key(annotator: int, class_id: int) -> int:
    """A key is never 0, which marks an empty slot."""
    return (annotator + 2) << 40 | class_id << 20


@inlined
def label_key(annotator: int, class_id: int, label: int) -> int:
    return row_key(annotator, class_id) | label + 1


@inlined
def pair_key(item: int, annotator: int) -> int:
    """The key under which a busy item keeps an annotator's vote row, plus one."""
    return -1 - (item << 23 | annotator)


@inlined
def _home(cells: Rows, key: int) -> np.uint64:
    mixed = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
    return (mixed >> np.uint64(32)) * np.uint64(len(cells)) >> np.uint64(32)


@inlined
def expect_cell(cells: Rows, key: int) -> None:
    slot = _home(cells, key)
    prefetch(cells, slot)
    prefetch(cells, slot + np.uint64(3))  # as far as most probes go


@inlined
def find_cell(cells: Rows, key: int) -> Row:
    """The key's cell, or an empty one, whose counts are zero."""
    slot = _home(cells, key)
    while cells[slot].key != key and cells[slot].key != 0:
        slot += np.uint64(1)
        if slot == np.uint64(len(cells)):
            slot = np.uint64(0)
    return cells[slot]


@inlined
def claim_cell(cells: Rows, totals: Row, key: int) -> Row:
    cell = find_cell(cells, key)
    totals.cells_free -= cell.key == 0
    cell.key = key
    return cell


@entry
def rehash(old: Rows, new: Rows) -> None:
    """Copy the cells that are not zero."""
    for cell in old:
        if cell.count != 0:
            copy = find_cell(new, cell.key)
            copy.key, copy.count, copy.agreed = cell.key, cell.count, cell.agreed


@entry
def read_cells(cells: Rows, annotator: int, pairs: Rows, counts: Rows) -> None:
    """For each (class, label), write to ``counts`` the label cell's count, and the row's count and agreed."""
    for index in range(len(pairs)):
        row = find_cell(cells, row_key(annotator, pairs[index, 0]))
        counts[index, 0] = find_cell(cells, label_key(annotator, pairs[index, 0], pairs[index, 1])).count
        counts[index, 1], counts[index, 2] = row.count, row.agreed
