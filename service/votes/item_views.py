"""The one way to read the views of items."""

from collections.abc import Sequence

from crowdtally.service.store.interface import Store
from crowdtally.service.votes import half


def read_item_views(store: Store, project: str, items: Sequence[str]) -> list[bytes | None]:
    """Return each item's view as JSON, or None where the project has no such item."""
    return store.get(project, half.ITEMS, items)
