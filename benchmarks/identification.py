"""How many reviews an identification takes and how right it ends, beside graphid, with ten simulated reviewers.

python -m benchmarks.identification FOLDER... [--peer PYTHON] [--seeds 1] [--candidates fixed] [--crowd 2%]

A FOLDER has annotations.csv (annotation, individual) and embeddings.npy; no system sees `individual`. Or it has a real
crowd's reviews.csv (a, b, reviewer, decision) and truth.csv (a, b, decision), and the grouping is scored on those pairs
beside majority vote. PYTHON is an interpreter that has graphid, xdoctest and crowdtally.

Both systems get their candidates from one source. With `matcher`, it is crowdtally's search and verifier, which each
system calls when it wants to, on its own graph. With `fixed`, it is one list: each annotation's five nearest.
"""

import argparse
import csv
import json
import random
import subprocess
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from math import comb
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from crowdtally.graph import Candidate, Identification, RematchRequested, Snapshot

REVIEWERS = [f"reviewer-{number}" for number in range(10)]
CROWDS = {
    "0%": [0.0] * 10,
    "2%": [0.02] * 10,
    "10%": [0.1] * 10,
    "careless": [0.02] * 8 + [0.5] * 2,
}
MOST_REVIEWS_EACH = 8
"""A run of either system is stopped at this many reviews for each annotation."""
GOOD_F1, REVIEWS_A_SCORE = 0.95, 20

Truth = Mapping[str, object]


class Outcome(NamedTuple):
    reviews: int
    f1: float
    ending: str
    reached: int | None
    """The reviews after which F1 was first seen at GOOD_F1."""
    automatic: int = 0
    rematches: int = 0
    missed: int = 0
    """The merges that the grouping lacks."""
    missed_by_estimate: float | None = None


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


def merges_missed(found: Truth, truth: Truth) -> int:
    return len({(found[name], truth[name]) for name in truth}) - len(set(truth.values()))


def nearest_five(names: list[str], vectors: Any) -> list[Candidate]:
    """Score each pair by its place among them all, since a cosine is no probability."""
    cosines = vectors @ vectors.T - 3 * np.eye(len(vectors))
    edges = {(min(a, b), max(a, b)) for a, row in enumerate(cosines) for b in row.argsort()[-5:].tolist()}
    ranked = sorted(edges, key=lambda edge: (cosines[edge], edge))
    return [Candidate(names[a], names[b], rank / (len(ranked) + 1)) for rank, (a, b) in enumerate(ranked, 1)]


class Panel:
    """The simulated reviewers of one run. They count their reviews, and note when the grouping first is good."""

    def __init__(self, truth: Truth, seed: int, individuals: Callable[[], Truth]) -> None:
        self.truth, self.rng, self.individuals = truth, random.Random(seed), individuals
        self.reviews = 0
        self.reached: int | None = None

    def answer(self, a: str, b: str, error: float) -> str:
        if self.reviews % REVIEWS_A_SCORE == 0 and self.reached is None:
            self._score()
        self.reviews += 1
        return judge(a, b, self.truth, error, self.rng)

    def outcome(self, ending: str) -> Outcome:
        return Outcome(self.reviews, self._score(), ending, self.reached)

    def _score(self) -> float:
        f1 = pairwise_f1(self.individuals(), self.truth)
        if f1 >= GOOD_F1 and self.reached is None:
            self.reached = self.reviews
        return f1


def identify(truth: Truth, vectors: Any, errors: list[float], seed: int = 0, fixed: bool = False) -> Outcome:
    run, before = Identification(), -1
    panel = Panel(truth, seed, run.individuals)
    run.add_annotations(list(truth), None if fixed else vectors)
    if fixed:
        run.configure(automatic=False)
        run.add_candidates(nearest_five(list(truth), vectors))
    while before < panel.reviews < MOST_REVIEWS_EACH * len(truth):
        before = panel.reviews
        for reviewer, error in zip(REVIEWERS, errors, strict=True):
            if pair := run.next_pair(reviewer):
                run.review(*pair, panel.answer(*pair, error), reviewer=reviewer)
    status = run.status()
    return panel.outcome("done" if status.done else "out of reviews")._replace(
        automatic=status.automatic_decisions,
        rematches=sum(status.rematches.values()),
        missed=merges_missed(run.individuals(), truth),
        missed_by_estimate=status.missed_matches,
    )


