"""Reading what was sent from the model's stored records: votes as they were typed, gold, predictions and items.

This runs in the API, beside a worker that goes on writing, so a record that has gone meanwhile is passed over.
"""

from collections.abc import Container, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import msgspec
import numpy as np

from crowdtally.model.kernels.layout import ARRIVAL, ARRIVAL_PAGE, NO_TIME, NONE, SCHEDULE
from crowdtally.model.saving.decoding import StoredVote, decode_further_votes, decode_item
from crowdtally.model.schema.settings import Settings
from crowdtally.model.state.arrivals import arrivals_key
from crowdtally.model.state.items import DETAILS_PREFIX, ITEM_PREFIX, ORDER_PAGE, chunk_key, further_chunks, order_key
from crowdtally.model.state.pictures import PICTURE_PREFIX
from crowdtally.model.state.subjects import SUBJECT_PREFIX, Subject
from crowdtally.model.state.tables import Names
from crowdtally.service.store.interface import Store
from crowdtally.service.votes import half
from crowdtally.service.votes.views import MODEL_PREFIX

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ITEMS_AT_ONCE = 1024
_MOST_PAGES_KEPT = 4096


class CastVote(NamedTuple):
    """A vote that stands. `arrival` orders the project's votes. A classifier's has `probabilities`."""

    arrival: int
    item: str
    annotator: str
    label: str
    time: str | None
    training: bool
    probabilities: dict[str, float] | None


class StoredItem(NamedTuple):
    """`details` has the fields of its `item` event."""

    item: str
    gold: str | None
    details: dict[str, Any]
    votes: list[CastVote]


class StoredSubject(NamedTuple):
    """`details` has the fields of its `item` event, and `first` is the id of its answer to the earliest question."""

    first: str
    details: dict[str, Any]


def _details(record: bytes | str | None, picture: bytes | None) -> dict[str, Any]:
    given = zip(("image", "metadata"), msgspec.json.decode(record or b"[]"), strict=False)
    details = {name: value for name, value in given if value is not None}
    if picture:  # By way of text, each number is the shortest that gives the same 32 bits.
        details["embedding"] = np.frombuffer(picture, "<f4").astype(str).astype(float).tolist()
    return details


class _Pages:
    """A stored list of names, read a page at a time as it is needed. Pages only grow, so a short one is read again."""

    def __init__(self, store: Store, project: str, table: str, prefix: str, size: int) -> None:
        self._store, self._project, self._table, self._prefix, self._size = store, project, table, prefix, size
        self._pages: dict[int, list[str | None]] = {}

    def __getitem__(self, number: int) -> str | None:
        if number == NONE:
            return None
        page, place = divmod(int(number), self._size)
        if place >= len(self._pages.get(page, ())):
            if len(self._pages) >= _MOST_PAGES_KEPT:
                self._pages.clear()
            (record,) = self._store.get(self._project, self._table, [f"{self._prefix}{page}"])
            self._pages[page] = msgspec.json.decode(record) if record else [None] * self._size
        return self._pages[page][place] if place < len(self._pages[page]) else None


