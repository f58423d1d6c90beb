"""The cost of the inputs that touch the most, in CPU time. Another release's Python gives the baseline.

python -m benchmarks.graph_bounds
"""

import time
from collections.abc import Callable
from itertools import pairwise

import msgspec
import numpy as np

from crowdtally.graph import Settings
from crowdtally.graph.core import Graph
from crowdtally.graph.matching.matcher import Matcher


def timed(graph: Graph, step: Callable[[], object]) -> float:
    """Time an input, with the changes that a store would be given for it."""
    graph.changes()
    started = time.process_time()
    step()
    graph.changes()
    return time.process_time() - started


def chained(annotations: int, each: int) -> Graph:
    graph = Graph()
    for number in range(annotations):
        graph.add_annotation(str(number))
    for a, b in pairwise(range(annotations)):
        if b % each:
            graph.review(str(a), str(b), "match", reviewer=f"r{a % 3}")
    return graph


def longest_step(begin: Callable[[Graph], object]) -> float:
    graph = chained(12_500, 5)
    steps = [timed(graph, lambda: begin(graph))]
    while getattr(graph, "sweeping", False):
        steps.append(timed(graph, graph.continue_sweep))
    return max(steps)


def bytes_for_one_more() -> int:
    graph, matcher, rng, sent = Graph(), Matcher(), np.random.default_rng(0), 0
    for ids in ([str(number) for number in range(5000)], ["late"]):
        matcher.add(ids, rng.normal(size=(len(ids), 32)))
        for each in ids:
            graph.add_annotation(each, dimensions=32)
        sent = 0
        while request := graph.pending:
            for chunk in matcher.rematch(graph.read.snapshot(), request):
                sent += len(msgspec.json.encode(chunk.candidates))
                graph.add_candidates(chunk.candidates, generation=chunk.generation, last=chunk.last)
    return sent


def main() -> None:
    pair, chain = chained(2, 1), chained(2501, 2500)
    crowd = timed(pair, lambda: [pair.review("0", "1", "match", reviewer=f"r{number}") for number in range(2000)])
    print(f"2,000 reviewers on one pair: {crowd:.2f} s in all")
    link = timed(chain, lambda: chain.review("2499", "2500", "match", reviewer="r0"))
    print(f"one more match on a chain of 2,500: {link:.2f} s")
    for title, begin in {
        "a refit": lambda graph: graph.refit(),
        "an erasure": lambda graph: graph.erase_reviewer("r0"),
        "new settings": lambda graph: graph.configure(Settings(margin=3, patience=5)),
    }.items():
        print(f"{title} on 10,000 reviews: {longest_step(begin):.2f} s in the longest step")
    print(f"one more annotation beside 5,000: {bytes_for_one_more():,} bytes of candidates")


if __name__ == "__main__":
    main()
