"""The model's changes as rows of the store, with the indexes that the lists are paged by."""

import msgspec

from crowdtally.model.schema.views import Changes, ClassSize
from crowdtally.service.store.interface import Writes
from crowdtally.service.votes import half

MODEL_PREFIX = "model:"
CLASSES_IN_HISTORY = 12


class _Skill(msgspec.Struct):
    skill: float


class _Size(msgspec.Struct):
    items: int


_read_skill = msgspec.json.Decoder(_Skill).decode
_read_size = msgspec.json.Decoder(_Size).decode


def write_changes(changes: Changes, writes: Writes) -> None:
    writes.tables[half.VOTES.state].update((MODEL_PREFIX + key, record) for key, record in changes.records.items())
    writes.tables[half.ITEM_RECORDS].update(changes.item_records)

    views, offsets = writes.tables[half.ITEMS], half.STATE_SCORES
    by_id, by_confidence = writes.indexes[half.ITEMS_BY_ID], writes.indexes[half.ITEMS_BY_CONFIDENCE]
    for change in changes.items:
        item = change.item
        views[item] = change.view
        if change.view is None:
            by_id[item] = by_confidence[item] = None
        else:
            by_confidence[item] = change.confidence + offsets[change.state]
            if change.new:
                by_id[item] = 0

    for class_id, view in changes.classes.items():
        writes.tables[half.CLASSES][str(class_id)] = view
        writes.indexes[half.CLASSES_BY_SIZE][str(class_id)] = None if view is None else -_read_size(view).items

    for annotator, view in changes.annotators.items():
        writes.tables[half.ANNOTATORS][annotator] = view
        writes.indexes[half.ANNOTATORS_BY_ID][annotator] = None if view is None else 0
        writes.indexes[half.ANNOTATORS_BY_SKILL][annotator] = None if view is None else _read_skill(view).skill


def write_history(received: int, largest: list[ClassSize], writes: Writes) -> None:
    """Record the largest classes after this many votes."""
    writes.tables[half.CLASS_HISTORY][str(received)] = msgspec.json.encode({"votes": received, "classes": largest})
