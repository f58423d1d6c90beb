"""One-vs-many search over embeddings: exact where that is quick, and through an inverted file beyond.

faiss divides the embeddings into cells and ranks the cells for each query. The cells are then scanned here, each
against all the queries that chose it, in one matrix product. Exclusions apply during the scan, so a query loses no
neighbours to its own individual, however large that is.
"""

import math
from typing import NamedTuple

import faiss
import numpy as np
from numpy.typing import ArrayLike

from crowdtally.graph.matching.exclusions import Exclusions, Rows, Rules, Shortlists, Vectors

__all__ = ["EmbeddingIndex", "Exclusions", "Neighbours", "unit_vectors"]

_TARGET_RECALL = 0.97
_CALIBRATION_QUERIES = 1000
_TRAINING_ROWS_A_CELL = 64
_QUERIES_A_PASS = 16_384
_TILE = 512
_CELL_EFFICIENCY = 0.75
"""The speed of a comparison in a cell, whose queries must first be gathered, beside one in an exact search."""


class Neighbours(NamedTuple):
    """Each array is (queries, k), best first. Where too few rows are allowed, the row is -1 and the numbers are 0.

    `similarities` are cosines. `scores` are LNBNN's: how much nearer the neighbour is than the normaliser, which
    is the first allowed row that missed the list, or an orthogonal vector where there is none.
    """

    rows: Rows
    similarities: Vectors
    scores: Vectors


def unit_vectors(embeddings: ArrayLike, dimensions: int) -> Vectors:
    """Check (n, dimensions) embeddings, and return them scaled to unit length."""
    try:
        given = np.asarray(embeddings)
        given = given if given.dtype.kind == "f" else given.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"embeddings must be rows of {dimensions} numbers") from error
    if given.ndim != 2 or given.shape[1] != dimensions:
        raise ValueError(f"embeddings must have the shape (n, {dimensions}), not {given.shape}")
    largest = np.maximum(given.max(axis=1), -given.min(axis=1))
    for faulty, fault in ((~np.isfinite(largest), "holds NaN or infinity"), (largest == 0, "is all zeros")):
        if faulty.any():
            raise ValueError(f"embedding {faulty.argmax()} {fault}")
    # Dividing by the largest entry first keeps the squares within single precision.
    vectors = np.divide(given, largest[:, None], dtype=np.result_type(given, np.float32)).astype(np.float32, copy=False)
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    return np.ascontiguousarray(vectors)