class Facts:
    def __init__(self, store: Store, project: str, settings: Settings) -> None:
        self._store, self._project, self._counted = store, project, settings.repeat_votes
        self._labels = _Pages(store, project, half.VOTES.state, f"{MODEL_PREFIX}spellings/", Names.PAGE)
        self._annotators = _Pages(store, project, half.VOTES.state, f"{MODEL_PREFIX}annotator_names/", Names.PAGE)
        self._ids = _Pages(store, project, half.ITEM_RECORDS, order_key(0).removesuffix("0"), ORDER_PAGE)

    def items(self) -> Iterator[StoredItem]:
        """The items, in order of first appearance, without those that appear once the reading has begun."""
        (totals,) = self._store.get(self._project, half.VOTES.state, [f"{MODEL_PREFIX}totals"])
        numbered = int(np.frombuffer(msgspec.msgpack.decode(totals)[0], SCHEDULE.stored)["items"][0]) if totals else 0
        for first in range(0, numbered, _ITEMS_AT_ONCE):
            ids = (self._ids[number] for number in range(first, min(first + _ITEMS_AT_ONCE, numbered)))
            yield from self._items([item for item in ids if item is not None])

    def votes_of(self, annotator: str, arrival: int, most: int) -> tuple[list[CastVote], int | None]:
        """An annotator's votes from one arrival backward, and the arrival to go on from. `most` arrivals are read."""
        places: dict[int, str] = {}
        pages: dict[int, Any] = {}
        for _ in range(most):
            if arrival == NONE:
                break
            page, place = divmod(arrival, ARRIVAL_PAGE)
            if page not in pages:
                pages[page] = np.frombuffer(self._read([arrivals_key(page)])[0] or b"", ARRIVAL)
            if place >= len(pages[page]):
                arrival = NONE
                break
            number, earlier = pages[page][place].tolist()
            if (item := self._ids[number]) is not None:
                places[arrival] = item
            arrival = earlier
        votes = [
            vote
            for item in self._items(list(dict.fromkeys(places.values())), only=places.keys())
            for vote in item.votes
            if vote.annotator == annotator
        ]
        return sorted(votes, key=lambda vote: -vote.arrival), None if arrival == NONE else arrival

    def subjects(self, ids: Sequence[str], keys: Sequence[str]) -> dict[str, StoredSubject]:
        """What was registered about these subjects. `keys` are the questions that follow no other."""
        firsts: dict[str, str] = {}
        for key in keys:
            left = [subject for subject in ids if subject not in firsts]
            records = self._read([f"{ITEM_PREFIX}{subject}:{key}" for subject in left])
            firsts |= {subject: f"{subject}:{key}" for subject, record in zip(left, records, strict=True) if record}
        shared = self._read([SUBJECT_PREFIX + subject for subject in firsts])
        pictures = self._read([PICTURE_PREFIX + answer for answer in firsts.values()])
        return {
            subject: StoredSubject(first, _details(msgspec.json.decode(record or b"[]", type=Subject).details, picture))
            for (subject, first), record, picture in zip(firsts.items(), shared, pictures, strict=True)
        }

    def _read(self, keys: Sequence[str]) -> list[bytes | None]:
        return self._store.get(self._project, half.ITEM_RECORDS, keys) if keys else []

    def _items(self, ids: Sequence[str], only: Container[int] | None = None) -> Iterator[StoredItem]:
        """With `only`, just the votes with those arrival numbers are spelled out."""
        records = zip(ids, self._read([ITEM_PREFIX + item for item in ids]), strict=True)
        decoded = {item: decode_item(record) for item, record in records if record}
        detailed = [item for item, (row, _) in decoded.items() if row["detailed"] and only is None]
        details = dict(zip(detailed, self._read([DETAILS_PREFIX + item for item in detailed]), strict=True))
        pictured = [item for item, (row, _) in decoded.items() if row["picture_scale"] and only is None]
        pictures = dict(zip(pictured, self._read([PICTURE_PREFIX + item for item in pictured]), strict=True))
        for item, (row, votes) in decoded.items():
            further = self._read([chunk_key(row["number"], chunk) for chunk in further_chunks(row["places"])])
            votes += decode_further_votes([record for record in further if record])
            wanted = (vote for vote in votes if only is None or int(vote.row["arrival"]) in only)
            yield StoredItem(
                item,
                self._labels[row["gold"]],
                _details(details.get(item), pictures.get(item)),
                [cast for vote in wanted if (cast := self._vote(item, vote))],
            )

    def _vote(self, item: str, vote: StoredVote) -> CastVote | None:
        """None where it was withdrawn, or its annotator erased."""
        row = vote.row
        annotator, label = self._annotators[row["annotator"]], self._labels[row[self._counted]]
        if annotator is None or label is None:
            return None
        time = int(row[f"{self._counted}_time"])
        shares = {self._labels[entry["label"]] or "": round(float(entry["probability"]), 7) for entry in vote.entries}
        return CastVote(
            int(row["arrival"]),
            item,
            annotator,
            label,
            None if time == NO_TIME else (_EPOCH + timedelta(microseconds=time)).isoformat().replace("+00:00", "Z"),
            bool(row["training"]),
            shares or None,
        )
