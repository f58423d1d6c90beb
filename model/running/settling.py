"""When all the questions about one subject are settled."""

import numpy as np

from crowdtally.model.kernels.layout import NONE
from crowdtally.model.reading import rendering
from crowdtally.model.reading.source import source_of
from crowdtally.model.schema.answers import Address, address_of, fold, labels_in
from crowdtally.model.schema.events import Event, ItemReopened, ItemRetired
from crowdtally.model.schema.views import Result
from crowdtally.model.state import questions
from crowdtally.model.state.memory import Memory


def _results(memory: Memory, ids: list[str]) -> dict[str, Result]:
    """Of those that exist. An item of the running call exists only once the stream has reached it."""
    items = memory.items
    items.fetch(ids)
    slots = np.array([items.ids[item] for item in ids if item in items.ids], np.int64)
    return {
        each.item: each for each in rendering.results(source_of(memory), slots[items.rows["number"][slots] != NONE])
    }


def follow_subject(memory: Memory, slot: int) -> list[Event]:
    """A subject retires when each question is retired or gold, and so is each follow-up about a present label."""
    declared = memory.settings.questions
    subject, key, _ = address_of(memory.items.ids.texts[slot], declared)
    main = questions.main_answers(memory.settings, subject) if key else []
    if not main:
        return []
    record = memory.items.subjects[subject]
    results = _results(memory, [*main, *record.follow_ups])
    needed = [results.get(item) for item in main]
    for item in record.follow_ups:
        _, key, about = address_of(item, declared)
        followed = results.get(Address(subject, declared[key].follows or "").item) if about else None
        if item in results and followed and fold(about) in map(fold, labels_in(followed.label or "")):
            needed.append(results[item])
    found = [each for each in needed if each]
    settled = all(each and (each.retired or each.gold) for each in needed) and not all(each.gold for each in found)
    if settled == record.retired or not found:
        return []
    memory.items.subjects.change(subject).retired = settled
    confidence, votes = min(each.confidence for each in found), max(each.votes for each in found)
    return [
        ItemRetired(subject, None, confidence, votes, "questions")
        if settled
        else ItemReopened(subject, None, confidence, votes)
    ]