class EmbeddingIndex:
    """Embeddings by row number, searched for each query's nearest allowed rows.

    A search is exact if it compares no more than `exact_limit`² pairs. A larger one first searches a sample of its
    queries exactly, and then visits as many cells as would have found 97% of the sample's neighbours. So hard
    embeddings cost time, up to that of an exact search, and not recall. New rows join their nearest cell, and the
    cells are drawn again whenever the index has doubled.
    """

    def __init__(self, dimensions: int, *, exact_limit: int = 20_000) -> None:
        if dimensions < 1:
            raise ValueError(f"embeddings need at least one dimension, not {dimensions}")
        self.dimensions = dimensions
        self._exact_limit = exact_limit
        self._buffer: Vectors = np.empty((0, dimensions), dtype=np.float32)
        self._length = 0
        self._centres = faiss.IndexFlatL2(dimensions)
        self._cells: Rows = np.empty(0, dtype=np.int64)
        self._trained_length = 0

    def __len__(self) -> int:
        return self._length

    @property
    def vectors(self) -> Vectors:
        """The unit vectors, (rows, dimensions): a view, good until the next `add`."""
        return self._buffer[: self._length]

    def add(self, embeddings: ArrayLike) -> range:
        """Add (n, dimensions) embeddings, all or none, and return their rows."""
        vectors = unit_vectors(embeddings, self.dimensions)
        rows = range(self._length, self._length + len(vectors))
        if rows.stop > len(self._buffer):
            grown = np.empty((max(rows.stop, len(self._buffer) * 3 // 2), self.dimensions), dtype=np.float32)
            grown[: self._length] = self.vectors
            self._buffer = grown
        self._buffer[rows.start : rows.stop] = vectors
        self._length = rows.stop
        return rows

    def replace(self, row: int, embedding: ArrayLike) -> None:
        self._check_rows(np.array([row]))
        vector = unit_vectors(np.asarray(embedding)[None], self.dimensions)
        self._buffer[row] = vector[0]
        if row < len(self._cells):
            self._cells[row] = self._nearest_cells(vector, 1)[0, 0]

    def search(self, queries: ArrayLike, k: int, exclusions: Exclusions) -> Neighbours:
        """Find the `k` nearest allowed rows for each of the rows `queries`. A removed query finds none."""
        asked = np.array(queries, dtype=np.int64).reshape(-1)
        self._check_rows(asked)
        if k < 1:
            raise ValueError(f"k must be at least 1, not {k}")
        rules = exclusions.compile(len(self))
        distinct, order = np.unique(asked, return_inverse=True)
        found = Shortlists(distinct, k + 1, rules)
        if len(distinct) * len(self) <= self._exact_limit**2:
            self._search_all(found)
        else:
            self._search_cells(found, rules)

        rows = found.rows[order]
        missing = rows < 0
        similarities = np.where(missing, np.float32(0), found.similarities[order].clip(-1, 1))
        distances = np.sqrt(2 - 2 * similarities)
        scores = np.where(missing[:, :k], np.float32(0), (distances[:, k:] - distances[:, :k]).clip(min=0))
        return Neighbours(rows[:, :k], similarities[:, :k], scores)

    def _scan(self, found: Shortlists, askers: Rows, candidates: Rows) -> None:
        """Compare some queries with some rows, in tiles that stay in the processor's cache."""
        if not len(askers):
            return
        for start in range(0, len(candidates), 2 * _TILE):
            rows = candidates[start : start + 2 * _TILE]
            columns = self._buffer[rows].T
            for first in range(0, len(askers), _TILE):
                tile = askers[first : first + _TILE]
                found.offer(tile, rows, self._buffer[tile] @ columns)

    def _search_all(self, found: Shortlists) -> None:
        """Search exactly. One comparison of two queries serves both."""
        self._scan(found, found.queries, np.flatnonzero(found.positions < 0))
        for start in range(0, len(found.queries), 2 * _TILE):
            self._scan(found, found.queries[start:], found.queries[start : start + 2 * _TILE])

    def _search_cells(self, found: Shortlists, rules: Rules) -> None:
        self._update_cells()
        live = found.queries[rules.groups[found.queries] >= 0]
        probes, cell_count = self._calibrate(found, live, rules), self._centres.ntotal
        if probes / cell_count > _CELL_EFFICIENCY * (1 - len(live) / len(self) / 2):
            self._search_all(found)
            return
        members = _positions_by_value(self._cells, cell_count)
        for start in range(0, len(live), _QUERIES_A_PASS):
            askers = live[start : start + _QUERIES_A_PASS]
            chosen = self._nearest_cells(self._buffer[askers], probes)
            for cell, choosers in enumerate(_positions_by_value(chosen.ravel(), cell_count)):
                self._scan(found, askers[choosers // probes], members[cell])
        # A query whose cells held too few allowed rows, as for a rare species, sees them all.
        self._scan(found, live[found.rows[found.positions[live], -1] < 0], np.arange(len(self)))

    def _calibrate(self, found: Shortlists, live: Rows, rules: Rules) -> int:
        """Return how many cells a query must visit for the target recall, judged by an exact search of a sample."""
        exact = Shortlists(
            np.random.default_rng(0).permutation(live)[:_CALIBRATION_QUERIES], found.rows.shape[1], rules
        )
        self._search_all(exact)
        lines, slots = np.nonzero(exact.rows[:, :-1] >= 0)
        if not len(lines):
            return 1
        askers, neighbours = exact.queries[lines], exact.rows[lines, slots]
        needed = self._cell_ranks(askers, neighbours)
        # A neighbour that is a query too is found as soon as either visits the other's cell.
        both = found.positions[neighbours] >= 0
        needed[both] = np.minimum(needed, self._cell_ranks(neighbours, askers))[both]
        return 1 + int(np.quantile(needed, _TARGET_RECALL, method="higher"))

    def _cell_ranks(self, askers: Rows, others: Rows) -> Rows:
        """Return how many cells each asker visits before the other's."""
        visits = self._nearest_cells(self._buffer[askers], self._centres.ntotal)
        ranks: Rows = (visits == self._cells[others, None]).argmax(axis=1)
        return ranks

    def _update_cells(self) -> None:
        if len(self) >= 2 * self._trained_length:
            means = faiss.Kmeans(
                self.dimensions,
                math.isqrt(len(self)),
                niter=10,
                seed=0,
                spherical=True,
                min_points_per_centroid=1,
                max_points_per_centroid=_TRAINING_ROWS_A_CELL,
            )
            means.train(self.vectors)
            self._centres.reset()
            self._centres.add(means.centroids)
            self._cells = self._cells[:0]
            self._trained_length = len(self)
        newcomers = self.vectors[len(self._cells) :]
        self._cells = np.concatenate([self._cells, self._nearest_cells(newcomers, 1)[:, 0]])

    def _nearest_cells(self, vectors: Vectors, count: int) -> Rows:
        cells: Rows = self._centres.search(vectors, count)[1]
        return cells

    def _check_rows(self, rows: Rows) -> None:
        outside = rows[(rows < 0) | (rows >= len(self))]
        if len(outside):
            raise ValueError(f"there is no row {outside[0]} among {len(self)}")


def _positions_by_value(values: Rows, count: int) -> list[Rows]:
    """Return, for each whole number below `count`, where it stands in `values`."""
    order = np.argsort(values, kind="stable")
    return np.split(order, np.searchsorted(values[order], np.arange(1, count)))
