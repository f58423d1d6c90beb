"""Exemplars: the few annotations that best stand for all of an individual's, by weighted set cover.

Sets are bit masks. The published procedure scores every pair of members. Here only the pairs on record are used, so
where those are too few for a cover, an annotation also covers its neighbours' neighbours, and so on.
"""

from collections.abc import Iterable, Sequence

Link = tuple[float, int, int]
"""The probability of a match, and the positions of two annotations."""
_FURTHEST = 12
"""Where a cover would have to reach further than this many links, exemplars are spaced evenly instead."""


def choose_exemplars(size: int, links: Iterable[Link], count: int) -> list[int]:
    """Return the sorted positions of at most `count` annotations that cover all `size`, or as many as they can.

    An annotation covers itself and those that it matches with at least a threshold probability. The threshold is
    raised, by bisection, for as long as a greedy cover needs no more than `count`. An annotation's weight is the mean
    probability of its links, which favours clear pictures.

    >>> choose_exemplars(4, [(0.9, 0, 1), (0.9, 1, 2), (0.8, 0, 2), (0.1, 2, 3)], 2)
    [1, 3]
    """
    if size <= count:
        return list(range(size))
    links = sorted(links, reverse=True)
    sums, degrees = [1.0] * size, [1] * size
    for probability, a, b in links:
        sums[a] += probability
        sums[b] += probability
        degrees[a] += 1
        degrees[b] += 1
    weights = [total / degree for total, degree in zip(sums, degrees, strict=True)]

    alone = [1 << position for position in range(size)]
    covers = _spread(alone, links)
    best, complete = _greedy_cover(covers, weights, count)
    if not complete:
        for _ in range(_FURTHEST):
            if complete or (wider := _spread(covers, links)) == covers:
                break
            covers = wider
            best, complete = _greedy_cover(covers, weights, count)
        else:
            best = best if complete else [(2 * step + 1) * size // (2 * count) for step in range(count)]
        return sorted(best)

    # Each of the others needs a link to an exemplar.
    low, high = size - count, len(links)
    while low < high:
        middle = (low + high) // 2
        chosen, complete = _greedy_cover(_spread(alone, links[:middle]), weights, count)
        if complete:
            best, high = chosen, middle
        else:
            low = middle + 1
    return sorted(best)


def _spread(covers: list[int], links: Sequence[Link]) -> list[int]:
    wider = covers.copy()
    for _, a, b in links:
        wider[a] |= covers[b]
        wider[b] |= covers[a]
    return wider


def _greedy_cover(covers: list[int], weights: list[float], limit: int) -> tuple[list[int], bool]:
    """Take the set with the greatest weighted gain, up to `limit` times. Say too whether all is covered."""
    uncovered, chosen = (1 << len(covers)) - 1, []
    for _ in range(limit):
        gains = [(cover & uncovered).bit_count() * weight for cover, weight in zip(covers, weights, strict=True)]
        chosen.append(best := gains.index(max(gains)))
        uncovered &= ~covers[best]
        if not uncovered:
            break
    return chosen, not uncovered