def identify_with_graphid(
    truth: Truth, vectors: Any, errors: list[float], seed: int, fixed: bool, seconds: float
) -> Outcome:
    from benchmarks.identification_peer import Peer
    from crowdtally.graph.matching.matcher import Matcher

    names, matcher = list(truth), Matcher()
    matcher.add(names, vectors)

    def search(snapshot: Snapshot, request: RematchRequested) -> list[Candidate]:
        if fixed:
            return nearest_five(names, vectors)
        return [candidate for chunk in matcher.rematch(snapshot, request) for candidate in chunk.candidates]

    def ask(a: str, b: str) -> str:
        return panel.answer(a, b, errors[panel.reviews % len(errors)])

    peer = Peer(names, search)
    panel = Panel(truth, seed, peer.individuals)
    return panel.outcome(peer.work(ask, MOST_REVIEWS_EACH * len(names), seconds))


def run_peer(folder: Path, crowd: str, seed: int, options: argparse.Namespace) -> Outcome:
    command = [options.peer, "-m", "benchmarks.identification", str(folder), f"--as-peer={seed}", f"--crowd={crowd}"]
    command += [f"--candidates={options.candidates}", f"--seconds={options.seconds}"]
    return Outcome(*json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1]))


def compare_on_herd(folder: Path, options: argparse.Namespace) -> None:
    truth, vectors = read_herd(folder)
    seeds = range(options.seeds)
    for crowd in options.crowd or CROWDS:
        print(f"{folder.name}, {options.candidates} candidates, crowd {crowd}")
        if options.peer:
            print(f"  graphid     {summary([run_peer(folder, crowd, seed, options) for seed in seeds])}")
        runs = [identify(truth, vectors, CROWDS[crowd], seed, options.candidates == "fixed") for seed in seeds]
        more = f"{mean(run.automatic for run in runs):.0f} automatic; "
        more += f"{mean(run.missed for run in runs):,.0f} merges missed"
        if estimates := [run.missed_by_estimate for run in runs if run.missed_by_estimate is not None]:
            more += f", {mean(estimates):,.0f} by its own estimate"
        print(f"  crowdtally  {summary(runs)}; {more}", flush=True)


def summary(runs: list[Outcome]) -> str:
    scores, reached = [run.f1 for run in runs], [run.reached for run in runs if run.reached is not None]
    good = f"after {mean(reached):,.0f} reviews in {len(reached)} of {len(runs)}" if reached else "never"
    endings = ", ".join(f"{count} {ending}" for ending, count in Counter(run.ending for run in runs).items())
    last = f"F1 {mean(scores):.3f} (lowest {min(scores):.3f}) after {mean(run.reviews for run in runs):,.0f}"
    return f"F1 {GOOD_F1} {good}; at the end {last}; {endings}"


def compare_on_reviews(folder: Path) -> None:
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
    parser.add_argument("--candidates", choices=("matcher", "fixed"), default="matcher")
    parser.add_argument("--crowd", choices=CROWDS, action="append", help="the reviewers' error; all by default")
    parser.add_argument("--seconds", type=float, default=600, help="the CPU time after which graphid is stopped")
    parser.add_argument("--as-peer", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    for folder in options.folders:
        if options.as_peer is not None:
            how = CROWDS[options.crowd[0]], options.as_peer, options.candidates == "fixed", options.seconds
            print(json.dumps(identify_with_graphid(*read_herd(folder), *how)))
        elif (folder / "reviews.csv").exists():
            compare_on_reviews(folder)
        else:
            compare_on_herd(folder, options)


if __name__ == "__main__":
    main()
