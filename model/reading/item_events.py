"""The kernels' events about items, as the events that callers get."""

from collections.abc import Iterator

import msgspec
import numpy as np

from crowdtally.model.kernels import layout
from crowdtally.model.kernels.layout import FORMER_PART, NONE, PART, Rows
from crowdtally.model.reading.rendering import RETIRED_REASONS
from crowdtally.model.reading.source import rounded
from crowdtally.model.schema.answers import JOINER, number_text
from crowdtally.model.schema.events import Event, ItemEscalated, ItemReopened, ItemRetired, LabelChanged
from crowdtally.model.state.memory import Memory

Caused = list[tuple[int, Event]]


def _of_kind(memory: Memory, kind: int, rows: Rows) -> Iterator[Event]:
    spell = memory.register.spellings.spell
    items, labels = memory.items.ids.spell(rows["subject"]), spell(rows["label"])
    confidences, votes = rounded(rows["confidence"]), rows["votes"].tolist()
    if kind == layout.LABEL_CHANGED:
        return map(LabelChanged, items, labels, spell(rows["previous"]), confidences, votes)
    if kind == layout.ITEM_RETIRED:
        reasons, taxa = map(RETIRED_REASONS.__getitem__, rows["status"].tolist()), spell(rows["previous"])
        sure = [
            None if taxon is None else each
            for taxon, each in zip(taxa, rounded(np.where(rows["previous"] == NONE, 0, rows["value"])), strict=True)
        ]
        return map(ItemRetired, items, labels, confidences, votes, reasons, taxa, sure)
    return map(ItemReopened if kind == layout.ITEM_REOPENED else ItemEscalated, items, labels, confidences, votes)


def _plain(memory: Memory, rows: Rows) -> Caused:
    kinds = rows["kind"].tolist()
    if len(set(kinds)) == 1:
        events = _of_kind(memory, kinds[0], rows)
    else:
        by_kind = {kind: _of_kind(memory, kind, rows[rows["kind"] == kind]) for kind in set(kinds)}
        events = map(next, map(by_kind.__getitem__, kinds))
    return list(zip(rows["position"].tolist(), events, strict=True))


def _answer(memory: Memory, parts: list[tuple[int, float]]) -> str:
    value, texts = parts[0][1], memory.register.spellings.texts
    return JOINER.join(sorted(texts[label] for label, _ in parts[1:])) if np.isnan(value) else number_text(value)


def item_events(memory: Memory, rows: Rows) -> Caused:
    """There is one for each row that is not a part."""
    spelled = rows["kind"] >= PART
    if not spelled.any():
        return _plain(memory, rows)
    caused, place = _plain(memory, rows[~spelled]), 0
    parts: dict[str, list[tuple[int, float]]] = {}
    for kind, label, value in rows[["kind", "label", "value"]].tolist():
        if kind >= PART:
            parts.setdefault("previous" if kind == FORMER_PART else "label", []).append((label, value))
            continue
        if parts:
            position, event = caused[place]
            answers = {field: _answer(memory, own) for field, own in parts.items()}
            caused[place], parts = (position, msgspec.structs.replace(event, **answers)), {}
        place += 1
    return caused
