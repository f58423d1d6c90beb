"""The views of items. Where the table `items` does not hold one, it is rendered from the item's record.

A row of that table is always current. So a reader need not know the workers' `item_views`, or whether it has changed.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import msgspec
import numpy as np

from crowdtally.model.kernels.layout import SCHEDULE
from crowdtally.model.saving.stored_views import stored_views
from crowdtally.service.store.interface import Store
from crowdtally.service.votes import half
from crowdtally.service.votes.views import MODEL_PREFIX

ReadRows = Callable[[str, Sequence[str]], list[bytes | None]]
"""Returns rows of one project, given a table and keys."""
_ATTEMPTS = 5


def read_item_views(store: Store, project: str, items: Sequence[str]) -> list[bytes | None]:
    """Return each item's view as JSON, or None where the project has no such item."""
    views = store.get(project, half.ITEMS, items)
    if missing := [item for item, view in zip(items, views, strict=True) if view is None]:
        rendered = iter(_render_beside_a_worker(partial(store.get, project), missing))
        return [view or next(rendered) for view in views]
    return views


def _render_beside_a_worker(read: ReadRows, items: Sequence[str]) -> list[bytes | None]:
    """An item's records take several reads, and a commit between two of them may delete it."""
    for _ in range(_ATTEMPTS - 1):
        with suppress(ValueError):
            return render_item_views(read, items)
    return render_item_views(read, items)


def items_numbered(read: ReadRows) -> int:
    """Return how many items the project has had, the deleted ones too."""
    (totals,) = read(half.VOTES.state, [f"{MODEL_PREFIX}totals"])
    return int(np.frombuffer(msgspec.msgpack.decode(totals)[0], SCHEDULE.stored)["items"][0]) if totals else 0


def render_item_views(read: ReadRows, items: Sequence[str]) -> list[bytes | None]:
    def read_records(keys: Sequence[str]) -> list[bytes | None]:
        return read(half.VOTES.state, [MODEL_PREFIX + key for key in keys])

    return stored_views(items, read_records, partial(read, half.ITEM_RECORDS))
