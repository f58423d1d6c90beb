"""What a commit needs: the changed records, the changed items' views, and some of the views that may lag."""

from collections import OrderedDict
from collections.abc import Iterable

import msgspec

from crowdtally.model import profiles, rendering
from crowdtally.model.kernels.layout import OPENED
from crowdtally.model.memory import Memory
from crowdtally.model.records import Saver
from crowdtally.model.views import Changes, ItemChange, Summary

# A class's or an annotator's view costs as much as dozens of items', so a commit renders few unless it is idle.
LEAST_VIEWS = 4
ITEMS_FOR_A_VIEW = 512
IDLE_VIEWS = 128

_encode = msgspec.json.Encoder().encode


def _oldest(queue: OrderedDict[int, None], most: int) -> list[int]:
    return [queue.popitem(last=False)[0] for _ in range(min(most, len(queue)))]


class Publisher:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._saver = Saver(memory)
        counts = memory.row_counts()
        self._classes = OrderedDict.fromkeys(range(counts["classes"]))
        self._annotators = OrderedDict.fromkeys(range(counts["annotators"]))

    def outdate(self, *, classes: Iterable[int] = (), annotators: Iterable[int] = ()) -> None:
        self._classes.update(dict.fromkeys(classes))
        self._annotators.update(dict.fromkeys(annotators))

    def _collect(self) -> None:
        memory, totals = self._memory, self._memory.totals
        self.outdate(
            classes=memory.classes.collect("stale", int(totals["stale_classes"])).tolist(),
            annotators=memory.annotators.collect("stale", int(totals["stale_annotators"])).tolist(),
        )
        totals["stale_classes"] = totals["stale_annotators"] = 0

    @property
    def pending(self) -> int:
        self._collect()
        return len(self._classes) + len(self._annotators)

    def take(self, summary: Summary) -> Changes:
        memory = self._memory
        first_new = memory.items.saved
        self.outdate(annotators=range(memory.annotators.saved, len(memory.annotator_names.texts)))
        self._collect()
        records, changed = self._saver.take()
        items = [ItemChange(item, None, False, 0.0, "open") for item in memory.gone_items]
        items += rendering.item_changes(memory, changed, first_new)
        annotators: dict[str, bytes | None] = dict.fromkeys(memory.gone_annotators)
        memory.gone_items.clear()
        memory.gone_annotators.clear()

        most = LEAST_VIEWS + len(items) // ITEMS_FOR_A_VIEW if items else IDLE_VIEWS
        for index in _oldest(self._annotators, most):
            name = memory.annotator_names.texts[index]
            if name is not None:
                annotators[name] = _encode(profiles.annotator_view(memory, index))
        classes: dict[int, bytes | None] = {}
        for class_id in _oldest(self._classes, most):
            row = memory.classes.rows[class_id]
            if row["announced"]:
                classes[class_id] = _encode(profiles.class_view(memory, class_id)) if row["status"] == OPENED else None
        return Changes(records, items, classes, annotators, summary)
