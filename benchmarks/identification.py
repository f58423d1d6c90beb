"""How many reviews an identification takes and how right it ends, beside graphid, with ten simulated reviewers.

python -m benchmarks.identification FOLDER... [--peer PYTHON] [--seeds 1]

A FOLDER has annotations.csv (annotation, individual) and embeddings.npy; no system sees `individual`. Or it has a real
crowd's reviews.csv (a, b, reviewer, decision) and truth.csv (a, b, decision), and the grouping is scored on those pairs
beside majority vote. PYTHON is an interpreter that has graphid and xdoctest.
"""

import argparse
import csv
import json
import random
import subprocess
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import cycle
from math import comb
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

REVIEWERS = [f"reviewer-{number}" for number in range(10)]
CROWDS = {
    "0%": [0.0] * 10,
    "2%": [0.02] * 10,
    "10%": [0.1] * 10,
    "2%, two at random": [0.02] * 8 + [0.5] * 2,
}
PEER_SECONDS = 60
MOST_REVIEWS_EACH = 8
"""A run is stopped at this many reviews for each annotation."""

Truth = Mapping[str, object]


class Outcome(NamedTuple):
    reviews: int
    f1: float
    f1_at_budget: float
    automatic: int = 0
    rematches: int = 0
    finished: bool = True


