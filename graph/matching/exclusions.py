"""Which annotations may be offered as a query's neighbours, and the kernel that keeps the best of those."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar, cast

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

Rows = NDArray[np.int64]
Vectors = NDArray[np.float32]
Function = TypeVar("Function", bound=Callable[..., Any])

_GROUP_BITS = 31


@dataclass(frozen=True)
class Exclusions:
    """The state of the graph at the time of a search.

    `groups` has each row's individual, or -1 for a removed row. A query gets nothing from its own group, nor from
    one paired with it, in either order, in `different` (m, 2). `viewpoints`, `species` and `places` have a code for
    each row: two rows must agree on it, unless either has -1, for unknown. Viewpoints also agree if they share a bit of
    `sides`. No two rows that are `held` find each other. A query gets at most `most_of_a_group` rows of any one group.
    """

    groups: ArrayLike
    different: ArrayLike | None = None
    viewpoints: ArrayLike | None = None
    species: ArrayLike | None = None
    places: ArrayLike | None = None
    sides: ArrayLike | None = None
    held: ArrayLike | None = None
    most_of_a_group: int = 2**31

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
        codes = [column(name, getattr(self, name)) for name in ("viewpoints", "species", "places", "sides", "held")]
        return Rules(
            groups, keys, codes[0], codes[1], codes[2], codes[3].clip(0), codes[4].clip(0), self.most_of_a_group
        )


class Rules(NamedTuple):
    """Exclusions, checked and laid out for the kernel."""

    groups: Rows
    different_keys: Rows
    viewpoints: Rows
    species: Rows
    places: Rows
    sides: Rows
    held: Rows
    most_of_a_group: int

    def allow(self, a: Rows, b: Rows) -> NDArray[np.bool_]:
        """Say which of some pairs of rows may be offered."""
        return _allow_each(a, b, self)


class Shortlists:
    """The best allowed rows seen so far for each query, best first. Of equally similar rows the lower wins."""

    def __init__(self, queries: Rows, length: int, rules: Rules) -> None:
        """No row may be among the queries twice."""
        self.queries = queries
        self.positions: Rows = np.full(len(rules.groups), -1, dtype=np.int64)
        """Where each row stands among the queries, or -1."""
        self.positions[queries] = np.arange(len(queries))
        self.rows: Rows = np.full((len(queries), length), -1, dtype=np.int64)
        self.similarities: Vectors = np.full((len(queries), length), -np.inf, dtype=np.float32)
        self._rules = rules

    def offer(self, askers: Rows, candidates: Rows, similarities: Vectors) -> None:
        """Show candidate rows to some queries, and those to any candidate that is a query itself.

        `similarities` is (askers, candidates).
        """
        _offer(self.positions, self.rows, self.similarities, askers, candidates, similarities, self._rules)


def _kernel(function: Function) -> Function:
    try:
        return cast(Function, numba.njit(cache=True, nogil=True)(function))
    except RuntimeError:  # raised where neither the installation nor the user's cache folder is writable
        return cast(Function, numba.njit(nogil=True)(function))


@_kernel
def _offer(
    positions: Rows,
    best_rows: Rows,
    best: Vectors,
    askers: Rows,
    candidates: Rows,
    similarities: Vectors,
    rules: Rules,
) -> None:
    groups, most = rules.groups, rules.most_of_a_group
    floors = np.full(len(candidates), np.inf, dtype=np.float32)
    for column, row in enumerate(candidates):
        if positions[row] >= 0 and groups[row] >= 0:
            floors[column] = best[positions[row], -1]
    for line, query in enumerate(askers):
        floor, offered = best[positions[query], -1], similarities[line]
        # Most lines hold nothing good enough, and a loop without branches finds that out several times faster.
        hopeful = 0
        for column in range(len(offered)):
            hopeful += (offered[column] >= floor) | (offered[column] >= floors[column])
        if hopeful == 0 or groups[query] < 0:
            continue
        for column in range(len(offered)):
            similarity = offered[column]
            if similarity < floor and similarity < floors[column]:
                continue
            row = candidates[column]
            if not _allowed(query, row, rules):
                continue
            if similarity >= floor:
                floor = _insert(best_rows[positions[query]], best[positions[query]], row, similarity, groups, most)
            if similarity >= floors[column]:
                floors[column] = _insert(
                    best_rows[positions[row]], best[positions[row]], query, similarity, groups, most
                )


@_kernel
def _allowed(a: int, b: int, rules: Rules) -> bool:
    groups, viewpoints, species, places = rules.groups, rules.viewpoints, rules.species, rules.places
    if min(groups[a], groups[b]) < 0 or groups[a] == groups[b] or (rules.held[a] and rules.held[b]):
        return False
    if (
        viewpoints[a] != viewpoints[b]
        and min(viewpoints[a], viewpoints[b]) >= 0
        and not rules.sides[a] & rules.sides[b]
    ):
        return False
    if species[a] != species[b] and min(species[a], species[b]) >= 0:
        return False
    if places[a] != places[b] and min(places[a], places[b]) >= 0:
        return False
    key = min(groups[a], groups[b]) << _GROUP_BITS | max(groups[a], groups[b])
    found = np.searchsorted(rules.different_keys, key)
    return bool(found == len(rules.different_keys) or rules.different_keys[found] != key)


@_kernel
def _allow_each(a: Rows, b: Rows, rules: Rules) -> NDArray[np.bool_]:
    allowed = np.empty(len(a), dtype=np.bool_)
    for position in range(len(a)):
        allowed[position] = _allowed(a[position], b[position], rules)
    return allowed


@_kernel
def _insert(rows: Rows, similarities: Vectors, row: int, similarity: float, groups: Rows, most: int) -> float:
    """Put a row in its place in one shortlist, unless it is there. Return the similarity that ends the list."""
    # The row that makes way is the last, or the last of the newcomer's group if that has its share already.
    last, kin, floor = len(rows) - 1, 0, float(similarities[-1])
    for slot, listed in enumerate(rows):
        if listed == row:
            return floor
        if listed >= 0 and groups[listed] == groups[row]:
            kin += 1
            if kin == most:
                last = slot
    slot = last + 1
    while slot and (similarity, -row) > (similarities[slot - 1], -rows[slot - 1]):
        slot -= 1
        if slot < last:
            similarities[slot + 1], rows[slot + 1] = similarities[slot], rows[slot]
    if slot <= last:
        similarities[slot], rows[slot] = similarity, row
    return float(similarities[-1])
