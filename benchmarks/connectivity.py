"""The cost of a cut that splits nothing, by searching, by forests and by networkx; and memory at scale.

python -m benchmarks.connectivity [--sizes 16 128 ...] [--nodes 100000]
"""

import argparse
import random
import time
import tracemalloc
from collections.abc import Callable, Iterator

import networkx as nx

from crowdtally.graph.algorithms.connectivity import Connectivity

Edges = list[tuple[int, int]]
SECONDS_A_CELL = 0.7


def ring(size: int) -> Edges:
    """The hardest shape for a search: the way round a cut is the whole component."""
    return [(node, (node + 1) % size) for node in range(size)]


def tangle(size: int) -> Edges:
    """A ring with random chords, as redundant reviews leave a component."""
    rng = random.Random(0)
    chords = [rng.sample(range(size), 2) for _ in range(size // 2)]
    return sorted({(min(edge), max(edge)) for edge in [*ring(size), *chords]})


def microseconds_a_cut(cut_and_restore: Callable[[int, int], None], edges: Edges) -> float:
    rng = random.Random(1)
    started, cuts = time.process_time(), 0
    while (spent := time.process_time() - started) < SECONDS_A_CELL:
        for edge in rng.choices(edges, k=10):
            cut_and_restore(*edge)
        cuts += 10
    return spent / cuts * 1e6


def measure_ours(size: int, edges: Edges, **options: int) -> tuple[float, float]:
    """Return the microseconds of a cut in the long run, and the milliseconds of the first 20, which build forests."""
    graph = Connectivity.load(range(size), edges, **options)

    def cut_and_restore(a: int, b: int) -> None:
        graph.remove_edge(a, b)
        graph.add_edge(a, b)

    started = time.process_time()
    for edge in random.Random(2).choices(edges, k=20):
        cut_and_restore(*edge)
    warming = time.process_time() - started
    return microseconds_a_cut(cut_and_restore, edges), warming * 1e3


def measure_networkx(edges: Edges) -> float:
    graph = nx.Graph(edges)

    def cut_and_restore(a: int, b: int) -> None:
        graph.remove_edge(a, b)
        nx.has_path(graph, a, b)
        graph.add_edge(a, b)

    return microseconds_a_cut(cut_and_restore, edges)


def small_components(nodes: int) -> Iterator[tuple[int, int]]:
    """Chains of four nodes on average."""
    rng = random.Random(0)
    return ((node - 1, node) for node in range(1, nodes) if rng.random() < 0.75)


def megabytes(build: Callable[[], object]) -> float:
    tracemalloc.start()
    built = build()
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    del built
    return held / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[16, 128, 256, 512, 2048, 100_000])
    parser.add_argument("--nodes", type=int, default=100_000, help="nodes of the memory measurement")
    options = parser.parse_args()

    print("µs to cut an edge and put it back")
    print(f"{'shape':8}{'nodes':>8}{'default':>10}{'search':>10}{'forests':>10}{'networkx':>10}{'first 20, ms':>14}")
    for shape in (ring, tangle):
        for size in options.sizes:
            edges = shape(size)
            default, warming = measure_ours(size, edges)
            search, _ = measure_ours(size, edges, search_limit=10**9)
            forests, _ = measure_ours(size, edges, search_limit=0)
            cells = "".join(f"{cell:10.0f}" for cell in (default, search, forests, measure_networkx(edges)))
            print(f"{shape.__name__:8}{size:8}{cells}{warming:14.0f}")

    def networkx_graph() -> object:
        graph = nx.empty_graph(options.nodes)
        graph.add_edges_from(small_components(options.nodes))
        return graph

    ours = megabytes(lambda: Connectivity.load(range(options.nodes), small_components(options.nodes)))
    print(f"{options.nodes} nodes in small components: {ours:.0f} MB; networkx {megabytes(networkx_graph):.0f} MB")


if __name__ == "__main__":
    main()
