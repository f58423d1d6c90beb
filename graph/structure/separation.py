"""What says that two annotations cannot be the same animal, whatever reviewers think.

An annotation may carry marks, such as its image. Two annotations with the same mark are twins: different animals, which
only a curator can join. The rest of the graph asks this module about twins, and never looks at the marks.
"""

from collections import Counter
from collections.abc import Collection, Iterable
from itertools import pairwise

from crowdtally.graph.structure.facts import Key
from crowdtally.graph.structure.pccs import Individual


class Separation:
    """Keeps each individual's `marks`. A mark that only one annotation has parts nothing, and is left out of them."""

    def __init__(self) -> None:
        self._bearers: dict[str, set[int]] = {}
        self._marks: dict[int, list[str]] = {}

    def mark(self, number: int, mark: str) -> list[int]:
        """Mark an annotation. Return the annotations whose individuals must be surveyed again."""
        bearers = self._bearers.setdefault(mark, set())
        affected = [number, *bearers] if len(bearers) == 1 else [number]
        bearers.add(number)
        self._marks.setdefault(number, []).append(mark)
        return affected

    def unmark(self, number: int, mark: str) -> list[int]:
        """Take a mark away, and return the same as `mark`."""
        bearers = self._bearers[mark]
        bearers.remove(number)
        self._marks[number].remove(mark)
        if not bearers:
            del self._bearers[mark]
        if not self._marks[number]:
            del self._marks[number]
        return [number, *bearers] if len(bearers) == 1 else [number]

    def survey(self, individual: Individual, members: Iterable[int]) -> None:
        """Work out an individual's marks from its members."""
        marks: dict[str, list[int]] = {}
        for member in members if self._marks else ():
            for mark in self._marks.get(member, ()):
                if len(self._bearers[mark]) > 1:
                    marks.setdefault(mark, []).append(member)
        individual.marks = marks or None

    def twins_across(self, side: Collection[int], individuals: Iterable[Individual]) -> int:
        """Count the twins that a cut parts, within some individuals."""
        inside = Counter(mark for number in side for mark in self._marks.get(number, ()))
        bearers = pooled(individuals)
        return sum(count * (len(bearers[mark]) - count) for mark, count in inside.items() if mark in bearers)


def pooled(individuals: Iterable[Individual]) -> dict[str, list[int]]:
    """Return the marks that some individuals would have as one."""
    marks: dict[str, list[int]] = {}
    for individual in individuals:
        for mark, bearers in (individual.marks or {}).items():
            marks.setdefault(mark, []).extend(bearers)
    return marks


def twins_within(*individuals: Individual) -> list[Key]:
    """Return pairs that chain together the bearers of each mark, within some individuals."""
    return sorted(twin for bearers in pooled(individuals).values() for twin in pairwise(sorted(bearers)))


def count_twins(first: Individual, second: Individual) -> int:
    """Count the twins between two individuals."""
    ours, theirs = first.marks, second.marks
    if not ours or not theirs:
        return 0
    return sum(len(ours[mark]) * len(theirs[mark]) for mark in ours.keys() & theirs.keys())
