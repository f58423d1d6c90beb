"""Everything that a project's model holds, and the growth of the arrays that its kernels work on."""

from collections.abc import Sequence

import msgspec
import numpy as np

from crowdtally.model.kernels import layout
from crowdtally.model.kernels.cells import rehash
from crowdtally.model.kernels.layout import Row, Rows, State
from crowdtally.model.schema.settings import Settings
from crowdtally.model.state.tables import Indices, Names, Table

# A table's load just after a rehash, and at the next. A small one is kept emptier, which makes probing cheaper.
SMALL_LOADS, LARGE_LOADS, SMALL_CELLS = (0.15, 0.35), (0.22, 0.6), 5_000
MOST_BUFFERED_EVENTS = 4096


class Sweep(msgspec.Struct):
    """Passes over the items before ``end``, and how far they have come."""

    kind: str
    passes: list[int]
    end: int
    annotator: int = layout.NONE
    passes_done: int = 0
    cursor: int = 0
    moved: int = 0


class Working(msgspec.Struct):
    """Small working state that no kernel reads. It is saved whenever it changes; give a new field a default."""

    sweeps: list[Sweep] = []
    due: dict[str, int] = {}  # the clock at which each chore of the upkeep is next done
    trials_paid_at: int = 0  # the clock at which the votes will have paid for the search for new classes so far
    patterns: list[dict[int, float]] = []  # the signatures of the latest classes that were announced without a label
    reviews: int = 0


class Memory:
    """Plain data. ``records`` saves and loads it, and the other modules give it meaning."""

    def __init__(self, key: bytes) -> None:
        self.key = key
        self.settings = Settings()
        self.reports_items = True  # whether events about items are worth making; it is not saved
        self.working = Working()

        self.item_names, self.annotator_names, self.spellings = Names(), Names(), Names()
        self.details: dict[int, bytes] = {}  # an item's image and metadata, as JSON
        self.forgotten: dict[str, int] = {}  # the keyed hash of a name: who it now is, or NONE if erased

        # A page is what one change rewrites, so it is smallest where changes are scattered.
        self.items = Table(layout.ITEM, page_rows=4)
        self.votes = Table(layout.VOTE, page_rows=32)
        self.guesses = Table(layout.GUESS, page_rows=16)
        self.annotators = Table(layout.ANNOTATOR, page_rows=64)
        self.labels = Table(layout.LABEL, page_rows=32)
        self.classes = Table(layout.CLASS, page_rows=8)

        # What the next save has to do beside the tables. Only what the store already holds is ever listed as gone.
        self.changed_details: set[int] = set()
        self.changed_forgotten: set[str] = set()
        self.gone_items: list[str] = []
        self.gone_annotators: list[str] = []

        totals = layout.TOTALS.blank.copy()
        self.totals: Row = totals[0]
        self.state = State(
            totals=totals,
            cells=np.zeros(1, layout.CELL),
            rules=np.zeros(1, layout.RULE),
            events=np.zeros(16, layout.EVENT),
            work=np.zeros(1, layout.WORK),
            **self._rows(),
        )

    def _rows(self) -> dict[str, Rows]:
        return {name: table.rows for name, table in self.tables().items()}

    def tables(self) -> dict[str, Table]:
        return {name: getattr(self, name) for name in ("items", "votes", "guesses", "annotators", "labels", "classes")}

    def names(self) -> dict[str, Names]:
        return {"item_names": self.item_names, "annotator_names": self.annotator_names, "spellings": self.spellings}

    def row_counts(self) -> dict[str, int]:
        return {
            "items": len(self.item_names.texts),
            "votes": int(self.totals["vote_rows"]),
            "guesses": int(self.totals["guess_rows"]),
            "annotators": len(self.annotator_names.texts),
            "labels": len(self.spellings.texts),
            "classes": int(self.totals["class_rows"]),
        }

    def reserve(self, table: Table, count: int) -> None:
        if table.reserve(count):
            self.state = self.state._replace(**self._rows())

    def number_items(self, items: Sequence[str]) -> Indices:
        indices = self.item_names.number(items)
        self.reserve(self.items, len(self.item_names.texts))
        return indices

    def make_room(self) -> None:
        """Grow whatever a kernel has stopped for."""
        totals, cells = self.totals, self.state.cells
        self.reserve(self.classes, int(totals["class_rows"]) + layout.VOTED)
        if totals["cells_wanted"] > totals["cells_free"]:
            used = int(np.count_nonzero(cells["count"]))
            needed = used + int(totals["cells_wanted"])
            least, most = SMALL_LOADS if needed < SMALL_CELLS else LARGE_LOADS
            size = int(needed / least)
            totals["cells_free"] = int(size * most) - used
            self.state = self.state._replace(cells=np.zeros(size, layout.CELL))
            rehash(cells, self.state.cells)

    def take_events(self) -> Rows:
        """Empty the kernels' buffer of events. The result is valid until a kernel next runs."""
        buffer, count = self.state.events, int(self.totals["events"])
        self.totals["events"] = 0
        if 2 * count > len(buffer) and len(buffer) < MOST_BUFFERED_EVENTS:
            self.state = self.state._replace(events=np.zeros(4 * len(buffer), layout.EVENT))
        return buffer[:count]
