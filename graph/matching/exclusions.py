"""Which annotations may be offered as a query's neighbours, and the kernel that keeps the best of those."""

from dataclasses import dataclass
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

Rows = NDArray[np.int64]
Vectors = NDArray[np.float32]

_GROUP_BITS = 31


@dataclass(frozen=True)
class Exclusions:
    """The state of the graph at the time of a search.

    `groups` has each row's individual, or -1 for a removed row. A query gets nothing from its own group, nor from
    one paired with it, in either order, in `different` (m, 2). `viewpoints` and `species` have a code for each row:
    two rows must agree on it, unless either has -1, for unknown.
    """

    groups: ArrayLike
    different: ArrayLike | None = None
    viewpoints: ArrayLike | None = None
    species: ArrayLike | None = None

    def compile(self, row_count: int) -> "Rules":
        def column(name: str, values: ArrayLike | None) -> Rows:
            codes = np.full(row_count, -1, dtype=np.int64) if values is None else np.array(values, dtype=np.int64)
            if codes.shape != (row_count,):
                raise ValueError(f"{name} must have one entry for each of the {row_count} rows, not {codes.shape}")
            return codes

        groups = column("groups", self.groups)
        pairs = np.asarray([] if self.different is None else self.different, dtype=np.int64).reshape(-1, 2)
        if groups.max(initial=0) >> _GROUP_BITS:
            raise ValueError(f"groups must be numbered below 2**{_GROUP_BITS}")
        keys = np.sort(pairs.min(axis=1) << _GROUP_BITS | pairs.max(axis=1))
        return Rules(groups, keys, column("viewpoints", self.viewpoints), column("species", self.species))


class Rules(NamedTuple):
    """Exclusions, checked and laid out for the kernel."""

    groups: Rows
    different_keys: Rows
    viewpoints: Rows
    species: Rows


class Shortlists:
    """The best allowed rows seen so far for each query, best first. Of equally similar rows the lower wins."""

    def __init__(self, queries: Rows, length: int, rules: Rules) -> None:
        self.queries = queries
        self.rows: Rows = np.full((len(queries), length), -1, dtype=np.int64)
        self.similarities: Vectors = np.full((len(queries), length), -np.inf, dtype=np.float32)
        self._rules = rules

    def offer(self, positions: Rows, candidates: Rows, similarities: Vectors) -> None:
        """Show candidate rows to the queries at `positions`. `similarities` is (positions, candidates)."""
        _offer(self.queries, self.rows, self.similarities, positions, candidates, similarities, *self._rules)


@numba.njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _offer(
    queries: Rows,
    best_rows: Rows,
    best: Vectors,
    positions: Rows,
    candidates: Rows,
    similarities: Vectors,
    groups: Rows,
    different_keys: Rows,
    viewpoints: Rows,
    species: Rows,
) -> None:
    last = best.shape[1] - 1
    for line, position in enumerate(positions):
        query = queries[position]
        floor = best[position, last]
        offered = similarities[line]
        # Most lines hold nothing good enough, and a loop without branches finds that out several times faster.
        hopeful = 0
        for column in range(len(offered)):
            hopeful += offered[column] >= floor
        if hopeful == 0 or groups[query] < 0:
            continue
        for column in range(len(offered)):
            similarity = offered[column]
            if similarity < floor:
                continue
            row = candidates[column]
            if groups[row] < 0 or groups[row] == groups[query]:
                continue
            if viewpoints[row] != viewpoints[query] and min(viewpoints[row], viewpoints[query]) >= 0:
                continue
            if species[row] != species[query] and min(species[row], species[query]) >= 0:
                continue
            key = min(groups[row], groups[query]) << _GROUP_BITS | max(groups[row], groups[query])
            found = np.searchsorted(different_keys, key)
            if found < len(different_keys) and different_keys[found] == key:
                continue
            slot = last + 1
            while slot and (similarity, -row) > (best[position, slot - 1], -best_rows[position, slot - 1]):
                slot -= 1
                if slot < last:
                    best[position, slot + 1] = best[position, slot]
                    best_rows[position, slot + 1] = best_rows[position, slot]
            if slot <= last:
                best[position, slot] = similarity
                best_rows[position, slot] = row
                floor = best[position, last]
