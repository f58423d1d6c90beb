"""Items' views, rendered from a project's stored records by a process that does not hold its model."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import msgspec
import numpy as np

from crowdtally.model.kernels import layout
from crowdtally.model.kernels.layout import Rows
from crowdtally.model.reading import rendering
from crowdtally.model.reading.source import Source
from crowdtally.model.state.arrivals import Read
from crowdtally.model.state.items import ITEM_PREFIX, ItemRecords
from crowdtally.model.state.memory import Working
from crowdtally.model.state.statistics import Statistics
from crowdtally.model.state.tables import Names

_decode_page = msgspec.json.Decoder(list[str | None]).decode


def _spell(read: Read, kind: str, pages: dict[int, list[str | None]], numbers: Rows) -> list[Any]:
    if wanted := sorted(set(np.unique(numbers[numbers >= 0] // Names.PAGE).tolist()) - pages.keys()):
        for page, record in zip(wanted, read([f"{kind}/{page}" for page in wanted]), strict=True):
            pages[page] = _decode_page(record or b"[]") + [None] * Names.PAGE
    return [None if number < 0 else pages[number // Names.PAGE][number % Names.PAGE] for number in numbers.tolist()]


def stored_views(items: Sequence[str], read_records: Read, read_item_records: Read) -> list[bytes | None]:
    """The JSON of each item's view, just as ``Engine.changes`` would render it, or None where there is no such item.

    The two functions read what was committed from ``Changes.records`` and from ``Changes.item_records``. Names are read
    after the items, so a commit in between does no harm. Raises ValueError if it has deleted one of them.
    """
    records = zip(items, read_item_records([ITEM_PREFIX + item for item in items]) if items else (), strict=True)
    found = {item: record for item, record in records if record is not None}
    if not found:
        return [None] * len(items)
    held = ItemRecords(Statistics(lambda: None), layout.SCHEDULE.new(), read_item_records, lambda: None)
    slots = held.load(found)
    working = msgspec.json.decode(read_records(["working"])[0] or b"{}", type=Working)
    spell, name = (partial(_spell, read_records, kind, {}) for kind in ("spellings", "annotator_names"))
    changes = rendering.item_changes(Source(held, spell, name, working.ranks, working.questions), slots)
    views = {change.item: change.view for change in changes}
    return list(map(views.get, items))
