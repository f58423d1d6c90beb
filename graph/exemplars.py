"""Exemplars: the few annotations that best stand for all of an individual's, by weighted set cover."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

_THRESHOLDS_TRIED = 256


def choose_exemplars(match_probabilities: ArrayLike, count: int = 5, *, weights: ArrayLike | None = None) -> list[int]:
    """Return the sorted positions of at most `count` annotations that cover the rest.

    An annotation covers itself and those that it matches with at least a threshold probability. The threshold
    is raised, by bisection, for as long as a greedy cover needs no more than `count` annotations.

    `match_probabilities` is (n, n) and symmetric; any measure that grows with the probability does as well.
    `weights` (n,) says how much covering each annotation counts. Ties go to the annotation that is most like all
    the others, and then to the first.

    >>> choose_exemplars([[1, .9, .8, .1], [.9, 1, .9, .1], [.8, .9, 1, .1], [.1, .1, .1, 1]], 2)
    [1, 3]
    """
    likeness = np.array(match_probabilities, dtype=np.float64)
    size = len(likeness)
    worth = np.ones(size) if weights is None else np.asarray(weights, dtype=np.float64)
    if count < 1:
        raise ValueError(f"the number of exemplars must be at least 1, not {count}")
    if size and (likeness.shape != (size, size) or not np.isfinite(likeness).all()):
        raise ValueError("match probabilities must be a square matrix of finite numbers")
    if worth.shape != (size,) or not (np.isfinite(worth) & (worth > 0)).all():
        raise ValueError("weights must be one positive number for each annotation")
    if size <= count:
        return list(range(size))

    np.fill_diagonal(likeness, likeness.max())
    typical_first = np.argsort(-likeness.sum(axis=1), kind="stable")
    likeness, worth = likeness[np.ix_(typical_first, typical_first)], worth[typical_first]
    thresholds = _thresholds(likeness)
    # At the lowest threshold, the most typical annotation covers them all.
    best, low, high = [0], 0, len(thresholds) - 1
    while low < high:
        middle = (low + high + 1) // 2
        cover = _greedy_cover(likeness >= thresholds[middle], worth, count)
        if cover is None:
            high = middle - 1
        else:
            best, low = cover, middle
    return sorted(typical_first[best].tolist())


def _thresholds(likeness: NDArray[np.float64]) -> NDArray[np.float64]:
    values = np.unique(likeness)
    return values[:: -(-len(values) // _THRESHOLDS_TRIED)]


def _greedy_cover(covers: NDArray[np.bool_], worth: NDArray[np.float64], limit: int) -> list[int] | None:
    """Take the row that covers the most uncovered weight until all is covered, or return None past `limit` rows."""
    uncovered = worth.copy()
    chosen: list[int] = []
    while len(chosen) < limit:
        chosen.append(int((covers * uncovered).sum(axis=1).argmax()))
        uncovered[covers[chosen[-1]]] = 0
        if not uncovered.any():
            return chosen
    return None