def read(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def read_herd(folder: Path) -> tuple[dict[str, str], Any]:
    truth = {row["annotation"]: row["individual"] for row in read(folder / "annotations.csv")}
    return truth, np.load(folder / "embeddings.npy").astype(np.float32)


def pairwise_f1(found: Truth, truth: Truth) -> float:
    def pairs(groups: Iterable[object]) -> int:
        return sum(comb(size, 2) for size in Counter(groups).values())

    both = pairs((found[name], truth[name]) for name in truth)
    return 2 * both / (pairs(found.values()) + pairs(truth.values()))


def judge(a: str, b: str, truth: Truth, error: float, rng: random.Random) -> str:
    return "match" if (truth[a] == truth[b]) != (rng.random() < error) else "no_match"


def identify(truth: Truth, vectors: Any, errors: list[float], seed: int = 0, budget: int = 0) -> Outcome:
    from crowdtally.graph import Identification

    run, rng, reviews, before, at_budget = Identification(), random.Random(seed), 0, -1, None
    run.add_annotations(list(truth), vectors)
    while before < reviews < MOST_REVIEWS_EACH * len(truth):
        before = reviews
        for reviewer, error in zip(REVIEWERS, errors, strict=True):
            if pair := run.next_pair(reviewer):
                run.review(*pair, judge(*pair, truth, error, rng), reviewer=reviewer)
                reviews += 1
                at_budget = pairwise_f1(run.individuals(), truth) if reviews == budget else at_budget
    f1, status = pairwise_f1(run.individuals(), truth), run.status()
    at_budget = f1 if at_budget is None else at_budget
    return Outcome(reviews, f1, at_budget, status.automatic_decisions, sum(status.rematches.values()), status.done)


def identify_with_graphid(truth: Truth, vectors: Any, errors: list[float]) -> Outcome:
    """Its own queue, with k = 2: each annotation's top five by similarity, and then the edges that add redundancy."""
    from graphid.core import NEGTV, POSTV, AnnotInference

    class Ranked(AnnotInference):
        def ensure_priority_scores(self, edges: list[tuple[int, int]]) -> tuple[str, Any]:
            scores = [(1 + float(vectors[a] @ vectors[b])) / 2 for a, b in edges]
            self.set_edge_attrs("similarity", dict(zip(edges, scores, strict=True)))
            return "similarity", np.array(scores)

    def questions() -> Iterator[tuple[int, int]]:
        similarities = vectors @ vectors.T - 3 * np.eye(len(vectors))
        edges = {(min(a, b), max(a, b)) for a, row in enumerate(similarities) for b in row.argsort()[-5:].tolist()}
        before = None
        while edges != before and inference.add_candidate_edges(sorted(edges)):
            with suppress(StopIteration, IndexError):  # graphid's two ways of saying that its queue is empty
                while True:
                    yield inference.peek()[0]
            before, edges = edges, set(inference.find_pos_redun_candidate_edges())

    names, rng, started = list(truth), random.Random(0), time.process_time()
    inference = Ranked(aids=list(range(len(names))), autoinit=True, verbose=0)
    reviews, finished = 0, False
    with suppress(KeyError):  # graphid can lose track of a component while it recovers from an inconsistency
        for (a, b), (reviewer, error) in zip(questions(), cycle(zip(REVIEWERS, errors, strict=True))):
            same = judge(names[a], names[b], truth, error, rng) == "match"
            inference.add_feedback((a, b), POSTV if same else NEGTV, user_id=f"user:{reviewer}")
            reviews += 1
            if time.process_time() - started > PEER_SECONDS:
                break
        else:
            finished = True
    f1 = pairwise_f1({name: inference.pos_graph.node_label(row) for row, name in enumerate(names)}, truth)
    return Outcome(reviews, f1, f1, finished=finished)


def compare_on_herd(folder: Path, python: str | None, seeds: int) -> None:
    truth, vectors = read_herd(folder)
    for crowd, errors in CROWDS.items():
        line, budget = f"{folder.name:14}{crowd:19}", 0
        if python:
            command = [python, "-m", "benchmarks.identification", str(folder), "--as-peer", crowd]
            output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
            peer = Outcome(*json.loads(output.splitlines()[-1]))
            line += f"graphid {peer.reviews:6,} reviews{'' if peer.finished else ' (stopped)'}, F1 {peer.f1:.3f}; "
            budget = peer.reviews
        runs = [identify(truth, vectors, errors, seed, budget) for seed in range(seeds)]
        mean = Outcome(*np.mean(runs, axis=0))
        line += f"crowdtally F1 {mean.f1_at_budget:.3f} by then, " if budget else "crowdtally "
        line += f"F1 {mean.f1:.3f} (lowest {min(run.f1 for run in runs):.3f}) after {mean.reviews:,.0f} reviews"
        print(f"{line}, {mean.automatic:.0f} automatic{'' if mean.finished == 1 else ', unfinished'}", flush=True)


def compare_on_reviews(folder: Path) -> None:
    from crowdtally.graph import Identification

    reviews = read(folder / "reviews.csv")
    truth = {(row["a"], row["b"]): row["decision"] == "match" for row in read(folder / "truth.csv")}

    def report(name: str, groups: Mapping[str, object]) -> None:
        found = {pair: groups[pair[0]] == groups[pair[1]] for pair in truth}
        f1 = 2 * sum(found[pair] and truth[pair] for pair in truth) / (sum(found.values()) + sum(truth.values()))
        print(f"{folder.name:14}{name:34}F1 {f1:.3f}", flush=True)

    votes: Counter[tuple[str, str]] = Counter()
    for row in reviews:
        votes[row["a"], row["b"]] += {"match": 1, "no_match": -1}.get(row["decision"], 0)
    majority = nx.Graph(pair for pair, lead in votes.items() if lead > 0)
    majority.add_nodes_from(end for pair in votes for end in pair)
    report(
        "majority vote, then grouped", {one: min(part) for part in nx.connected_components(majority) for one in part}
    )
    run = Identification()
    run.add_reviews(*([row[name] for row in reviews] for name in ("a", "b", "reviewer", "decision")))
    report("crowdtally, in one pass", run.individuals())
    run.refit()
    report("crowdtally, after a refit", run.individuals())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+", metavar="FOLDER")
    parser.add_argument("--peer", metavar="PYTHON")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--as-peer", help=argparse.SUPPRESS)
    options = parser.parse_args()
    for folder in options.folders:
        if options.as_peer:
            print(json.dumps(identify_with_graphid(*read_herd(folder), CROWDS[options.as_peer])))
        elif (folder / "reviews.csv").exists():
            compare_on_reviews(folder)
        else:
            compare_on_herd(folder, options.peer, options.seeds)


if __name__ == "__main__":
    main()
