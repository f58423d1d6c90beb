"""Item records as bytes, and back.

A record is a MessagePack array of whole numbers, so Python can read it without these kernels. A row in it is a mask,
and then those of its stored 32-bit words that differ from the blank row's. The record of an item starts with its own
row, the number of its entries, and their rows. Then, as in the further records of a busy item, each vote has the same.
"""

from typing import NamedTuple

import numpy as np

from crowdtally.model.kernels.by_reference import by_reference
from crowdtally.model.kernels.compiler import entry, inlined
from crowdtally.model.kernels.layout import CHUNK, NONE, Items, Rows
from crowdtally.model.kernels.pools import free_entries, free_vote, link_vote, take_row

HEADER_BYTES, MOST_BYTES_OF_A_NUMBER = 5, 9
_ARRAY, _INT16, _INT32, _INT64 = 0xDD, 0xD1, 0xD2, 0xD3


@by_reference
class Words(NamedTuple):
    """Each table as rows of 32-bit words, and the stored words of its blank row."""

    items: Rows
    blank_item: Rows
    votes: Rows
    blank_vote: Rows
    entries: Rows
    blank_entry: Rows


@inlined
def _put_bytes(packed: Rows, end: int, marker: int, value: int, size: int) -> int:
    packed[end] = marker
    for place in range(size):
        packed[end + size - place] = value >> 8 * place & 0xFF
    return end + size + 1


@inlined
def _put(packed: Rows, end: int, value: int) -> int:
    if -32 <= value < 128:
        packed[end] = value & 0xFF
        return end + 1
    if -(2**15) <= value < 2**15:
        return _put_bytes(packed, end, _INT16, value, 2)
    if -(2**31) <= value < 2**31:
        return _put_bytes(packed, end, _INT32, value, 4)
    return _put_bytes(packed, end, _INT64, value, 8)


@inlined
def _get(packed: Rows, at: int) -> tuple[int, int]:
    marker = np.int64(packed[at])
    if marker < 0x80 or marker >= 0xE0:
        return int(marker - 256 * (marker >> 7)), at + 1
    size, value = 1 << (marker & 3), np.int64(np.int8(packed[at + 1]))
    for place in range(2, size + 1):
        value = value << 8 | packed[at + place]
    return int(value), int(at + size + 1)


@inlined
def _put_row(packed: Rows, end: int, rows: Rows, index: int, blank: Rows) -> tuple[int, int]:
    """Return the new end, and how many numbers were written."""
    mask, count = 0, 1
    for word in range(len(blank)):
        mask |= np.int64(rows[index, word] != blank[word]) << word  # type: ignore[assignment]
    end = _put(packed, end, mask)
    for word in range(len(blank)):
        if mask >> word & 1:
            end, count = _put(packed, end, np.int64(rows[index, word])), count + 1  # type: ignore[arg-type]
    return end, count


@inlined
def _get_row(packed: Rows, at: int, rows: Rows, index: int, blank: Rows) -> int:
    mask, at = _get(packed, at)
    for word in range(len(blank)):
        rows[index, word] = blank[word]
        if mask >> word & 1:
            rows[index, word], at = _get(packed, at)
    return at


@inlined
def _count_entries(items: Items, index: int) -> int:
    count = 0
    while index != NONE:
        count, index = count + 1, items.entries[index].next
    return count


@inlined
def _put_entries(items: Items, words: Words, index: int, packed: Rows, end: int) -> tuple[int, int]:
    end, numbers = _put(packed, end, _count_entries(items, index)), 1
    while index != NONE:
        end, count = _put_row(packed, end, words.entries, index, words.blank_entry)
        index, numbers = items.entries[index].next, numbers + count
    return end, numbers


@inlined
def _get_entries(items: Items, words: Words, packed: Rows, at: int) -> tuple[int, int]:
    """Return the first entry, and where the list ends."""
    count, at = _get(packed, at)
    first = last = NONE
    for _ in range(count):
        index = take_row(items.entries, items.entry_pool)
        at = _get_row(packed, at, words.entries, index, words.blank_entry)
        if first == NONE:
            first = index
        else:
            items.entries[last].next = index
        last = index
    return first, at


