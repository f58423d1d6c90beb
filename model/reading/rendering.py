"""Results and views of items, built a column at a time because every commit renders thousands."""

from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import Any, TypeVar

import msgspec
import numpy as np

from crowdtally.model.kernels import layout
from crowdtally.model.kernels.gather import gather_votes
from crowdtally.model.kernels.layout import ESCALATED, EXPLAINED, KEPT, NONE, UNSCORED, WEIGHT_UNIT, Rows
from crowdtally.model.schema.views import ClassShare, Contribution, ItemChange, ItemState, ItemView, LabelShare, Result
from crowdtally.model.state.items import shown_classes
from crowdtally.model.state.memory import Memory
from crowdtally.model.state.tables import Indices

RETIRED_REASONS = {
    layout.RETIRED_CONFIDENT: "confidence",
    layout.RETIRED_EXHAUSTED: "max_votes",
    layout.RETIRED_BY_EXPERT: "expert",
}
_STATES: dict[int, ItemState] = {
    layout.OPEN: "open",
    ESCALATED: "escalated",
    **dict.fromkeys(RETIRED_REASONS, "retired"),
}
_CHUNK = 512  # few enough items that their rows stay in the cache

AnyResult = TypeVar("AnyResult", bound=Result)

_encode = msgspec.json.Encoder().encode
_decode_view = msgspec.json.Decoder(ItemView).decode


class Details(msgspec.Struct, array_like=True):
    """What a platform registered about an item."""

    image: str | None = None
    metadata: msgspec.Raw = msgspec.Raw(b"null")


decode_details = msgspec.json.Decoder(Details).decode


def rounded(values: Rows) -> list[float]:
    decimals: list[float] = (np.rint(values.astype(np.float64) * 1e6) / 1e6).tolist()
    return decimals


def _chunks(memory: Memory, slots: Indices, size: int) -> Iterator[tuple[Indices, Rows]]:
    """Items, and copies of their rows."""
    for start in range(0, len(slots), size):
        yield slots[start : start + size], memory.items.table.copy(slots[start : start + size])


def _result_columns(memory: Memory, slots: Indices, rows: Rows) -> list[list[Any]]:
    """The fields of Result, in order."""
    class_ids = shown_classes(rows).tolist()
    status = rows["status"]
    return [
        memory.items.ids.spell(slots),
        memory.register.spellings.spell(rows["label"]),
        rounded(rows["confidence"]),
        rows["votes"].tolist(),
        [None if class_id == NONE else class_id for class_id in class_ids],
        (rows["novel"] != 0).tolist(),
        (rows["tied"] != 0).tolist(),
        (rows["gold"] != NONE).tolist(),
        (status > ESCALATED).tolist(),
        (status == ESCALATED).tolist(),
    ]


def _with_further(found: Iterable[AnyResult], rows: Rows) -> Iterable[AnyResult]:
    """Fill in the fields that only some results have."""
    unnamed = np.flatnonzero((rows["opened"][:, 0] != 0) & (rows["class_labels"][:, 0] == NONE))
    if not len(unnamed):
        return found
    listed = list(found)
    for place, confidence in zip(unnamed.tolist(), rounded(rows["posterior"][unnamed, 0]), strict=True):
        listed[place] = msgspec.structs.replace(listed[place], unnamed=True, class_confidence=confidence)
    return listed


def _rests(rows: Rows) -> list[float]:
    shown = (rows["class_labels"] != NONE) | (rows["opened"] != 0)
    return rounded(np.maximum(1 - (rows["posterior"] * shown).sum(axis=1, dtype=np.float64), 0) * shown.any(axis=1))


def results(memory: Memory, slots: Indices) -> list[Result]:
    found: list[Result] = []
    for chunk, rows in _chunks(memory, slots, 8 * _CHUNK):
        found += _with_further(map(Result, *_result_columns(memory, chunk, rows)), rows)
    return found


