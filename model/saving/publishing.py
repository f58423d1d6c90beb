"""What a commit needs: the changed records, the changed items' views, and some of the views that may lag."""

from collections.abc import Iterable
from itertools import islice

import msgspec
import numpy as np

from crowdtally.model.kernels.layout import OPENED, Row
from crowdtally.model.reading import profiles, rendering
from crowdtally.model.saving.records import Saver
from crowdtally.model.schema.views import Changes, ItemChange, Summary
from crowdtally.model.state.memory import Memory
from crowdtally.model.state.tables import Indices, Table

# A class's or an annotator's view costs as much as dozens of items', so a commit renders few unless it is idle.
LEAST_VIEWS = 2
ITEMS_FOR_A_VIEW = 512
IDLE_VIEWS = 128
URGENT_VIEWS = 32

_encode = msgspec.json.Encoder().encode


class Backlog:
    """A table's outdated views, rendered in rounds. While one round lasts, the kernels' list gathers the next."""

    def __init__(self, table: Table, totals: Row, head: str) -> None:
        self._table, self._totals, self._head = table, totals, head
        self._urgent: dict[int, None] = {}
        self._collect()
        self._round = np.arange(table.saved)

    def _collect(self) -> Indices:
        head, self._totals[self._head] = int(self._totals[self._head]), 0
        return self._table.collect("stale", head)[::-1]

    def hurry(self, indices: Iterable[int]) -> None:
        """Render these ahead of the round: somebody is waiting to see them."""
        self._urgent.update(dict.fromkeys(indices))

    def __len__(self) -> int:
        if not len(self._round):
            self._round = self._collect()
        return len(self._urgent) + len(self._round)

    def take(self, most: int) -> list[int]:
        if not len(self):
            return []
        urgent = list(islice(self._urgent, max(most, URGENT_VIEWS)))
        for index in urgent:
            del self._urgent[index]
        due, self._round = self._round[:most], self._round[most:]
        return list(dict.fromkeys(urgent + due.tolist()))


class Publisher:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._saver = Saver(memory)
        self.classes = Backlog(memory.classes, memory.totals, "stale_classes")
        self.annotators = Backlog(memory.annotators, memory.totals, "stale_annotators")
        rows = memory.classes.rows
        self._shown = set(np.flatnonzero(rows["status"] == OPENED).tolist())

    def _hurry_news(self, changed: dict[str, Indices], first_new_annotator: int) -> None:
        """Classes that have opened or closed, and new annotators that no vote has put on the kernels' list."""
        if "classes" in changed:
            opened = self._memory.classes.rows["status"][changed["classes"]] == OPENED
            pairs = zip(changed["classes"].tolist(), opened.tolist(), strict=True)
            news = [class_id for class_id, is_open in pairs if is_open != (class_id in self._shown)]
            self._shown.symmetric_difference_update(news)
            self.classes.hurry(news)
        if "annotators" in changed:
            new = changed["annotators"][changed["annotators"] >= first_new_annotator]
            self.annotators.hurry(new[self._memory.annotators.rows["votes"][new] == 0].tolist())

    def take(self, summary: Summary) -> Changes:
        memory = self._memory
        first_new_item, first_new_annotator = memory.items.saved, memory.annotators.saved
        records, changed = self._saver.take()
        self._hurry_news(changed, first_new_annotator)
        items = [ItemChange(item, None, False, 0.0, "open") for item in memory.gone_items]
        if "items" in changed:
            items += rendering.item_changes(memory, changed["items"], first_new_item)
        annotators: dict[str, bytes | None] = dict.fromkeys(memory.gone_annotators)
        memory.gone_items.clear()
        memory.gone_annotators.clear()

        most = LEAST_VIEWS + len(items) // ITEMS_FOR_A_VIEW if items else IDLE_VIEWS
        for index in self.annotators.take(most):
            name = memory.annotator_names.texts[index]
            if name is not None:
                annotators[name] = _encode(profiles.annotator_view(memory, index))
        classes: dict[int, bytes | None] = {}
        for class_id in self.classes.take(most):
            row = memory.classes.rows[class_id]
            if row["announced"]:
                classes[class_id] = _encode(profiles.class_view(memory, class_id)) if row["status"] == OPENED else None
        return Changes(records, items, classes, annotators, summary)
