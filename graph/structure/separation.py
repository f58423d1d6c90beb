"""What says that two annotations cannot be the same animal, whatever reviewers think.

An annotation may carry marks. Two with the same mark are twins: different animals, which only a curator can join. One
mark is the annotation's image. The other is NAMED, which one annotation of each held name carries. An impossible
journey is weaker: it is evidence, and reviewers can outweigh it.
"""

from bisect import bisect
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import pairwise
from math import asin, cos, radians, sin, sqrt

from crowdtally.graph.structure.facts import Annotation, Key
from crowdtally.graph.structure.pccs import Individual, Stop

NAMED = ""
"""No image has this mark, since an image is never blank."""
_EARTH_KM = 6371.0
_POSITION_ERROR_KM = 2.0
"""Positions are inexact, so two that are this close never make a journey impossible."""
_HOUR = 3_600_000_000


class Separation:
    """Keeps each individual's `marks`. An image of only one annotation parts nothing, and is left out of them."""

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
                if len(self._bearers[mark]) > 1 or mark == NAMED:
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


def name_bearers(individual: Individual) -> list[int]:
    """Return the annotations that hold an individual's names, the earliest first."""
    return sorted(individual.marks.get(NAMED, ())) if individual.marks else []


def track_of(annotations: Iterable[Annotation]) -> list[Stop]:
    """A date without a time is stored as its midnight, as spreadsheets store it too. It stands for the whole day."""
    sightings = (annotation.sighting for annotation in annotations)
    return sorted(
        Stop(seen.moment, seen.latitude, seen.longitude, 24 * _HOUR if "T00:00:00" in str(seen.seen_at) else 0)
        for seen in sightings
        if seen.moment is not None and seen.latitude is not None and seen.longitude is not None
    )


def too_fast(first: list[Stop], second: list[Stop], top_speed: float) -> bool:
    """Say whether one animal on both tracks would pass a speed in km/h. Only neighbours in time need comparing.

    >>> nairobi, mombasa = Stop(0, -1.3, 36.8), Stop(2 * _HOUR, -4.0, 39.7)
    >>> too_fast([nairobi], [mombasa], 60), too_fast([nairobi], [mombasa], 300)
    (True, False)
    """
    shorter, longer = sorted((first, second), key=lambda track: (len(track), track))
    for stop in shorter:
        place = bisect(longer, stop)
        for other in longer[max(0, place - 1) : place + 1]:
            longest = max(stop.moment + stop.slack - other.moment, other.moment + other.slack - stop.moment)
            if _kilometres(stop, other) > _POSITION_ERROR_KM + top_speed * longest / _HOUR:
                return True
    return False


def _kilometres(first: Stop, second: Stop) -> float:
    north, east = radians(second.latitude - first.latitude), radians(second.longitude - first.longitude)
    haversine = sin(north / 2) ** 2 + cos(radians(first.latitude)) * cos(radians(second.latitude)) * sin(east / 2) ** 2
    return 2 * _EARTH_KM * asin(sqrt(min(1.0, haversine)))
