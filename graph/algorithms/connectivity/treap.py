"""Sequences that split and join in O(log n) expected time, held as treaps.

A sequence is named by its root, which any of its entries can find. Each entry has a weight and some
mark bits. A root knows the sequence's total weight, and leads to its marked entries without visiting the rest.
"""

from collections.abc import Iterable, Iterator


class Entry:
    """One element of a sequence. `total` and `marks_below` cover the entry's subtree, itself included."""

    __slots__ = ("left", "marks", "marks_below", "parent", "priority", "right", "source", "target", "total")

    def __init__(self, source: int, target: int, priority: float) -> None:
        """Make a sequence of one: an arc, which weighs 0, or a node (`source == target`), which weighs 1."""
        self.source = source
        self.target = target
        self.priority = priority
        self.parent: Entry | None = None
        self.left: Entry | None = None
        self.right: Entry | None = None
        self.marks = 0
        self.marks_below = 0
        self.total = int(source == target)

    def root(self) -> "Entry":
        entry = self
        while (parent := entry.parent) is not None:
            entry = parent
        return entry

    def set_marks(self, marks: int) -> None:
        self.marks = marks
        entry: Entry | None = self
        while entry is not None:
            before = entry.marks_below
            entry.adopt(entry.left, entry.right)
            if entry.marks_below == before:
                return
            entry = entry.parent

    def adopt(self, left: "Entry | None", right: "Entry | None") -> None:
        """Take these children, and recompute the subtree's sums from theirs."""
        self.left = left
        self.right = right
        total = 1 if self.source == self.target else 0
        marks = self.marks
        if left is not None:
            left.parent = self
            total += left.total
            marks |= left.marks_below
        if right is not None:
            right.parent = self
            total += right.total
            marks |= right.marks_below
        self.total = total
        self.marks_below = marks


def build(entries: Iterable[Entry]) -> None:
    """Chain lone entries into one sequence, in linear time."""
    spine: list[Entry] = []
    for entry in entries:
        entry.left = _close_spine(spine, entry.priority)
        spine.append(entry)
    _close_spine(spine, float("inf"))


def _close_spine(spine: list[Entry], priority: float) -> Entry | None:
    closed = None
    while spine and spine[-1].priority < priority:
        entry = spine.pop()
        entry.adopt(entry.left, closed)
        closed = entry
    return closed


def join(first: Entry | None, second: Entry | None) -> Entry | None:
    """Concatenate two sequences, given and returned as roots. None is the empty sequence."""
    if first is None:
        return second
    if second is None:
        return first
    if first.priority > second.priority:
        first.adopt(first.left, join(first.right, second))
        return first
    second.adopt(join(first, second.left), second.right)
    return second


def extract(entry: Entry) -> tuple[Entry | None, Entry | None]:
    """Leave `entry` alone in its sequence, and return the roots of what stood before it and after it."""
    before, after = entry.left, entry.right
    child, parent = entry, entry.parent
    entry.parent = None
    entry.adopt(None, None)
    while parent is not None:
        above = parent.parent
        if parent.right is child:
            parent.adopt(parent.left, before)
            before = parent
        else:
            parent.adopt(after, parent.right)
            after = parent
        child, parent = parent, above
    if before is not None:
        before.parent = None
    if after is not None:
        after.parent = None
    return before, after


def marked(root: Entry, mark: int) -> Iterator[Entry]:
    """Yield the entries that carry `mark`. Marks may be cleared meanwhile, but the sequence must keep its shape."""
    pending: list[Entry | None] = [root]
    while pending:
        entry = pending.pop()
        if entry is not None and entry.marks_below & mark:
            pending += (entry.left, entry.right)
            if entry.marks & mark:
                yield entry


def nodes(root: Entry) -> list[int]:
    """Return the sequence's nodes, in no particular order."""
    found = []
    pending: list[Entry | None] = [root]
    while pending:
        entry = pending.pop()
        if entry is not None and entry.total:
            pending += (entry.left, entry.right)
            if entry.source == entry.target:
                found.append(entry.source)
    return found
