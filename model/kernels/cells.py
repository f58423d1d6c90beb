"""An open-addressed hash table of the sparse counts.

A cell that falls to zero stays until the next rehash. Nothing may depend on the order of the slots, which differs
after a restore.
"""

import numpy as np

from crowdtally.model.kernels.compiler import entry, inlined
from crowdtally.model.kernels.layout import Row, Rows

CROWD = -1  # in place of an annotator: all of them together
MOST_LOAD = 0.75


@inlined
def row_key(annotator: int, class_id: int) -> int:
    """The key of all of an annotator's votes on a class. It is never 0, which marks an empty slot."""
    return (annotator + 2) << 40 | class_id << 20


@inlined
def cell_key(annotator: int, class_id: int, class_label: int, label: int) -> int:
    """The key of an annotator's votes for a label on a class.

    The class's own label has a fixed code, so it shares a cache line with its row's total and outlives a renaming.
    """
    return row_key(annotator, class_id) | (1 if label == class_label else label + 2)


@inlined
def pair_key(item: int, annotator: int) -> int:
    """The key under which a busy item keeps an annotator's vote row, plus one."""
    return -1 - (item << 24 | annotator << 1)


@inlined
def find_slot(cells: Rows, key: int) -> int:
    mixed = np.uint64(key >> 1) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
    slot = (mixed >> np.uint64(32)) * np.uint64(len(cells)) >> np.uint64(32)
    while cells[slot].key != key and cells[slot].key != 0:
        slot += np.uint64(1)
        if slot == np.uint64(len(cells)):
            slot = np.uint64(0)
    return slot  # type: ignore[return-value]


@inlined
def read_cell(cells: Rows, key: int) -> int:
    count: int = cells[find_slot(cells, key)].count
    return count


@inlined
def add_to_cell(cells: Rows, totals: Row, key: int, amount: int) -> None:
    cell = cells[find_slot(cells, key)]
    if cell.key == 0:
        cell.key = key
        totals.cells_used += 1
    cell.count += amount


@entry
def rehash(old: Rows, new: Rows) -> None:
    """Copy the cells that are not zero."""
    for cell in old:
        if cell.count != 0:
            copy = new[find_slot(new, cell.key)]
            copy.key = cell.key
            copy.count = cell.count


@entry
def read_cells(cells: Rows, annotator: int, queries: Rows, counts: Rows) -> None:
    """For each (class, its label, label) of ``queries``, write the cell's count and its row's total to ``counts``."""
    for index in range(len(queries)):
        class_id, class_label, label = queries[index, 0], queries[index, 1], queries[index, 2]
        counts[index, 0] = read_cell(cells, cell_key(annotator, class_id, class_label, label))
        counts[index, 1] = read_cell(cells, row_key(annotator, class_id))
