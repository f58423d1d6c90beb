"""What a commit needs: the changed records, the changed items' views, and some of the views that may lag."""

from collections.abc import Iterable
from itertools import islice

import msgspec
import numpy as np

from crowdtally.model.kernels.layout import NONE, OPENED
from crowdtally.model.reading import profiles, rendering, skills
from crowdtally.model.reading.source import source_of
from crowdtally.model.saving.records import Saver
from crowdtally.model.saving.taxa import UnlistedViews, taxon_changes
from crowdtally.model.schema.views import Changes, ItemChange, Listing, Summary
from crowdtally.model.state.items import Lists, shown_classes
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

    def __init__(self, memory: Memory, table: Table, head: str) -> None:
        self._memory, self._table, self._head = memory, table, head
        self._urgent: dict[int, None] = {}
        self._round = np.empty(0, np.int64)
        self._all = 0
        self._also: set[int] = set()

    def hurry(self, indices: Iterable[int]) -> None:
        """Render these ahead of the round: somebody is waiting to see them."""
        self._urgent.update(dict.fromkeys(indices))

    def outdate(self, indices: Indices) -> None:
        if len(indices):
            self._also.update(indices.tolist())

    def outdate_all(self, count: int) -> None:
        """The next round takes the first ``count`` rows."""
        self._all = count

    def __len__(self) -> int:
        if not len(self._round):
            stale = self._table.collect("stale", self._memory.take_list(self._head))[::-1]
            if self._all or self._also:
                stale = np.union1d(stale, np.append(np.arange(self._all), np.fromiter(self._also, np.int64)))
            self._round, self._all, self._also = stale, 0, set()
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
    """After a load every class's and annotator's view counts as outdated, since the backlog is not stored."""

    def __init__(self, memory: Memory, saver: Saver) -> None:
        self._memory, self._saver = memory, saver
        self._unlisted = UnlistedViews(memory)
        self.renders_items = True
        self.classes = Backlog(memory, memory.statistics.classes, "stale_classes")
        self.annotators = Backlog(memory, memory.statistics.annotators, "stale_annotators")
        self._shown = set(np.flatnonzero(memory.register.classes.rows["status"] == OPENED).tolist())
        self._backdrop: profiles.Backdrop | None = None
        self._follow_backdrop()

    @property
    def pending(self) -> int:
        return len(self.classes) + len(self.annotators) + len(self._unlisted) + self._saver.behind

    def _follow_backdrop(self) -> None:
        memory, before = self._memory, self._backdrop
        now = self._backdrop = profiles.backdrop(memory)
        if before is None or before.weights != now.weights:
            self.classes.outdate_all(int(memory.schedule["classes"]))
        if before is None or before.crowds != now.crowds:
            self.annotators.outdate_all(len(memory.register.annotator_names.texts))

    def _hurry_news(self) -> None:
        """Classes that have opened or closed, and new annotators that no vote has put on the kernels' list."""
        memory, names = self._memory, self._memory.register.annotator_names
        table = memory.register.classes
        changed = table.take_touched(memory.take_list("touched_classes"))
        table.touched.update(changed.tolist())  # They have still to be saved.
        pairs = zip(changed.tolist(), (table.rows["status"][changed] == OPENED).tolist(), strict=True)
        news = [class_id for class_id, is_open in pairs if is_open != (class_id in self._shown)]
        self._shown.symmetric_difference_update(news)
        self.classes.hurry(news)
        self.classes.outdate(changed)
        new = np.arange(names.saved, len(names.texts))
        self.annotators.hurry(new[memory.statistics.annotators.rows["votes"][new] == 0].tolist())

    def _latest(self) -> dict[str, tuple[int, int] | None]:
        """The annotators who have a new vote, or a new name."""
        memory, names, counts = self._memory, self._memory.register.annotator_names, self._memory.statistics.annotators
        changed = counts.take_touched(memory.take_list("touched_annotator_counts"))
        counts.touched.update(changed.tolist())  # They have still to be saved.
        changed = changed[counts.rows["latest"][changed] >= memory.items.arrivals.saved]
        latest: dict[str, tuple[int, int] | None] = dict.fromkeys(names.former.values())
        for index in (*changed.tolist(), *names.former):
            if names.texts[index] is not None and (arrival := counts.rows["latest"].item(index)) != NONE:
                latest[names.texts[index]] = index, arrival
        return latest

    def _listings(self, slots: Indices) -> list[Listing]:
        """Where the store's lists by label and by class have to change."""
        items, spellings = self._memory.items, self._memory.register.spellings

        def spelled(labels: Iterable[int]) -> tuple[str, ...]:
            return tuple(spellings.former.get(label) or spellings.texts[label] for label in labels if label != NONE)

        def listing(item: str, before: Lists, now: Lists, class_id: int) -> Listing:
            shown = None if class_id == NONE else class_id
            return Listing(
                item, spelled(before.labels), spelled(now.labels), shown, spelled(before.taxa), spelled(now.taxa)
            )

        listings = [
            listing(item, lists or Lists((row["listed_label"],), ()), Lists((), ()), NONE)
            for item, row, lists in items.gone
        ]
        rows, due = items.table.copy(slots), dict(items.lists_of(slots))
        class_ids = shown_classes(rows)
        moved = (rows["label"] != rows["listed_label"]) | (class_ids != rows["listed_class"])
        if due or items.listed:
            moved |= np.array([due.get(slot) != items.listed.get(slot) for slot in slots.tolist()], bool)
        columns = [column[moved].tolist() for column in (slots, rows["listed_label"], rows["label"], class_ids)]
        alone = {label: spelled((label,)) for label in {*columns[1], *columns[2]}}
        for item, slot, before, label, class_id in zip(items.ids.spell(slots[moved]), *columns, strict=True):
            if slot in due or slot in items.listed:
                former = items.listed.pop(slot, None) or Lists((before,), ())
                listings.append(listing(item, former, due.get(slot) or Lists((label,), ()), class_id))
            else:
                listings.append(Listing(item, alone[before], alone[label], None if class_id == NONE else class_id))
        items.listed.update(due)
        items.rows["listed_label"][slots], items.rows["listed_class"][slots] = rows["label"], class_ids
        return listings

    def take(self, summary: Summary) -> Changes:
        memory, items, register = self._memory, self._memory.items, self._memory.register
        taxa = taxon_changes(memory)
        counts = memory.statistics.labels
        relabelled = counts.take_touched(memory.take_list("touched_label_counts"))
        counts.touched.update(relabelled.tolist())  # They have still to be saved.
        self._hurry_news()
        latest = self._latest()
        self._follow_backdrop()
        saved = self._saver.take()
        outdated = saved.slots[items.rows["outdated"][saved.slots] != 0]
        changes = [ItemChange(item, None, False, 0.0, "open") for item, _, _ in items.gone]
        changes += rendering.item_changes(source_of(memory), outdated, rendered=self.renders_items)
        listings = self._listings(outdated)
        annotators: dict[str, bytes | None] = dict.fromkeys(register.annotator_names.former.values())
        spell, changed = register.spellings.spell, np.array(sorted(register.changed_aliases), np.int64)
        aliases = dict(zip(spell(changed), spell(register.labels.rows["alias"][changed]), strict=True))
        register.changed_aliases.clear()
        items.commits += 1
        rows = items.rows
        rows["outdated"][saved.slots], rows["saved"][saved.slots], rows["used"][saved.slots] = 0, 1, items.commits
        for done in (items.gone, register.annotator_names.former, register.spellings.former):
            done.clear()

        most = LEAST_VIEWS + len(changes) // ITEMS_FOR_A_VIEW if changes else IDLE_VIEWS
        for index in self.annotators.take(most):
            name = register.annotator_names.texts[index]
            if name is not None:
                annotators[name] = _encode(skills.annotator_view(memory, index))
        classes: dict[int, bytes | None] = {}
        for class_id in self.classes.take(most):
            row = register.classes.rows[class_id]
            if row["announced"]:
                classes[class_id] = _encode(profiles.class_view(memory, class_id)) if row["status"] == OPENED else None
        return Changes(
            saved.records,
            saved.item_records,
            changes,
            listings,
            classes,
            annotators,
            latest,
            aliases,
            summary,
            taxa,
            self._unlisted.take(relabelled, most),
        )
