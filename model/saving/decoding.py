"""Reading item records in plain Python, for a process that holds no model and compiles no kernel."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from crowdtally.model.kernels import layout
from crowdtally.model.kernels.layout import Layout, Row


class StoredVote(NamedTuple):
    """A row of ``layout.VOTE``, and for a classifier its rows of ``layout.ENTRY``."""

    row: Row
    entries: list[Row]


def _row(numbers: Iterator[int], mask: int, of: Layout) -> Row:
    words = of.blank_words.tolist()
    for word in range(mask.bit_length()):
        if mask >> word & 1:
            words[word] = next(numbers)
    return np.array(words, np.int32).view(of.stored)[0]


def _entries(numbers: Iterator[int]) -> list[Row]:
    return [_row(numbers, next(numbers), layout.ENTRY) for _ in range(next(numbers))]


def _votes(numbers: Iterator[int]) -> list[StoredVote]:
    return [StoredVote(_row(numbers, mask, layout.VOTE), _entries(numbers)) for mask in numbers]


def decode_item(record: bytes) -> tuple[Row, list[StoredVote]]:
    """The row of ``layout.ITEM`` in a record ``item/ID``, and its votes in order of arrival.

    A busy item has more votes, in the records ``chunk_key(number, chunk)`` for each of ``further_chunks(places)``.
    """
    numbers = iter(msgspec.msgpack.decode(record))
    row = _row(numbers, next(numbers), layout.ITEM)
    _entries(numbers)
    return row, _votes(numbers)


def decode_further_votes(records: Sequence[bytes]) -> list[StoredVote]:
    return [vote for record in records for vote in _votes(iter(msgspec.msgpack.decode(record)))]
