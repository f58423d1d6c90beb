"""A snapshot as arrays, with an entry for each row of the index."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from crowdtally.graph.matching.exclusions import Exclusions, Rows
from crowdtally.graph.saving.snapshot import Snapshot
from crowdtally.graph.schema.spellings import plain, viewpoint_of

Floats = NDArray[np.float64]
_ROWS_OF_AN_INDIVIDUAL = 2
"""The most annotations of one individual that a query finds. The second serves if the first is incomparable."""


@dataclass(frozen=True)
class Census:
    """Individuals are numbered from 0 as `groups`. A code of -1 is unknown, and a group of -1 a removed row."""

    rows: Rows
    """The row of each of the snapshot's annotations, or -1."""
    groups: Rows
    sizes: Rows
    refusals: Rows
    """For each group, `sizes` counts its rows, and this counts the individuals that reviews have told apart from it."""
    sought: NDArray[np.bool_]
    held: NDArray[np.bool_]
    viewpoints: Rows
    encounters: Rows
    places: Rows
    seconds: Floats
    """NaN where the time is unknown."""
    exclusions: Exclusions


def take_census(snapshot: Snapshot, row_of: Mapping[str, int]) -> Census:
    rows = np.array([row_of.get(annotation, -1) for annotation in snapshot.annotations], dtype=np.int64)
    known = rows >= 0

    def by_row(values: Iterable[float], missing: float = -1) -> NDArray[np.float64]:
        column = np.full(len(row_of), missing, dtype=np.float64)
        if given := list(values):
            column[rows[known]] = np.array(given, dtype=np.float64)[known]
        return column

    def coded(values: Iterable[Hashable]) -> Rows:
        codes: dict[Hashable, int] = {None: -1}
        return by_row([codes.setdefault(value, len(codes) - 1) for value in values]).astype(np.int64)

    group_of = {individual: group for group, individual in enumerate(dict.fromkeys(snapshot.individuals))}
    groups = coded(snapshot.individuals)
    told_apart = [(group_of[a], group_of[b]) for a, b in snapshot.different if a in group_of and b in group_of]
    different = np.array(told_apart, dtype=np.int64).reshape(-1, 2)
    seen_from = list(map(viewpoint_of, snapshot.viewpoints))
    viewpoints, places, held = coded(seen_from), coded(map(plain, snapshot.places)), by_row(snapshot.held, 0) > 0
    exclusions = Exclusions(
        groups,
        different,
        viewpoints,
        coded(map(plain, snapshot.species)),
        places if snapshot.within_places else None,
        by_row(viewpoint.sides if viewpoint else 0 for viewpoint in seen_from),
        held,
        _ROWS_OF_AN_INDIVIDUAL,
    )
    return Census(
        rows,
        groups,
        np.bincount(groups[groups >= 0], minlength=len(group_of)),
        np.bincount(different.ravel(), minlength=len(group_of)),
        by_row(snapshot.sought, 0) > 0,
        held,
        viewpoints,
        coded(snapshot.encounters),
        places,
        by_row((np.nan if moment is None else moment / 1e6 for moment in snapshot.moments), np.nan),
        exclusions,
    )
