"""Runs the kernels: gives them room, turns what they leave into events, and runs the Python that they pause for."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from crowdtally.model.kernels import layout
from crowdtally.model.kernels.layout import (
    ARRIVAL_PAGE,
    DONE,
    ENTRY,
    NEEDS_ARRIVALS,
    NEEDS_ITEMS,
    NEEDS_ROOM,
    NO_TIME,
    NONE,
    UPKEEP,
    Rows,
    State,
)
from crowdtally.model.kernels.stream import GUESS, RESCORE, TRAIN, VOTE, WITHDRAW, run_stream
from crowdtally.model.kernels.survey import seed_class
from crowdtally.model.reading import alerts, profiles
from crowdtally.model.reading.rendering import RETIRED_REASONS, rounded
from crowdtally.model.running.upkeep import Upkeep
from crowdtally.model.schema.events import Event, ItemEscalated, ItemReopened, ItemRetired, LabelChanged
from crowdtally.model.state.memory import Memory
from crowdtally.model.state.tables import Indices

Caused = list[tuple[int, Event]]
Step = Callable[[State, int], tuple[int, int]]  # a kernel, from where to start to why and where it stopped

FETCHED_AHEAD = 1024  # items, when a revisit or a sweep reaches one that is not in memory
NO_ENTRIES = np.zeros(0, ENTRY.dtype)


def drive(memory: Memory, step: Step, start: int = 0) -> tuple[Caused, int]:
    """Resume a kernel until it is done. Return its events, and where it ended."""
    gathered = _Gathered(memory)
    while True:
        reason, start = step(memory.state, start)
        memory.run["pause"] = 0
        if memory.run["events"]:
            gathered.take_from_kernel()
        if reason == DONE:
            return gathered.events(), start
        if reason == NEEDS_ROOM:
            memory.make_room()
        elif reason == NEEDS_ITEMS:
            first = int(memory.run["wanted"])
            memory.items.slots_of(np.arange(first, min(first + FETCHED_AHEAD, memory.schedule["items"])))
        elif reason == NEEDS_ARRIVALS:
            first = int(memory.run["wanted"]) // ARRIVAL_PAGE * ARRIVAL_PAGE
            arrivals = np.arange(first, min(first + ARRIVAL_PAGE, memory.schedule["arrivals"]))
            memory.items.slots_of(memory.items.arrivals.items_of(arrivals))
        elif reason == UPKEEP:
            gathered.add(int(memory.run["position"]), upkeep(memory).run_due())


def apply(
    memory: Memory,
    operation: int,
    items: Indices | list[int],
    annotators: Indices | int = NONE,
    labels: Indices | int = NONE,
    times: Indices | int = NO_TIME,
    guessed: Rows = NO_ENTRIES,
) -> Caused:
    """Stream numbered inputs through the model."""
    if not len(items):
        return []
    memory.run["position"] = 0  # Gold may have left a revisit due, and its events count as the first input's.
    inputs = np.empty((4, len(items)), np.int64)
    inputs[0], inputs[1], inputs[2], inputs[3] = items, annotators, labels, times
    if operation in (VOTE, TRAIN, WITHDRAW, GUESS):
        memory.items.arrivals.reserve(len(items))
        memory.items.reserve_ahead(len(items), len(guessed))
    return drive(memory, lambda state, start: run_stream(state, operation, inputs, guessed, start))[0]


def rescore_items(memory: Memory, items: Indices | list[int]) -> list[Event]:
    """Rescore items now. It is safe to call while another kernel is paused."""
    position = memory.run["position"]
    caused = apply(memory, RESCORE, items)
    memory.run["position"] = position
    return [event for _, event in caused]


def seed(memory: Memory, class_id: int, items: Indices, shares: Rows) -> None:
    drive(memory, lambda state, start: seed_class(state, class_id, items, shares, start))


def upkeep(memory: Memory) -> Upkeep:
    return Upkeep(memory, partial(seed, memory), partial(rescore_items, memory))


def _announce(memory: Memory, class_id: int) -> list[Event]:
    """The alert for a class that has just opened. Its first items are rescored, so that they show it."""
    members = profiles.examples(memory, class_id)
    support = list(map(memory.items.rows["support"].item, members))
    least = max(support, default=0) / 2
    surest = [index for index, each in zip(members, support, strict=True) if each >= least]
    alert = alerts.novel_class(memory, class_id, surest, alerts.evidence_of(memory, members))
    return [alert, *rescore_items(memory, members)]


def _events_of_kind(memory: Memory, kind: int, rows: Rows) -> Iterator[Event]:
    items, labels = memory.items.ids.spell(rows["subject"]), memory.register.spellings.spell(rows["label"])
    confidences, votes = rounded(rows["confidence"]), rows["votes"].tolist()
    if kind == layout.LABEL_CHANGED:
        return map(LabelChanged, items, labels, memory.register.spellings.spell(rows["previous"]), confidences, votes)
    if kind == layout.ITEM_RETIRED:
        return map(
            ItemRetired, items, labels, confidences, votes, map(RETIRED_REASONS.__getitem__, rows["status"].tolist())
        )
    return map(ItemReopened if kind == layout.ITEM_REOPENED else ItemEscalated, items, labels, confidences, votes)


def _item_events(memory: Memory, rows: Rows) -> Caused:
    kinds = rows["kind"].tolist()
    if len(set(kinds)) == 1:
        events = _events_of_kind(memory, kinds[0], rows)
    else:
        by_kind = {kind: _events_of_kind(memory, kind, rows[rows["kind"] == kind]) for kind in set(kinds)}
        events = map(next, map(by_kind.__getitem__, kinds))
    return list(zip(rows["position"].tolist(), events, strict=True))


class _Gathered:
    """The events of one run of a kernel. Those of items are made together at the end, which is far cheaper."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._rows = bytearray()
        self._others: list[tuple[int, Caused]] = []  # each after so many events of items

    def add(self, position: int, events: list[Event]) -> None:
        self._others.append((len(self._rows) // layout.EVENT.itemsize, [(position, event) for event in events]))

    def take_from_kernel(self) -> None:
        """A kernel pauses as soon as a class is novel, so only its last event can be an alert."""
        rows = self._memory.take_events()
        kind, position, subject, *_ = rows.item(-1)
        novel = kind == layout.NOVEL_CLASS
        if self._memory.reports_items:
            self._rows += rows[: len(rows) - novel].tobytes()
        if novel:
            self.add(position, _announce(self._memory, subject))

    def events(self) -> Caused:
        of_items = _item_events(self._memory, np.frombuffer(self._rows, layout.EVENT)) if self._rows else []
        caused, start = [], 0
        for end, others in self._others:
            caused += of_items[start:end] + others
            start = end
        return caused + of_items[start:]