def _split(entries: list[Any], ends: Rows) -> Iterator[list[Any]]:
    """Lazily, because lists that pile up set off the garbage collector, which would double the cost of a view."""
    bounds = ends.tolist()
    return map(entries.__getitem__, map(slice, bounds, bounds[1:]))


def _ends(given: Rows) -> Rows:
    return np.concatenate([[0], np.cumsum(given.sum(axis=1))])


def _alternatives(rows: Rows) -> tuple[Rows, Rows]:
    """Each item's labels with their probabilities, the likeliest first. The columns that are left over have NONE."""
    labels, probabilities = rows["class_labels"].copy(), rows["posterior"].astype(np.float64)
    for place in range(1, KEPT):
        for earlier in range(place):
            if (same := (labels[:, place] == labels[:, earlier]) & (labels[:, place] != NONE)).any():
                probabilities[same, earlier] += probabilities[same, place]
                labels[same, place] = NONE
    order = np.argsort(-probabilities, axis=1, kind="stable")
    return np.take_along_axis(labels, order, 1), np.take_along_axis(probabilities, order, 1)


def _reason_columns(memory: Memory, slots: Indices, rows: Rows) -> list[Iterable[Any]]:
    """The fields that ItemView adds to Result, in order, as far as the image."""
    ends = np.zeros(len(slots) + 1, np.int64)
    votes = np.empty((3, int(np.minimum(rows["rows"], EXPLAINED).sum())), np.int64)
    gather_votes(memory.state, slots, ends, votes)
    votes = votes[:, : ends[-1]]
    labels, probabilities = _alternatives(rows)
    named, opened = labels != NONE, rows["opened"] != 0

    spell = memory.register.spellings.spell
    weights = (votes[2] / WEIGHT_UNIT).tolist()
    for place in np.flatnonzero(votes[2] == UNSCORED).tolist():
        weights[place] = None
    return [
        list(map(RETIRED_REASONS.get, rows["status"].tolist())),
        _split(list(map(LabelShare, spell(labels[named]), rounded(probabilities[named]))), _ends(named)),
        _split(
            list(
                map(
                    ClassShare,
                    rows["classes"][opened].tolist(),
                    spell(rows["class_labels"][opened]),
                    rounded(rows["posterior"][opened]),
                )
            ),
            _ends(opened),
        ),
        rounded(rows["unexplained"]),
        _split(
            list(map(Contribution, memory.register.annotator_names.spell(votes[0]), spell(votes[1]), weights)), ends
        ),
    ]


def _detail_columns(memory: Memory, slots: Indices) -> list[Any]:
    if not memory.items.details:
        return [repeat(None), repeat(None)]
    details = [decode_details(text) if text else None for text in map(memory.items.details.get, slots.tolist())]
    return [
        [entry and entry.image for entry in details],
        [entry.metadata if entry and entry.metadata != msgspec.Raw(b"null") else None for entry in details],
    ]


def item_changes(memory: Memory, slots: Indices) -> list[ItemChange]:
    changes: list[ItemChange] = []
    for chunk, rows in _chunks(memory, slots, _CHUNK):
        columns = _result_columns(memory, chunk, rows)
        views = map(
            ItemView, *columns, *_reason_columns(memory, chunk, rows), *_detail_columns(memory, chunk), _rests(rows)
        )
        items, confidences, gold = columns[0], columns[2], columns[7]
        states = [
            "gold" if known else _STATES[status] for known, status in zip(gold, rows["status"].tolist(), strict=True)
        ]
        changes += map(
            ItemChange,
            items,
            map(_encode, _with_further(views, rows)),
            (rows["saved"] == 0).tolist(),
            confidences,
            states,
        )
    return changes


def item_views(memory: Memory, slots: Indices) -> list[ItemView]:
    """Decoded from their JSON, so that they are just what the service shows."""
    return [_decode_view(change.view or b"") for change in item_changes(memory, slots)]
