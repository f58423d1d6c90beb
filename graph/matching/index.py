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
        found = Shortlists(asked, k + 1, rules)
        if len(asked) * len(self) <= self._exact_limit**2:
            self._scan(found, np.arange(len(asked)), np.arange(len(self)))
        else:
            self._search_cells(found, rules)

        missing = found.rows < 0
        similarities = np.where(missing, np.float32(0), found.similarities.clip(-1, 1))
        distances = np.sqrt(2 - 2 * similarities)
        scores = np.where(missing[:, :k], np.float32(0), (distances[:, k:] - distances[:, :k]).clip(min=0))
        return Neighbours(found.rows[:, :k], similarities[:, :k], scores)

    def _scan(self, found: Shortlists, positions: Rows, candidates: Rows) -> None:
        """Offer every candidate row to the queries at `positions`, in tiles that stay in the processor's cache."""
        if not len(positions):
            return
        for start in range(0, len(candidates), 2 * _TILE):
            rows = candidates[start : start + 2 * _TILE]
            columns = self._buffer[rows].T
            for first in range(0, len(positions), _TILE):
                tile = positions[first : first + _TILE]
                found.offer(tile, rows, self._buffer[found.queries[tile]] @ columns)

    def _search_cells(self, found: Shortlists, rules: Rules) -> None:
        self._update_cells()
        live = np.flatnonzero(rules.groups[found.queries] >= 0)
        probes = self._calibrate(found.queries[live], found.rows.shape[1], rules)
        cell_count = self._centres.ntotal
        if probes > 0.7 * cell_count:
            self._scan(found, live, np.arange(len(self)))
            return
        members = _positions_by_value(self._cells, cell_count)
        for start in range(0, len(live), _QUERIES_A_PASS):
            positions = live[start : start + _QUERIES_A_PASS]
            chosen = self._nearest_cells(self._buffer[found.queries[positions]], probes)
            for cell, choosers in enumerate(_positions_by_value(chosen.ravel(), cell_count)):
                self._scan(found, positions[choosers // probes], members[cell])
        # A query whose cells held too few allowed rows, as for a rare species, starts again and sees them all.
        short = live[found.rows[live, -1] < 0]
        found.rows[short], found.similarities[short] = -1, -np.inf
        self._scan(found, short, np.arange(len(self)))

    def _calibrate(self, queries: Rows, length: int, rules: Rules) -> int:
        """Return how many cells a query must visit for the target recall, judged by an exact search of a sample."""
        sample = np.random.default_rng(0).permutation(queries)[:_CALIBRATION_QUERIES]
        exact = Shortlists(sample, length, rules)
        self._scan(exact, np.arange(len(sample)), np.arange(len(self)))
        neighbours = exact.rows[:, :-1]
        if not (neighbours >= 0).any():
            return 1
        cell_ranks = self._nearest_cells(self._buffer[sample], self._centres.ntotal).argsort(axis=1)
        needed = np.take_along_axis(cell_ranks, self._cells[neighbours], axis=1)[neighbours >= 0]
        return 1 + int(np.quantile(needed, _TARGET_RECALL, method="higher"))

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