@inlined
def _most_bytes(blank: Rows, rows: int) -> int:
    return (len(blank) + 2) * MOST_BYTES_OF_A_NUMBER * rows


@entry
def pack(items: Items, words: Words, slots: Rows, chunks: Rows, start: int, packed: Rows, ends: Rows) -> int:
    """Write the records (slot, chunk) from ``start`` while ``packed`` has room. Return the first that is left."""
    end, index = 0, NONE
    for record in range(start, len(slots)):
        item, chunk, begin, numbers = items.rows[slots[record]], chunks[record], end, 0
        if record == start or slots[record] != slots[record - 1]:
            index = item.first_vote
        own = _most_bytes(words.blank_item, 1) + _most_bytes(words.blank_entry, _count_entries(items, item.first_entry))
        if end + HEADER_BYTES + own > len(packed):
            return record
        end += HEADER_BYTES
        if chunk == 0:
            end, numbers = _put_row(packed, end, words.items, slots[record], words.blank_item)
            end, more = _put_entries(items, words, item.first_entry, packed, end)
            numbers += more
        while index != NONE and items.votes[index].place // CHUNK <= chunk:
            vote = items.votes[index]
            if vote.place // CHUNK == chunk:
                most = _most_bytes(words.blank_vote, 1) + _most_bytes(
                    words.blank_entry, _count_entries(items, vote.guess)
                )
                if end + most > len(packed):
                    return record
                end, count = _put_row(packed, end, words.votes, index, words.blank_vote)
                end, more = _put_entries(items, words, vote.guess, packed, end)
                numbers += count + more
            index = vote.next
        _put_bytes(packed, begin, _ARRAY, numbers, 4)
        ends[record] = end
    return len(slots)


@entry
def unpack(items: Items, words: Words, slots: Rows, whole: bool, packed: Rows, ends: Rows) -> None:
    """Read items' own records into blank slots if ``whole``, and otherwise further records into their items."""
    for record in range(len(slots)):
        slot, at = slots[record], (ends[record - 1] if record else 0) + HEADER_BYTES
        if whole:
            at = _get_row(packed, at, words.items, slot, words.blank_item)
            items.rows[slot].first_entry, at = _get_entries(items, words, packed, at)
        while at < ends[record]:
            index = take_row(items.votes, items.vote_pool)
            at = _get_row(packed, at, words.votes, index, words.blank_vote)
            items.votes[index].guess, at = _get_entries(items, words, packed, at)
            link_vote(items, slot, index)


@entry
def measure(whole: bool, packed: Rows, ends: Rows) -> tuple[int, int, int]:
    """How many votes and entries these records hold, and the most votes that one has. It is −1 if one is damaged."""
    votes = entries = most = 0
    for record in range(len(ends)):
        at, own = (ends[record - 1] if record else 0) + HEADER_BYTES, 0
        rows, counted = int(whole), not whole  # rows to pass over, and whether a vote's row comes after them
        while at < ends[record]:
            value, at = _get(packed, at)
            if rows == 0 and not counted:
                rows, counted, entries = value, True, entries + value
                continue
            if rows == 0:
                own, counted = own + 1, False
            else:
                rows -= 1
            while value > 0 and at < ends[record]:
                value, at = value & value - 1, _get(packed, at)[1]
            rows += value != 0
        if at != ends[record] or rows != 0 or not counted:
            return 0, 0, -1
        votes, most = votes + own, max(most, own)
    return votes, entries, most


@entry
def release(items: Items, slots: Rows) -> None:
    """Give back the rows of items that leave memory. The statistics keep what those items added."""
    for slot in slots:
        free_entries(items, items.rows[slot].first_entry)
        while items.rows[slot].first_vote != NONE:
            free_vote(items, slot, items.rows[slot].first_vote, NONE)
