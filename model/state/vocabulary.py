"""Labels as they were typed, and the label that each counts for after folding and aliases."""

import unicodedata
import zlib
from collections.abc import Sequence

import numpy as np

from crowdtally.model.kernels.layout import MERGED, MOST_LABELS, NONE, RULE
from crowdtally.model.state.memory import Memory
from crowdtally.model.state.tables import Indices


def fold(label: str) -> str:
    """What is left of a label without its case, spacing and Unicode form.

    >>> fold(" Quercus  ROBUR")
    'quercus robur'
    """
    return " ".join(unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", label).casefold()).split())


def _rank(folded: str, label: str) -> int:
    """Alphabetical on the first bytes and arbitrary after them, but never dependent on the order of arrival."""
    start = folded.encode(errors="surrogatepass")[:4].ljust(4, b"\0")
    return int.from_bytes(start) << 31 | zlib.crc32(label.encode(errors="surrogatepass")) >> 1


class Vocabulary:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._first_spelling: dict[str, int] = {}
        self._admitted = 0
        self._admit()
        self.resolve()

    def check_room(self, labels: Sequence[str]) -> None:
        self._memory.register.spellings.check_room(labels, MOST_LABELS, "spellings of labels")

    def number(self, labels: Sequence[str]) -> Indices:
        indices = self._memory.register.spellings.number(labels)
        self._admit()
        return indices

    def canonical(self, label: str) -> int:
        index = self.number([label])[0]
        return int(self._memory.register.labels.rows["canonical"][index])

    def _admit(self) -> None:
        """Fill in the rows of new spellings."""
        memory, texts = self._memory, self._memory.register.spellings.texts
        if self._admitted == len(texts):
            return
        memory.reserve_names()
        first, rank, canonical = (memory.register.labels.rows[field] for field in ("folded", "rank", "canonical"))
        for index in range(self._admitted, len(texts)):
            first[index] = canonical[index] = index
            if texts[index] is not None:
                folded = fold(texts[index])
                first[index] = self._first_spelling.setdefault(folded, index)
                rank[index] = _rank(folded, folded if memory.settings.fold_labels else texts[index])
                if memory.settings.fold_labels:
                    canonical[index] = canonical[first[index]]
        self._admitted = len(texts)

    def _groups(self) -> Indices:
        """For each spelling, the first of those that are one label before aliases."""
        if self._memory.settings.fold_labels:
            groups: Indices = self._memory.register.labels.rows["folded"][: self._admitted].astype(np.int64)
            return groups
        return np.arange(self._admitted)

    def _aliases(self, groups: Indices) -> dict[int, int]:
        targets = self._memory.register.labels.rows["alias"][: self._admitted]
        return {int(groups[index]): int(targets[index]) for index in np.flatnonzero(targets != NONE)}

    def refold(self) -> None:
        """Follow a change of the ``fold_labels`` setting."""
        before = self._memory.register.labels.rows["canonical"][: self._admitted].copy()
        self._admitted = 0
        self._admit()
        self.resolve()
        for index in np.flatnonzero(
            before != self._memory.register.labels.rows["canonical"][: self._admitted]
        ).tolist():
            self.expect(index)

    def resolve(self) -> None:
        """Work out each spelling's label, and each label's retirement rule."""
        memory, groups = self._memory, self._groups()
        aliases, labels = self._aliases(groups), np.arange(self._admitted)
        for group, target in aliases.items():
            seen = [group]
            while groups[target] in aliases and groups[target] not in seen:
                seen.append(int(groups[target]))
                target = aliases[seen[-1]]
            if groups[target] == seen[-1]:  # An alias to another spelling of the same label chooses how it is shown.
                labels[group] = target
            elif groups[target] in seen:  # Turning folding on can close a cycle.
                labels[group] = min(seen[seen.index(groups[target]) :])
            else:
                labels[group] = groups[target]
        rows = memory.register.labels.rows
        rows["canonical"][: self._admitted] = labels[groups]

        rules = [memory.settings.retirement]
        rows["rule"] = 0
        for label, rule in sorted(memory.settings.label_retirement.items()):
            rows["rule"][rows["canonical"][memory.register.spellings[label]]] = len(rules)
            rules.append(rule)
        table = [(rule.confidence or 2.0, rule.min_votes, rule.max_votes or 2**62, rule.escalate) for rule in rules]
        memory.set_rules(np.array(table, RULE))

    def expect(self, index: int) -> None:
        """An operator knows of this spelling, so its label's class is no news."""
        table = self._memory.register.labels
        for row in (index, int(table.rows["canonical"][index])):
            table.rows["known"][row] = 1
            table.touched.add(row)

    def _identity(self, label: str) -> str:
        return fold(label) if self._memory.settings.fold_labels else label

    def alias(self, label: str, to: str | None) -> None:
        memory = self._memory
        self.check_room([label] if to is None else [label, to])
        texts = memory.register.spellings.texts
        aliased = np.flatnonzero(memory.register.labels.rows["alias"] != NONE).tolist()
        if to is not None:
            targets = {
                self._identity(texts[index]): texts[memory.register.labels.rows["alias"][index]] for index in aliased
            }
            step, seen = self._identity(to), {self._identity(label)}
            while step in targets and step not in seen:
                seen.add(step)
                step = self._identity(targets[step])
                if step == self._identity(label):
                    raise ValueError(f"{to!r} is already an alias of {label!r}")
        for index in aliased:
            if self._identity(texts[index]) == self._identity(label):
                memory.register.labels.rows["alias"][index] = NONE
                memory.register.labels.touched.add(index)
        named = self.number([label] if to is None else [label, to]).tolist()
        memory.register.labels.rows["alias"][named[0]] = NONE if to is None else named[1]
        self.resolve()
        for index in named:
            self.expect(index)

    def forget_unused(self) -> None:
        """Drop the spellings that nothing refers to, such as free text that only an erased person typed."""
        memory = self._memory
        labels, counts = memory.register.labels.rows[: self._admitted], memory.statistics.labels.rows[: self._admitted]
        used = np.append((counts["votes"][labels["canonical"]] > 0) | (labels["known"] != 0), True)  # NONE is last
        used[:-1] |= counts["uses"] > 0
        used[[index for index, text in enumerate(memory.register.spellings.texts) if text is None]] = True
        if used.all():
            return
        used[labels["alias"]] = True
        used[
            memory.register.classes.rows["label"][
                memory.statistics.classes.rows["holders"][: len(memory.register.classes.rows)] > 0
            ]
        ] = True
        used[[memory.register.spellings[label] for label in memory.settings.label_retirement]] = True
        for field in ("canonical", "folded"):
            used[labels[field][used[:-1]]] = True
        for index in np.flatnonzero(~used).tolist():
            if labels["folded"][index] == index:
                del self._first_spelling[fold(memory.register.spellings.texts[index])]
            memory.register.spellings.rename(index, None)
            labels["folded"][index] = labels["canonical"][index] = index
            labels["first_class"][index] = NONE
        classes = memory.register.classes.rows
        for class_id in np.flatnonzero(~used[classes["label"]]).tolist():
            classes["label"][class_id], classes["status"][class_id] = NONE, MERGED
            memory.register.classes.touched.add(class_id)
