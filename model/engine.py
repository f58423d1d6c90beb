"""The model as the service drives it: validated text ids in, and events, records and views out."""

import math
from collections.abc import Iterable, Mapping, Sequence, Sized
from typing import Any, Self

import msgspec
import numpy as np

from crowdtally.model.kernels import layout, stream
from crowdtally.model.kernels.layout import GUESSED, NO_TIME, NONE, OPENED
from crowdtally.model.reading import profiles, rendering
from crowdtally.model.running import driver
from crowdtally.model.running.driver import Caused
from crowdtally.model.running.sweeps import Sweeps
from crowdtally.model.saving import records
from crowdtally.model.saving.publishing import Publisher
from crowdtally.model.schema.priors import Priors
from crowdtally.model.schema.settings import Settings
from crowdtally.model.schema.views import (
    AnnotatorView,
    Changes,
    ClassSize,
    ClassView,
    ItemView,
    Result,
    Summary,
    SweepProgress,
)
from crowdtally.model.state import classes
from crowdtally.model.state.arrivals import Read
from crowdtally.model.state.memory import Memory
from crowdtally.model.state.roster import Roster
from crowdtally.model.state.tables import Indices
from crowdtally.model.state.vocabulary import AS_DECLARED, AS_GOLD, Vocabulary

Times = Sequence[int | None] | None

MODEL_PREFIX = "model:"
CACHED_ROWS = 2_000_000


def check_lengths(**columns: Sized | None) -> None:
    lengths = {name: len(column) for name, column in columns.items() if column is not None}
    if len(set(lengths.values())) > 1:
        raise ValueError("the lengths differ: " + ", ".join(f"{length} {name}" for name, length in lengths.items()))


def _microseconds(times: Times, count: int) -> Indices:
    if times is None:
        return np.full(count, NO_TIME)
    try:
        return np.array([NO_TIME if time is None else time for time in times], np.int64)
    except OverflowError:
        raise ValueError("a time is out of range") from None


def _repositioned(caused: Caused, positions: Sequence[int]) -> Caused:
    return [(positions[position], event) for position, event in caused]


def _shifted(caused: Caused, by: int) -> Caused:
    return [(position + by, event) for position, event in caused] if by else caused


