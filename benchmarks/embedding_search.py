"""Build and search the candidate index, beside exact search and faiss's own HNSW index.

python -m benchmarks.embedding_search [--annotations 100000] [--dimensions 384] [--hnsw]
"""

import argparse
import time

import faiss
import numpy as np
from numpy.typing import NDArray

from crowdtally.graph.matching.index import EmbeddingIndex, Exclusions

K = 5
CHECKED_QUERIES = 2000


def simulate_embeddings(count: int, dimensions: int, seed: int = 0) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Return simulated unit embeddings and their individuals, of four annotations on average.

    As with a general image model, all share a common direction, variance falls off as a power of the dimension,
    and pose and light move an embedding further than identity does. Individuals form no clusters.
    """
    rng = np.random.default_rng(seed)
    individuals = rng.integers(max(1, count // 4), size=count)
    spectrum = (np.arange(dimensions, dtype=np.float32) + 3) ** -0.55
    spectrum /= np.linalg.norm(spectrum)
    identities = rng.standard_normal((count // 4 + 1, dimensions), dtype=np.float32)
    vectors = (identities[individuals] + 1.05 * rng.standard_normal((count, dimensions), dtype=np.float32)) * spectrum
    vectors[:, -1] += 1.5
    vectors = vectors @ np.linalg.qr(rng.standard_normal((dimensions, dimensions)))[0].astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True), individuals


def exact_neighbours(
    vectors: NDArray[np.float32], groups: NDArray[np.int64], queries: NDArray[np.int64]
) -> NDArray[np.int64]:
    """The K most similar rows outside each query's group, by plain numpy."""
    found = []
    for block in np.array_split(queries, max(1, len(queries) // 200)):
        similarities = vectors[block] @ vectors.T
        similarities[groups[block, None] == groups] = -np.inf
        found.append(np.argpartition(similarities, -K, axis=1)[:, -K:])
    return np.concatenate(found)


def recall(found: NDArray[np.int64], exact: NDArray[np.int64]) -> float:
    return float((found[:, :, None] == exact[:, None, :]).any(axis=1).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--annotations", type=int, default=100_000)
    parser.add_argument("--dimensions", type=int, default=384)
    parser.add_argument("--hnsw", action="store_true", help="also build and search faiss's HNSW index")
    options = parser.parse_args()

    vectors, individuals = simulate_embeddings(options.annotations, options.dimensions)
    rows = np.arange(len(vectors))
    checked = np.random.default_rng(1).permutation(rows)[:CHECKED_QUERIES]
    index = EmbeddingIndex(options.dimensions)
    print(f"{'':44}{'seconds':>9}{'CPU s':>8}{'recall@5':>10}")

    def report(name: str, found: NDArray[np.int64], groups: NDArray[np.int64], started: tuple[float, float]) -> None:
        wall, processor = time.perf_counter() - started[0], time.process_time() - started[1]
        print(f"{name:44}{wall:9.1f}{processor:8.1f}{recall(found, exact_neighbours(vectors, groups, checked)):10.3f}")

    started = time.perf_counter(), time.process_time()
    index.add(vectors)
    first = index.search(rows, K, Exclusions(rows)).rows
    report("build, and search before any review", first[checked], rows, started)

    started = time.perf_counter(), time.process_time()
    again = index.search(rows, K, Exclusions(individuals)).rows
    report("search again, with individuals known", again[checked], individuals, started)

    started = time.perf_counter(), time.process_time()
    flat = faiss.knn(vectors[checked], vectors, K + 1, faiss.METRIC_INNER_PRODUCT)[1]
    report(f"faiss, exact, only {len(checked)} queries", flat[:, 1:], rows, started)

    if options.hnsw:
        started = time.perf_counter(), time.process_time()
        graph = faiss.IndexHNSWFlat(options.dimensions, 32)
        graph.hnsw.efSearch = 64
        graph.add(vectors)
        report("faiss, HNSW (M 32, ef 64), build and search", graph.search(vectors, K + 1)[1][checked], rows, started)

    has_mate = np.bincount(individuals)[individuals] > 1
    print(f"rank-1 of the simulated embeddings: {(individuals[first[:, 0]] == individuals)[has_mate].mean():.2f}")


if __name__ == "__main__":
    main()
