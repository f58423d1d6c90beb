"""Diameter augmentation: few new edges that bring every two nodes within a given distance.

The fewest is NP-hard to find. This follows Dodis and Khanna's relaxation (1999), in which a pair that is too far
apart must be served by a path with one new edge, or with two new edges that meet at a hub.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import combinations, product

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse
from scipy.sparse import csgraph

Pair = tuple[int, int]
Distances = NDArray[np.int32]
Available = Callable[[int, int], bool]

# The program has a variable for each far pair, hub and path length, and is solved again for each edge taken.
_LARGEST_PROGRAM_NODES = 16


def augment_diameter(edges: Iterable[Pair], diameter: int, *, available: Available | None = None) -> list[Pair]:
    """Return few new pairs (a < b, sorted) that bring a connected graph's diameter to at most `diameter`.

    Only pairs for which `available(a, b)` holds are used; where those cannot do it, some nodes stay far apart.
    Up to 16 nodes, the linear program is solved and rounded. Larger graphs are joined to a central node, which takes
    O(n²) time and memory. The answer does not depend on the order of `edges`.

    >>> augment_diameter([(0, 1), (1, 2), (2, 3), (3, 4)], 2)
    [(0, 4)]
    """
    if diameter < 1:
        raise ValueError(f"a diameter must be at least 1, not {diameter}")
    ends = np.array(list(edges), dtype=np.int64)
    if not len(ends):
        return []
    names, positions = np.unique(ends.ravel(), return_inverse=True)
    nodes: list[int] = names.tolist()
    adjacency = sparse.csr_matrix((np.ones(len(ends)), (positions[::2], positions[1::2])), shape=(len(nodes),) * 2)
    if csgraph.connected_components(adjacency, directed=False, return_labels=False) > 1:
        raise ValueError("only a connected graph has a diameter")
    distances = csgraph.shortest_path(adjacency, directed=False, unweighted=True).astype(np.int32)

    def allowed(a: int, b: int) -> bool:
        return bool(distances[a, b] > 1) and (available is None or available(nodes[min(a, b)], nodes[max(a, b)]))

    added = _join_to_centre(distances.copy(), diameter, allowed)
    if len(added) > 1 and diameter > 1 and len(nodes) <= _LARGEST_PROGRAM_NODES:
        rounded = _round_relaxations(distances.copy(), diameter, allowed)
        answers = [_prune(distances, diameter, answer) for answer in (rounded, added)]
        added = min(answers, key=lambda answer: (_count_far(distances, diameter, answer), len(answer)))
    return sorted((nodes[min(pair)], nodes[max(pair)]) for pair in added)


def _add_edge(distances: Distances, a: int, b: int) -> None:
    """Update all distances for a new edge. It shortens only paths from near one end to near the other."""
    near_a = np.flatnonzero(distances[a] + 1 < distances[b])
    near_b = np.flatnonzero(distances[b] + 1 < distances[a])
    through = distances[a, near_a][:, None] + 1 + distances[b, near_b]
    shortest = np.minimum(distances[np.ix_(near_a, near_b)], through)
    distances[np.ix_(near_a, near_b)] = shortest
    distances[np.ix_(near_b, near_a)] = shortest.T


def _count_far(distances: Distances, diameter: int, added: Iterable[Pair]) -> int:
    augmented = distances.copy()
    for pair in added:
        _add_edge(augmented, *pair)
    return int((augmented > diameter).sum()) // 2


def _prune(distances: Distances, diameter: int, added: list[Pair]) -> list[Pair]:
    """Drop each edge that the others make needless, the last chosen first."""
    far = _count_far(distances, diameter, added)
    for pair in added[::-1]:
        others = [other for other in added if other != pair]
        if _count_far(distances, diameter, others) == far:
            added = others
    return added


def _join_to_centre(distances: Distances, diameter: int, allowed: Available) -> list[Pair]:
    """Bring the ends of far pairs within half the diameter of a central node, the outermost first."""
    centre = int(np.lexsort((distances.sum(axis=1), distances.max(axis=1)))[0])
    added = []
    for u in np.argsort(-distances[centre], kind="stable").tolist():
        hopeless = np.zeros(len(distances), dtype=bool)
        while (far := np.flatnonzero((distances[u] > diameter) & ~hopeless)).size:
            v = int(far[0])
            shortcuts = _shortcuts(distances, diameter, centre, u, v)
            pair = next((pair for pair in shortcuts if distances[pair] > 1 and allowed(*pair)), None)
            if pair is None:
                hopeless[v] = True
            else:
                _add_edge(distances, *pair)
                added.append(pair)
    return added


def _shortcuts(distances: Distances, diameter: int, centre: int, u: int, v: int) -> Iterator[Pair]:
    """Yield edges that would help a far pair: to the centre first, then any that serves the pair alone."""
    radius = diameter // 2
    for end in (u, v):
        if distances[centre, end] > radius:
            around = np.flatnonzero(distances[end] < radius)
            inward = around[np.argsort(distances[centre, around], kind="stable")]
            yield from ((centre, node) for node in inward.tolist())
    for a in np.flatnonzero(distances[u] < diameter).tolist():
        yield from ((a, b) for b in np.flatnonzero(distances[v] < diameter - distances[u, a]).tolist())


def _round_relaxations(distances: Distances, diameter: int, allowed: Available) -> list[Pair]:
    """Solve the program, take the edge whose fraction serves the most far pairs, and repeat."""
    pairs = list(combinations(range(len(distances)), 2))
    added = []
    while far := [pair for pair in pairs if distances[pair] > diameter]:
        candidates = [pair for pair in pairs if distances[pair] > 1 and allowed(*pair)]
        fractions = solve_relaxation(distances, diameter, far, candidates)
        merits = {
            pair: fraction * (1 + len(far) - _count_far(distances, diameter, [pair]))
            for pair, fraction in zip(candidates, fractions, strict=True)
            if fraction > 0
        }
        if not merits:
            break
        added.append(max(merits, key=merits.__getitem__))
        _add_edge(distances, *added[-1])
    return added


def solve_relaxation(
    distances: Distances, diameter: int, far: list[Pair], candidates: list[Pair]
) -> NDArray[np.float64]:
    """Return a fraction for each candidate edge, of least total, such that each far pair gets one unit of flow.

    A pair's flow crosses one candidate, or two that meet at a hub. In the second case it is limited by the fractions
    that reach the hub from within i of one end, and from within diameter − 2 − i of the other.
    """
    if not candidates:
        return np.zeros(0)
    first, second = np.array(candidates).T
    costs = [1.0] * len(candidates)
    limits: list[float] = []
    entries: list[tuple[int, int, float]] = []

    def variable(cost: float) -> int:
        costs.append(cost)
        return len(costs) - 1

    def at_least(floor: float, plus: Iterable[int], minus: Iterable[int] = ()) -> None:
        entries.extend((len(limits), column, -1.0) for column in plus)
        entries.extend((len(limits), column, 1.0) for column in minus)
        limits.append(-floor)

    def reaching(hub: int, end: int, within: int) -> list[int]:
        near = distances[end] <= within
        return np.flatnonzero(((first == hub) & near[second]) | ((second == hub) & near[first])).tolist()

    for u, v in far:
        around = np.minimum(distances[u, first] + distances[v, second], distances[u, second] + distances[v, first])
        # Leaving a pair unserved is allowed, at a price above any way of serving it, so the program is feasible.
        flows = [variable(cost=3.0), *np.flatnonzero(around < diameter).tolist()]
        for hub, within in product(range(len(distances)), range(diameter - 1)):
            sides = reaching(hub, u, within), reaching(hub, v, diameter - 2 - within)
            if all(sides):
                flows.append(variable(cost=0.0))
                for side in sides:
                    at_least(0, side, minus=flows[-1:])
        at_least(1, flows)

    rows, columns, signs = zip(*entries, strict=True)
    matrix = sparse.csr_matrix((signs, (rows, columns)), shape=(len(limits), len(costs)))
    solution = optimize.linprog(costs, A_ub=matrix, b_ub=limits, bounds=(0, 1), method="highs-ds")
    return np.asarray(solution.x[: len(candidates)].round(6), dtype=np.float64)
