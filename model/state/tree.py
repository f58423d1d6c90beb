"""The taxonomy and the checklist as kernels see them, worked out from the placements as they were typed.

A change only marks them as outdated, and they are derived whole when they are next needed. So a file of taxa or of
synonyms costs one pass, however many events it comes in.
"""

from collections.abc import Callable

import numpy as np

from crowdtally.model.kernels.layout import NONE, Row, Rows
from crowdtally.model.kernels.taxonomy import derive_taxa, measure_depths
from crowdtally.model.state.register import Register
from crowdtally.model.state.statistics import Statistics
from crowdtally.model.state.tables import Indices

_SHOWN = ("up", "level", "members", "children")


class Tree:
    def __init__(
        self, register: Register, statistics: Statistics, options: Row, run: Row, on_change: Callable[[], None]
    ) -> None:
        self._register, self._statistics, self._options, self._run = register, statistics, options, run
        self._on_change = on_change
        self._declared: Indices = np.empty(0, np.int64)
        self._outdated = self._in_use = False
        self._changed: dict[int, int] = {}  # the taxa whose views are outdated, each with the parent that it showed
        self.taxa = 0
        self.listed: Indices = np.empty(0, np.int64)  # It is replaced only when the checklist changes.
        self.derivations = 0

    def outdate(self, *, placed: bool = False, declared: Indices | None = None) -> None:
        """Call it after labels have been ``placed``, ``declared``, or given other labels or classes."""
        self._declared = self._declared if declared is None else declared
        self._in_use = self._in_use or placed or len(self._declared) > 0
        if self._in_use:
            self._outdated = True
            self._on_change()

    def load(self, declared: Indices) -> None:
        """The favourites depend on the order of events, so they are stored, and stay as they are."""
        self.outdate(placed=bool(self._register.labels.rows["placed"].any()), declared=declared)
        if self._outdated:
            self._derive()
            self._changed.clear()

    def update(self) -> Rows:
        """The rows of ``layout.TAXON``, brought up to date."""
        if self._outdated:
            favourites, table = self._derive(), self._statistics.labels
            stored = table.rows["favourite"][: len(favourites)]
            table.touched.update(np.flatnonzero(stored != favourites).tolist())
            stored[:] = favourites
        return self._register.taxa.rows

    def take_changed(self) -> dict[int, int]:
        self.update()
        self._collect_stale()
        changed, self._changed = self._changed, {}
        return changed

    def _collect_stale(self) -> None:
        table, head = self._register.taxa, int(self._run["stale_taxa"])
        self._run["stale_taxa"] = 0
        stale = table.collect("stale", head)
        self._changed = dict(zip(stale.tolist(), table.rows["up"][stale].tolist(), strict=True)) | self._changed

    def _link(self, taxa: Rows, labels: Rows) -> Indices:
        """Give each taxon its parent and rank, and return the taxa. A label's own placement outranks an alias's."""
        canonical, placed = np.append(labels["canonical"], NONE), np.flatnonzero(labels["placed"])
        own = labels["group"][canonical[placed]] == labels["group"][placed]
        for spellings in (placed[~own], placed[own]):
            nodes, first = np.unique(canonical[spellings], return_index=True)
            parents = canonical[labels["parent"][spellings[first]]]
            taxa["up"][nodes], taxa["level"][nodes] = (
                np.where(parents == nodes, NONE, parents),
                labels["level"][spellings[first]],
            )
        taxa["listed"][canonical[placed]] = taxa["listed"][taxa["up"][taxa["up"] != NONE]] = 1
        return np.flatnonzero(taxa["listed"])

    def _derive(self) -> Indices:
        self._outdated = False
        self.derivations += 1
        self._collect_stale()
        register, count = self._register, len(self._register.spellings.texts)
        taxa, labels, counts = register.taxa.rows[:count], register.labels.rows[:count], self._statistics.labels.rows
        before = {field: taxa[field].copy() for field in (*_SHOWN, "leaves")}
        register.taxa.clear(slice(None))
        nodes = self._link(taxa, labels)
        measure_depths(taxa, nodes)
        classes, sizes = register.classes.rows, self._statistics.classes.rows[: len(register.classes.rows)]
        held = np.flatnonzero((classes["label"] != NONE) & (taxa["listed"][classes["label"]] != 0)) if count else nodes
        for field in ("weight", "members"):
            np.add.at(taxa[field], classes["label"][held], sizes[field][held])
        leaves = nodes[taxa["children"][nodes] == 0]
        taxa["votes"][leaves] = counts["votes"][leaves] + counts["other_votes"][leaves]
        favourites, in_order = np.full(count, NONE), nodes[np.argsort(taxa["depth"][nodes], kind="stable")]
        self._options["leaves"] = derive_taxa(taxa, labels, in_order, favourites, np.empty(count, np.int64))
        taxa["listed"][labels["canonical"][self._declared]] = 1
        self.taxa, listed = len(nodes), np.flatnonzero(taxa["listed"])
        self.listed = self.listed if np.array_equal(listed, self.listed) else listed
        differ = (before["leaves"] == 0) != (taxa["leaves"] == 0)
        changed = np.flatnonzero(np.any([differ, *(before[field] != taxa[field] for field in _SHOWN)], axis=0))
        self._changed = dict(zip(changed.tolist(), before["up"][changed].tolist(), strict=True)) | self._changed
        return favourites
