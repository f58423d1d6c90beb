"""The one-vs-many search: for each annotation that is sought, the individuals that it is likeliest to be."""

from dataclasses import replace

import numpy as np

from crowdtally.graph.matching.census import Census, Floats
from crowdtally.graph.matching.exclusions import Rows, Vectors
from crowdtally.graph.matching.index import EmbeddingIndex

_PAIRS_A_BORDER = 3
"""The most candidates between any two individuals. One answer usually settles them all."""
_COMPANIONS = 8
"""How many annotations on either side, in one encounter or in time, are compared with each."""
_SAME_OUTING = 3600
"""Annotations that were seen more than this many seconds apart are not compared for their time alone."""
_MEMBERS_TRIED = 16
_BLOCK = 4096


def queries_of(census: Census) -> Rows:
    """Return the rows to search for. Named rows can match only unnamed ones, so whichever are fewer do the asking."""
    free = (census.groups >= 0) & ~census.held
    held, resting = census.sought & census.held, free & ~census.sought
    return np.flatnonzero((census.sought & free) | (held if held.sum() < resting.sum() else resting))


def find_pairs(index: EmbeddingIndex, census: Census, queries: Rows, k: int, reviewed: Rows) -> tuple[Rows, Rows]:
    """Return unreviewed pairs of each query with its k nearest individuals, and only the best few of any two."""
    groups = census.groups
    found = index.search(queries, k if census.sizes.max() == 1 else 2 * k, census.exclusions)
    listed = np.where(found.rows >= 0, groups[found.rows], -1)
    firsts = (listed[:, :, None] == listed[:, None, :]).argmax(axis=2)
    ranks = np.take_along_axis(np.cumsum(firsts == np.arange(listed.shape[1]), axis=1), firsts, axis=1)
    hit = (found.rows >= 0) & (ranks <= k)
    near = _companions(index.vectors, census, queries, k)
    a = np.concatenate([np.broadcast_to(queries[:, None], hit.shape)[hit], near[0]])
    b = np.concatenate([found.rows[hit], near[1]])
    keys, first = np.unique(pair_keys(a, b), return_index=True)
    fresh = first[~np.isin(keys, pair_keys(reviewed[:, 0], reviewed[:, 1]))]
    a, b = a[fresh], b[fresh]
    best = best_of_each(pair_keys(groups[a], groups[b]), cosines(index.vectors, a, b), _PAIRS_A_BORDER)
    return a[best], b[best]


def second_looks(vectors: Vectors, census: Census, queries: Rows, found: Rows, reviewed: Rows) -> Rows:
    """Return a fresh pair, as (2, n), for each individual that resembles one it was refused more than any in `found`.

    The search leaves out what reviews have told apart, so one mistaken refusal would otherwise stand for good.
    """
    groups, refused = census.groups, np.asarray(census.exclusions.different).T
    sought = np.isin(np.arange(len(census.sizes)), groups[queries])
    refused = refused[:, sought[refused].any(axis=0)]
    if not refused.size:
        return np.empty((2, 0), dtype=np.int64)
    borders = np.concatenate([refused, groups[found]], axis=1)
    owners = borders.ravel()
    best = best_of_each(owners, np.tile(mean_cosines(vectors, census, borders), 2), 1)
    best = np.unique(best[sought[owners[best]]] % borders.shape[1])
    by_group = np.argsort(groups, kind="stable")
    starts = np.searchsorted(groups[by_group], np.arange(len(census.sizes) + 1))
    pairs = [np.empty((2, 0), dtype=np.int64)]
    for border in refused[:, best[best < refused.shape[1]]].T:
        ours, theirs = (by_group[starts[group] : starts[group + 1]][-_MEMBERS_TRIED:] for group in border)
        pairs.append(np.array([np.repeat(ours, len(theirs)), np.tile(theirs, len(ours))]))
    a, b = np.concatenate(pairs, axis=1)
    usable = replace(census.exclusions, different=None).compile(len(vectors)).allow(a, b)
    usable &= ~np.isin(pair_keys(a, b), pair_keys(reviewed[:, 0], reviewed[:, 1]))
    a, b = a[usable], b[usable]
    return np.array([a, b])[:, best_of_each(pair_keys(groups[a], groups[b]), cosines(vectors, a, b), 1)]


def mean_cosines(vectors: Vectors, census: Census, groups: Rows) -> Floats:
    """Return the cosine between the mean embeddings of each two individuals, given as (2, n)."""
    wanted, places = np.unique(groups, return_inverse=True)
    members = np.flatnonzero(np.isin(census.groups, wanted))
    members = members[np.argsort(census.groups[members], kind="stable")]
    sums = np.add.reduceat(vectors[members], np.searchsorted(census.groups[members], wanted))
    sums /= np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-9)
    return cosines(sums, *places.reshape(groups.shape))


def _companions(vectors: Vectors, census: Census, queries: Rows, k: int) -> tuple[Rows, Rows]:
    """Pair each query with the most alike of those that were seen with it, however many strangers are more alike."""
    asking = np.zeros(len(census.groups), dtype=bool)
    asking[queries] = True
    live, seconds, encounters = census.groups >= 0, census.seconds, census.encounters
    timed, met = np.flatnonzero(live & ~np.isnan(seconds)), np.flatnonzero(live & (encounters >= 0))
    ends = [np.empty((2, 0), dtype=np.int64)]
    for order, values, gap in (
        (timed[np.argsort(seconds[timed], kind="stable")], seconds, _SAME_OUTING),
        (met[np.lexsort((seconds[met], encounters[met]))], encounters, 0),
    ):
        for step in range(1, _COMPANIONS + 1):
            pairs = np.array([order[:-step], order[step:]])
            pairs = pairs[:, values[pairs[1]] - values[pairs[0]] <= gap]
            ends += [pairs[:, asking[pairs[0]]], pairs[::-1, asking[pairs[1]]]]
    a, b = np.unique(np.concatenate(ends, axis=1), axis=1)
    if not len(a):
        return a, b
    allowed = census.exclusions.compile(len(vectors)).allow(a, b)
    a, b = a[allowed], b[allowed]
    best = best_of_each(a, cosines(vectors, a, b), (k + 1) // 2)
    return a[best], b[best]


def cosines(vectors: Vectors, a: Rows, b: Rows) -> Floats:
    products = np.empty(len(a))
    for start in range(0, len(a), _BLOCK):
        block = slice(start, start + _BLOCK)
        products[block] = np.einsum("ij,ij->i", vectors[a[block]], vectors[b[block]])
    return products


def best_of_each(keys: Rows, scores: Floats, count: int) -> Rows:
    """Return the positions of the highest scores under each key, by key and then best first.

    >>> best_of_each(np.array([7, 5, 7, 7]), np.array([0.1, 0.2, 0.9, 0.5]), 2).tolist()
    [1, 2, 3]
    """
    order = np.lexsort((-scores, keys))
    best: Rows = order[np.arange(len(order)) - np.searchsorted(keys[order], keys[order]) < count]
    return best


def pair_keys(a: Rows, b: Rows) -> Rows:
    keys: Rows = np.minimum(a, b) << 32 | np.maximum(a, b)
    return keys
