"""The embeddings of the items that are in memory. The record ``picture/ID`` holds one as 32-bit floats."""

from collections.abc import Sequence

import numpy as np

from crowdtally.model.kernels.layout import Row, Rows
from crowdtally.model.state.arrivals import damaged
from crowdtally.model.state.tables import Indices, OnGrowth

PICTURE_PREFIX = "picture/"


class Pictures:
    """``rows`` is by slot. A row means something only while its item has a ``picture_scale``."""

    def __init__(self, schedule: Row, on_growth: OnGrowth) -> None:
        self._schedule, self._on_growth = schedule, on_growth
        self.rows: Rows = np.zeros((0, schedule["dimensions"]), "<f4")
        self.changed: set[int] = set()

    def write(self, slots: Indices, vectors: Rows) -> None:
        if (count := int(slots.max()) + 1) > (held := len(self.rows)):
            larger = np.zeros((max(count, 2 * held), vectors.shape[1]), "<f4")
            larger[:held] = self.rows if held else 0
            self.rows = larger
            self._on_growth()
        self.rows[slots] = vectors

    def load(self, slots: Indices, records: Sequence[bytes]) -> None:
        if set(map(len, records)) != {4 * self._schedule["dimensions"]}:
            raise damaged("an item's embedding")
        self.write(slots, np.frombuffer(b"".join(records), "<f4").reshape(len(records), -1))