class Engine:
    """One project's online model. Its state is a pure function of the calls that change it, however they are batched.

    Those calls return events, each with the index of the input that caused it. They raise ValueError before anything
    has changed. A correction only starts a sweep: call ``continue_sweep`` until ``sweep`` is None.
    """

    def __init__(self, *, key: bytes = b"", item_events: bool = True, priors: Priors | None = None) -> None:
        """``key``, of up to 64 bytes, keys the hashes that erased and anonymised names leave.

        Without ``item_events`` only alerts are returned, which is faster and changes nothing else.
        """
        if len(key) > 64:
            raise ValueError("the key is longer than 64 bytes")
        memory = Memory(key)
        memory.set_priors(priors or Priors())
        self._adopt(memory, records.Saver(memory))
        memory.reports_items = item_events
        self._cached_rows: int | None = None

    @classmethod
    def restore(
        cls,
        stored: Iterable[tuple[str, bytes]],
        *,
        key: bytes = b"",
        read: Read | None = None,
        cached_rows: int = CACHED_ROWS,
    ) -> Self:
        """The engine whose ``changes`` left these records, in any order. It reads format 1 too.

        Without ``read`` they include the item records. With it, those are fetched as they are needed, and no more
        than ``cached_rows`` items and votes stay in memory after a call of ``changes``.
        """
        engine = cls(key=key)
        kinds, item_records = records.sort_records(stored)
        if not kinds and not item_records:
            memory = Memory(key, read or records.reader_of({}))
            engine._adopt(memory, records.Saver(memory))
        elif records.version_of(kinds) == 1:
            from crowdtally.model.saving import format_1  # Its kernels are compiled only where they are needed.

            engine._adopt(*format_1.load(kinds, read or records.reader_of({})))
        else:
            engine._adopt(*(records.load(kinds, read) if read else records.load_whole(kinds, item_records)))
        engine._cached_rows = None if read is None else cached_rows
        return engine

    def dump(self) -> dict[str, bytes]:
        """All the records that ``restore`` needs."""
        return records.dump(self._memory)

    def __getstate__(self) -> tuple[dict[str, bytes], bool, Priors]:
        """The records carry the format's version, so a later release can load a pickle."""
        return self.dump(), self._memory.reports_items, self._memory.priors

    def __setstate__(self, state: tuple[dict[str, bytes], bool, Priors]) -> None:
        vars(self).update(vars(self.restore(state[0].items())))
        self._memory.reports_items = state[1]
        self._memory.set_priors(state[2])

    def _adopt(self, memory: Memory, saver: records.Saver) -> None:
        self._memory = memory
        self._vocabulary = Vocabulary(memory)
        self._roster = Roster(memory)
        self._sweeps = Sweeps(memory, self._vocabulary)
        self._publisher = Publisher(memory, saver)
        self._pass_settings()

    def _pass_settings(self) -> None:
        self._memory.options["keep_first"] = self.settings.repeat_votes == "first"
        self._memory.options["warm_up_items"] = self.settings.warm_up_items
        self._memory.options["horizon"] = self.settings.forget_after_votes or 0

    def fetch(self, items: Iterable[str]) -> None:
        """Bring these items into memory in one trip, ahead of the calls that name them. It changes no result."""
        self._memory.items.fetch(items)

    # Votes

    def add_votes(
        self,
        items: Sequence[str],
        annotators: Sequence[str],
        labels: Sequence[str],
        times: Times = None,
        *,
        training: bool = False,
    ) -> Caused:
        """``times`` are in microseconds. An erased person's votes are dropped.

        A ``training`` answer teaches the model about its annotator, and does not move its item.
        """
        check_lengths(items=items, annotators=annotators, labels=labels, times=times)
        when = _microseconds(times, len(items))
        self._vocabulary.check_room(labels)
        self._roster.check_room(annotators)
        who, kept = self._roster.number(annotators), None
        if self._memory.register.forgotten and (who == NONE).any():
            kept = np.flatnonzero(who != NONE).tolist()
            items, labels, who, when = [items[i] for i in kept], [labels[i] for i in kept], who[kept], when[kept]
        what = self._vocabulary.number(labels)
        caused = driver.apply(
            self._memory, stream.TRAIN if training else stream.VOTE, self._memory.items.admit(items), who, what, when
        )
        return caused if kept is None else _repositioned(caused, kept)

    def withdraw(self, items: Sequence[str], annotators: Sequence[str], times: Times = None) -> Caused:
        """A withdrawal with a time is kept even without its vote, which a backfill may yet bring."""
        check_lengths(items=items, annotators=annotators, times=times)
        when = _microseconds(times, len(items))
        self._roster.check_room(annotators)
        self.fetch(items)
        kept = []
        for position, (item, annotator) in enumerate(zip(items, annotators, strict=True)):
            found = self._roster.find(annotator)
            if found != NONE and (when[position] != NO_TIME or (found is not None and item in self._memory.items.ids)):
                kept.append(position)
        who = self._roster.number([annotators[i] for i in kept])
        indices = self._memory.items.admit([items[i] for i in kept])
        return _repositioned(driver.apply(self._memory, stream.WITHDRAW, indices, who, times=when[kept]), kept)

    def add_gold(self, items: Sequence[str], labels: Sequence[str | None]) -> Caused:
        """A label of None removes an item's gold."""
        check_lengths(items=items, labels=labels)
        self._vocabulary.check_room([label for label in labels if label is not None])
        caused: Caused = []
        start = 0
        for label in dict.fromkeys(filter(None, labels)):
            if self._vocabulary.respells(label):  # From here on its label is shown in this spelling.
                position = labels.index(label)
                caused += _shifted(self._add_gold(items[start:position], labels[start:position]), start)
                self._vocabulary.prefer(int(self._vocabulary.number([label])[0]), AS_GOLD)
                caused += _shifted(self._follow_labels(), start := position)
            self._vocabulary.prefer(int(self._vocabulary.number([label])[0]), AS_GOLD)
        return caused + _shifted(self._add_gold(items[start:], labels[start:]), start)

    def _add_gold(self, items: Sequence[str], labels: Sequence[str | None]) -> Caused:
        given = [label for label in labels if label is not None]
        self.fetch(items)
        kept, earlier = [], set()
        for position, (item, label) in enumerate(zip(items, labels, strict=True)):
            if label is not None or item in earlier or item in self._memory.items.ids:
                kept.append(position)
                earlier.add(item)
        gold = np.full(len(items), NONE)
        gold[[label is not None for label in labels]] = self._vocabulary.number(given)
        indices = self._memory.items.admit([items[position] for position in kept])
        return _repositioned(driver.apply(self._memory, stream.GOLD, indices, labels=gold[kept]), kept)

    def add_probabilities(self, item: str, model_version: str, probabilities: Mapping[str, float]) -> Caused:
        """A classifier's vote, as the annotator ``model:VERSION``. It replaces that version's earlier one."""
        values = list(probabilities.values())
        if not all(0 <= value <= 1 for value in values) or not 1e-6 <= (total := math.fsum(values)) <= 1.01:
            raise ValueError("probabilities must each be from 0 to 1, not all 0, and sum to at most 1")
        likeliest = sorted(probabilities, key=lambda label: (-probabilities[label], label))[:GUESSED]
        likeliest = likeliest[:1] + [label for label in likeliest[1:] if probabilities[label] >= 1e-6]
        self._vocabulary.check_room(likeliest)
        self._roster.check_room([MODEL_PREFIX + model_version])
        who = self._roster.number([MODEL_PREFIX + model_version])
        if who[0] == NONE:
            return []
        guessed = np.zeros(len(likeliest), layout.ENTRY.dtype)
        guessed["label"] = self._vocabulary.number(likeliest)
        guessed["probability"] = [probabilities[label] / max(total, 1) for label in likeliest]
        return driver.apply(self._memory, stream.GUESS, self._memory.items.admit([item]), who, 0, len(guessed), guessed)

    # Items

    def add_items(
        self, items: Sequence[str], images: Sequence[str | None] | None = None, metadata: Sequence[Any] | None = None
    ) -> Caused:
        """Register items, with or without votes. None leaves an image or metadata as it was."""
        check_lengths(items=items, images=images, metadata=metadata)
        memory, blanks = self._memory, [None] * len(items)
        try:
            encoded = [None if entry is None else msgspec.json.encode(entry) for entry in metadata or blanks]
            msgspec.json.encode(images)
        except (TypeError, ValueError, RecursionError) as error:
            raise ValueError(f"an image's address or metadata is not JSON: {error}") from None
        slots = memory.items.admit(items)
        driver.apply(memory, stream.REGISTER, slots)
        for index, image, text in zip(slots.tolist(), images or blanks, encoded, strict=True):
            if image is not None or text is not None:
                details = rendering.decode_details(memory.items.details.get(index, b"[]"))
                details.image = details.image if image is None else image
                details.metadata = details.metadata if text is None else msgspec.Raw(text)
                memory.items.details[index] = msgspec.json.encode(details)
                memory.items.changed_details.add(index)
                memory.items.table.touched.add(index)
                memory.items.rows["detailed"][index] = memory.items.rows["outdated"][index] = 1
        return []

    def delete_item(self, item: str) -> Caused:
        """Remove an item and its votes. A later vote makes a new item of its id."""
        memory = self._memory
        index = memory.items.find(item)
        if index is None:
            return []
        caused = driver.apply(memory, stream.DELETE, [index])
        memory.items.forget(index)
        return caused

    # Corrections

    def alias(self, label: str, to: str | None) -> Caused:
        """Count a label's past and future votes for another, or with None for itself again."""
        self._vocabulary.alias(label, to)
        return self._follow_labels()

    def _follow_labels(self, *, sweep: bool = False) -> Caused:
        """After spellings have moved to other labels, move their classes, and sweep if any item may hold them."""
        memory, moved = self._memory, self._vocabulary.take_moved()
        spellings = [*moved, *moved.values()]
        if sweep := sweep or bool(memory.register.labels.rows["has_class"][spellings].any()):
            self._publisher.classes.hurry(classes.follow_labels(memory))
        ruled = bool(moved and self.settings.label_retirement)
        held = memory.statistics.labels.rows["uses"][spellings].any()
        return self._sweeps.start("alias") if sweep or ruled or held else []

    def ban(self, annotator: str) -> Caused:
        """Keep an annotator's past and future votes, but count none of them."""
        self._roster.check_room([annotator])
        return self._set_status(int(self._roster.number([annotator])[0]), layout.BANNED)

    def unban(self, annotator: str) -> Caused:
        index = self._roster.find(annotator)
        return [] if index is None else self._set_status(index, layout.ACTIVE)

    def _set_status(self, index: int, status: int) -> Caused:
        record = profiles.skill_of(self._memory, index) if status == layout.BANNED and index != NONE else (0, 0)
        if not self._roster.set_status(index, status):
            return []
        row = self._memory.register.annotators.rows[index]
        row["skill_at_ban"], row["strength_at_ban"] = record
        self._publisher.annotators.hurry([index])
        return self._sweeps.start("ban")

    def erase(self, person: str) -> Caused:
        """Remove a person's name and votes for good. A keyed hash stays, by which later votes are dropped."""
        return self._sweeps.start("erase") if self._roster.erase(person) else []

    def anonymise(self, person: str, pseudonym: str) -> Caused:
        """Keep a person's past and future votes, under another name."""
        index = self._roster.anonymise(person, pseudonym)
        if index == NONE:
            return []
        self._memory.register.annotators.rows["renamed"][index] += 1
        self._memory.register.annotators.touched.add(index)
        self._publisher.annotators.hurry([index])
        return self._sweeps.start("anonymise", index)

    def configure(self, changes: Mapping[str, Any]) -> Caused:
        """Replace the named settings."""
        memory, old = self._memory, self.settings
        new = old.changed(changes)
        self._vocabulary.check_room([*new.labels, *new.label_retirement])
        self._roster.check_room(new.experts)
        new = memory.settings = msgspec.structs.replace(new, experts=self._roster.current_names(new.experts))
        self._pass_settings()
        self._roster.mark_experts()
        self._publisher.annotators.hurry(self._roster.number(sorted({*old.experts} ^ {*new.experts})).tolist())
        declared = self._vocabulary.number([*new.labels, *sorted(new.label_retirement)])[: len(new.labels)]
        if new.fold_labels != old.fold_labels:
            self._vocabulary.refold()
        for index in declared.tolist():
            self._vocabulary.prefer(index, AS_DECLARED)
            self._vocabulary.expect(index)
        self._vocabulary.follow_rules()
        caused = self._follow_labels()
        if new.forget_after_votes != old.forget_after_votes:
            caused += self._sweeps.start("horizon")
        if (new.repeat_votes, new.experts) != (old.repeat_votes, old.experts):
            return caused + self._sweeps.start("settings")
        if (new.retirement, new.label_retirement) != (old.retirement, old.label_retirement):
            return caused + self._sweeps.start("rule")
        return caused

    # Classes

    def _label_of(self, class_id: int) -> int:
        """The label of an open class."""
        rows = classes.class_rows(self._memory)
        if not 0 <= class_id < len(rows) or rows["status"][class_id] != OPENED:
            raise ValueError(f"there is no class {class_id}")
        return int(rows["label"][class_id])

    def _change_class(self, class_id: int, **fields: int) -> None:
        classes.set_class(self._memory, class_id, **fields)
        classes.link_classes(self._memory)
        self._publisher.classes.hurry([class_id])

    def _is_only_class(self, class_id: int) -> bool:
        """Whether votes for its label are votes for it, so that what becomes of it becomes of the label."""
        row = self._memory.register.classes.rows[class_id]
        return not row["pattern"] and classes.classes_of(self._memory, row["label"], row["question"]) == [class_id]

    def unnamed_class_of(self, item: str, label: str) -> int:
        """The class of an item, for naming it. It must have no label yet, or this one."""
        try:
            result = self.result(item)
        except KeyError:
            raise ValueError(f"there is no item {item!r}") from None
        if result.class_id is None or not (result.unnamed or result.label == label):
            raise ValueError(f"the item {item!r} is not in a class without a name")
        return result.class_id

    def name_class(self, class_id: int, label: str) -> Caused:
        """Give a class a label. Where it was its old label's only class, that label becomes an alias of the new."""
        old, vocabulary = self._label_of(class_id), self._vocabulary
        vocabulary.check_room([label])
        if not self._is_only_class(class_id):
            origin = int(vocabulary.number([label])[0])
            vocabulary.expect(origin)
            self._change_class(class_id, origin=origin, label=vocabulary.canonical(label))
        elif (name := self._memory.register.spellings.texts[old]) != label:
            if vocabulary.leads_to(label, name):  # It takes an earlier name back.
                vocabulary.alias(label, None)
            vocabulary.alias(name, label)
        self._change_class(class_id, novel=0, confirmed=1)
        return self._follow_labels(sweep=True)

    def merge_class(self, class_id: int, into: int) -> Caused:
        """Move a class's items to another. A label that it alone had becomes an alias of the other's."""
        memory, label, target = self._memory, self._label_of(class_id), self._label_of(into)
        rows, texts = memory.register.classes.rows, memory.register.spellings.texts
        if class_id == into:
            raise ValueError("a class cannot be merged into itself")
        if rows["question"][class_id] != rows["question"][into]:
            raise ValueError("the two classes belong to different questions")
        takes_label = label not in (NONE, target) and self._is_only_class(class_id)
        if takes_label and target != NONE:
            self._vocabulary.alias(texts[label], texts[target])
            classes.join(memory, class_id, into)
        elif takes_label:
            self._change_class(into, label=label, origin=label, confirmed=1)
        self._change_class(class_id, status=layout.MERGED, successor=into)
        return self._follow_labels(sweep=True)

    def confirm_class(self, class_id: int) -> Caused:
        """Say that a class is real. It is no longer novel, and no evidence will close or merge it."""
        self._label_of(class_id)
        self._change_class(class_id, novel=0, confirmed=1)
        return self._sweeps.start("class")

    def dismiss_class(self, class_id: int) -> Caused:
        """Close a class for good. Items can still have its label."""
        self._label_of(class_id)
        self._change_class(class_id, status=layout.DISMISSED, novel=0)
        return self._sweeps.start("class")

    # The sweep

    def start_refit(self) -> Caused:
        """Rescore every item until they stop moving."""
        return self._sweeps.start("refit")

    @property
    def sweep(self) -> SweepProgress | None:
        return self._sweeps.progress

    def continue_sweep(self) -> Caused:
        return self._sweeps.step()

    # Reading, which changes nothing that a later call depends on

    def changes(self) -> Changes:
        """What has changed since the last call, or since the restore. Commit it whole."""
        changes = self._publisher.take(self.summary())
        self._memory.items.absent.clear()
        if self._cached_rows is not None:
            self._memory.items.evict(self._cached_rows)
        return changes

    @property
    def views_pending(self) -> int:
        """It is 0 once ``changes`` has no view of a class or an annotator left to render, and no page to fold."""
        return self._publisher.pending

    @property
    def settings(self) -> Settings:
        return self._memory.settings

    def summary(self) -> Summary:
        return profiles.summary(self._memory, self.sweep)

    def _find_item(self, item: str) -> int:
        index = self._memory.items.find(item)
        if index is None:
            raise KeyError(item)
        return index

    def result(self, item: str) -> Result:
        return rendering.results(self._memory, np.array([self._find_item(item)]))[0]

    def results(self) -> list[Result]:
        """Every item, in order of first appearance."""
        return rendering.results(self._memory, self._memory.items.in_order())

    def explain(self, item: str) -> ItemView:
        return rendering.item_views(self._memory, np.array([self._find_item(item)]))[0]

    def views(self) -> list[ItemView]:
        return rendering.item_views(self._memory, self._memory.items.in_order())

    def classes(self) -> list[ClassView]:
        """The open classes, the largest first."""
        rows = classes.class_rows(self._memory)
        views = [
            profiles.class_view(self._memory, index) for index in np.flatnonzero(rows["status"] == OPENED).tolist()
        ]
        return sorted(views, key=lambda view: -view.items)

    def largest_classes(self, most: int) -> list[ClassSize]:
        """It costs far less than ``classes``."""
        ids = np.flatnonzero(classes.class_rows(self._memory)["status"] == OPENED)
        members = classes.class_counts(self._memory)["members"]
        largest = ids[np.argsort(-members[ids], kind="stable")[:most]].tolist()
        return [ClassSize(each, profiles.class_label(self._memory, each), int(members[each])) for each in largest]

    def tallies(self) -> dict[str, int]:
        """The votes for each label."""
        votes = self._memory.statistics.labels.rows["votes"]
        voted = np.flatnonzero(votes)
        return dict(zip(self._memory.register.spellings.spell(voted), votes[voted].tolist(), strict=True))

    def annotator(self, annotator: str) -> AnnotatorView:
        index = self._memory.register.annotator_names.get(annotator)
        if index is None:
            raise KeyError(annotator)
        return profiles.annotator_view(self._memory, index)

    def annotators(self) -> list[AnnotatorView]:
        """Every annotator, in order of first appearance."""
        return [
            profiles.annotator_view(self._memory, index)
            for index in sorted(self._memory.register.annotator_names.values())
        ]
