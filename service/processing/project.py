"""One half of one project, in a worker's memory."""

from collections import Counter
from collections.abc import Iterable, Sequence

import msgspec

from crowdtally.service.events.base import Continue, DeleteProject, Event, Restore
from crowdtally.service.events.decoding import Refusal
from crowdtally.service.metrics import APPLIED, DUPLICATES
from crowdtally.service.processing.machine import STATUS, Half, Machine, Outcomes
from crowdtally.service.processing.seen import SeenIds
from crowdtally.service.store.interface import Store, Writes

REJECTIONS_KEPT = 1000
"""Records whose rejections stay readable in the store. The topic has them all."""


class _Restoring(msgspec.Struct):
    """A restore that is under way."""

    backup: str
    next_piece: int


class Project:
    """Counts each event id once, handles deletion and restoring, and hands the rest to its machine."""

    def __init__(self, name: str, half: Half, store: Store) -> None:
        self._half = half
        self._key = store.layout.project_key(name)
        self._writes = Writes()
        self._seen = SeenIds(store.scan(name, half.seen))
        self._rejected = sorted(int(offset) for offset, _ in store.scan(name, half.rejected))
        self._machine: Machine | None = None
        self._restoring: _Restoring | None = None
        self._restored: dict[str, dict[str, bytes]] = {}
        if (progress := store.get(name, half.restoring, ["progress"])[0]) is not None:
            self._restoring = msgspec.json.decode(progress, type=_Restoring)
            self._restored = {table: dict(store.scan(name, table)) for table in (half.state, half.seen)}
        elif store.get(name, STATUS, [half.section])[0] is not None:
            self._machine = half.load(store.scan(name, half.state), self._key)

    @property
    def exists(self) -> bool:
        return self._machine is not None or self._restoring is not None

    @property
    def behind(self) -> bool:
        return self._machine is not None and self._machine.behind

    def apply(self, events: Sequence[Event]) -> Outcomes:
        """Apply events in order, with the same outcome however they are cut into calls."""
        if {DeleteProject, Restore}.isdisjoint(map(type, events)) and self._all_new(events):
            return self._apply_run(events, range(len(events)))
        outcomes: Outcomes = []
        run: list[int] = []
        ids: set[str] = set()
        duplicates = 0

        def finish_run() -> None:
            outcomes.extend(self._apply_run(events, run))
            run.clear()
            ids.clear()

        for index, event in enumerate(events):
            if event.id is not None:
                if event.id in ids:  # whether this one counts depends on whether the first is refused
                    finish_run()
                if not self._seen.add(event.id):
                    duplicates += 1
                    continue
                ids.add(event.id)
            if type(event) is DeleteProject or type(event) is Restore:
                finish_run()
                if refusal := self._restore(event) if isinstance(event, Restore) else self._delete(event.id):
                    outcomes.append((index, refusal))
            else:
                run.append(index)
        finish_run()
        DUPLICATES.labels(self._half.topic).inc(duplicates)
        return outcomes

    def _all_new(self, events: Sequence[Event]) -> bool:
        """Note the events' ids if none of them repeats, which is the usual case."""
        return self._seen.add_all([event.id for event in events if event.id is not None])

    def _apply_run(self, events: Sequence[Event], indexes: Sequence[int]) -> Outcomes:
        if self._machine is None:  # a sweep that outlives its project must not start a new one
            indexes = [index for index in indexes if type(events[index]) is not Continue]
        if not indexes:
            return []
        whole = len(indexes) == len(events)
        run = events if whole else [events[index] for index in indexes]
        if self._restoring is not None:
            outcomes: Outcomes = [(at, Refusal("the project is being restored")) for at in range(len(run))]
        else:
            if self._machine is None:
                self._machine = self._half.load((), self._key)
            outcomes = self._machine.apply(run)
            _count(self._half, run)
        for at, outcome in outcomes:
            if type(outcome) is Refusal and (event_id := run[at].id) is not None:
                self._seen.discard(event_id)
        return outcomes if whole else [(indexes[at], outcome) for at, outcome in outcomes]

    def _delete(self, event_id: str | None) -> Refusal | None:
        half = self._half
        self._machine = self._restoring = None
        self._restored, self._rejected, self._seen = {}, [], SeenIds()
        self._writes = Writes(dropped={*half.durable_tables, *half.indexes, half.restoring, half.rejected})
        self._writes.tables[STATUS][half.section] = None
        if event_id is not None:  # so that a repeat of this deletion spares the project's next life
            self._seen.add(event_id)
        return None

    def _restore(self, piece: Restore) -> Refusal | None:
        half = self._half
        if unknown := (piece.tables.keys() - half.durable_tables) | (piece.indexes.keys() - half.indexes):
            return Refusal(f"the backup has an unknown table, {min(unknown)[:80]!r}")
        if self._machine is not None:
            return Refusal("the project exists; delete it before restoring a backup under its name")
        if piece.piece == 0:
            self._delete(None)
            self._restoring, self._restored = _Restoring(piece.backup, 0), {half.state: {}, half.seen: {}}
        if self._restoring is None or self._restoring != _Restoring(piece.backup, piece.piece):
            return Refusal("a piece of the backup is out of order; restore it again")
        self._restoring.next_piece += 1
        self._writes.tables[half.restoring]["progress"] = None if piece.last else msgspec.json.encode(self._restoring)
        for table, rows in piece.tables.items():
            self._writes.tables[table].update(rows)
            self._restored.get(table, {}).update(rows)
        for index, scores in piece.indexes.items():
            self._writes.indexes[index].update(scores)
        if piece.last:
            try:
                self._machine = half.load(self._restored[half.state].items(), self._key)
                self._seen = SeenIds(self._restored[half.seen].items())
            except (ValueError, LookupError, msgspec.DecodeError) as error:
                self._delete(None)
                return Refusal(f"the backup cannot be loaded: {error}")
            self._restoring, self._restored = None, {}
        return None

    def note_rejections(self, offset: int, rejections: bytes) -> None:
        """Keep why some of a record's events were refused, for the API to pass on."""
        table = self._writes.tables[self._half.rejected]
        table[str(offset)] = rejections
        self._rejected.append(offset)
        if len(self._rejected) > REJECTIONS_KEPT:
            table[str(self._rejected.pop(0))] = None

    def take_writes(self) -> Writes:
        writes, self._writes = self._writes, Writes()
        if self._machine is not None:
            self._machine.write(writes)
        if self._restoring is None:
            writes.tables[self._half.seen].update(self._seen.changes())
        writes.exists = self.exists
        return writes


def _count(half: Half, events: Iterable[Event]) -> None:
    kinds: Counter[type[Event]] = Counter(map(type, events))
    for kind, count in kinds.items():
        APPLIED.labels(half.topic, kind.__struct_config__.tag).inc(count)
