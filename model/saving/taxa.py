"""The views of taxa and of unlisted labels that a commit has to write."""

from itertools import islice

import msgspec
import numpy as np

from crowdtally.model.kernels.layout import NONE
from crowdtally.model.reading import taxa
from crowdtally.model.schema.views import TaxonChange
from crowdtally.model.state.memory import Memory
from crowdtally.model.state.tables import Indices

_encode = msgspec.json.Encoder().encode


def taxon_changes(memory: Memory) -> list[TaxonChange]:
    changed, spellings = memory.tree.take_changed(), memory.register.spellings

    def spelled(label: int) -> str | None:
        return None if label == NONE else spellings.former.get(label) or spellings.texts[label]

    if not changed:
        return []
    indices = np.array(sorted(changed), np.int64)
    is_taxon = memory.register.taxa.rows["leaves"][indices] != 0
    changes = [
        TaxonChange(spelled(index) or "", spelled(changed[index]), None, None) for index in indices[~is_taxon].tolist()
    ]
    for index, view in zip(indices[is_taxon].tolist(), taxa.taxon_views(memory, indices[is_taxon]), strict=True):
        changes.append(TaxonChange(view.label, spelled(changed[index]), view.parent, _encode(view)))
    return changes


class UnlistedViews:
    """A label leaves the list at once. Looking for what one misspells is slow, so those that join it may lag."""

    def __init__(self, memory: Memory) -> None:
        self._memory, self._checklist = memory, memory.checklist
        self._unlisted = dict(self._find(np.arange(len(memory.register.spellings.texts))))
        self._waiting = dict.fromkeys(self._unlisted)
        self._seen = memory.tree.derivations, memory.settings.closed_list
        self._listed = memory.tree.listed

    def __len__(self) -> int:
        return len(self._waiting)

    def _find(self, spellings: Indices) -> list[tuple[int, str]]:
        found = self._checklist.unlisted(spellings)
        return list(zip(found.tolist(), self._memory.register.spellings.spell(found), strict=True))

    def take(self, touched: Indices, most: int) -> dict[str, bytes | None]:
        """``touched`` are the spellings whose counts have changed."""
        memory, tree = self._memory, self._memory.tree
        renewed = set(touched.tolist()) if self._unlisted or len(tree.listed) or memory.settings.closed_list else set()
        seen, checked = (tree.derivations, memory.settings.closed_list), renewed
        if seen != self._seen:
            touched, checked = np.arange(len(memory.register.spellings.texts)), set(self._unlisted)
        found = dict(self._find(touched))
        views: dict[str, bytes | None] = {}
        for index in checked & self._unlisted.keys() - found.keys():
            views[self._unlisted.pop(index)] = self._waiting.pop(index, None)
        everything = tree.listed is not self._listed or seen[1] != self._seen[1]
        self._waiting.update(
            dict.fromkeys(index for index in found if everything or index in renewed or index not in self._unlisted)
        )
        self._unlisted.update(found)
        self._seen, self._listed = seen, tree.listed
        for index in list(islice(self._waiting, most)):
            del self._waiting[index]
            view = self._checklist.view(index)
            views[self._unlisted[index]] = None if view is None else _encode(view)
        return views
