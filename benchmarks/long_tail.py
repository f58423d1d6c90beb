"""Thousands of species on a simulated crowd, beside a plain tally and iNaturalist's two-thirds rule; and their cost.

The tally gives each vote for a species one point, and a classifier one and a half, divided by its probabilities.
The two-thirds rule takes the deepest taxon that has two votes at or below it, and more than two thirds of the votes
that are not above it. There a classifier's first label is one more vote.
"""

import argparse
import time
from collections import Counter
from statistics import fmean

from benchmarks.accuracy import print_header, print_row
from benchmarks.flora_crowd import Flora, simulate
from crowdtally.model import Consensus
from crowdtally.model.warm_up import load_kernels

Answer = tuple[list[str], str | None]  # the species that share the lead, and the taxon that is given as sure


def tally(flora: Flora, item: str, classifier: bool) -> Answer:
    points = Counter({label: 1.5 * share for label, share in flora.predictions[item].items() if classifier})
    points.update(label for _, _, label in flora.votes[item] if label.startswith("species"))
    leaders = [label for label, score in points.items() if score == max(points.values())]
    return leaders, leaders[0] if len(leaders) == 1 else None


def two_thirds(flora: Flora, item: str, classifier: bool) -> Answer:
    labels = [label for _, _, label in flora.votes[item]] + list(flora.predictions[item])[:classifier]
    within = Counter(taxon for label in labels for taxon in flora.lineage(label))
    agreed = [
        taxon
        for taxon, votes in within.items()
        if votes >= 2 and 3 * votes > 2 * sum(label not in flora.lineage(taxon)[1:] for label in labels)
    ]
    taxon = max(agreed, key=lambda each: len(flora.lineage(each)), default=None)
    return [taxon] * (taxon is not None), taxon


def streamed(flora: Flora, classifier: bool) -> dict[str, Answer]:
    consensus = Consensus()
    consensus.add_taxa(list(flora.parents), list(flora.parents.values()))
    for item, votes in flora.votes.items():
        if classifier:
            consensus.add_probabilities(item, "v1", flora.predictions[item])
        consensus.add_votes(*zip(*votes, strict=True))
    return {result.item: ([result.label], result.taxon) for result in consensus.results()}


def scores(flora: Flora, answers: dict[str, Answer]) -> list[float]:
    right = {item: (flora.truth[item] in leaders) / max(len(leaders), 1) for item, (leaders, _) in answers.items()}
    taxa = [(taxon, flora.lineage(flora.truth[item])) for item, (_, taxon) in answers.items()]
    return [
        fmean(right.values()),
        fmean(credit for item, credit in right.items() if flora.truth[item] in flora.rare),
        fmean(taxon in lineage for taxon, lineage in taxa if taxon),
        fmean(taxon in lineage[:2] for taxon, lineage in taxa),
    ]


def votes_a_second(votes: list[tuple[str, str, str]], parents: dict[str, str | None]) -> float:
    consensus = Consensus()
    consensus.add_taxa(list(parents), list(parents.values()))
    columns, start = list(zip(*votes, strict=True)), time.process_time()
    consensus.add_votes(*columns)
    return len(votes) / (time.process_time() - start)


def print_costs(flora: Flora, taxa: int) -> None:
    """The same items and people: with ten flat labels, in their tree, and in one that is padded to ``taxa``."""
    votes = [
        (f"{turn}{item}", who, label) for turn in range(4) for each in flora.votes.values() for item, who, label in each
    ]
    flat = [(item, who, label[-1]) for item, who, label in votes]
    padded = flora.parents | {f"other{number}": f"other{number // 8}" if number else None for number in range(taxa)}
    consensus, start = Consensus(), time.process_time()
    consensus.add_taxa(list(padded), list(padded.values()))
    consensus.add_votes(*zip(*votes[:1], strict=True))
    print(f"\n{len(padded):,} taxa load in {time.process_time() - start:.1f} s")
    start = time.process_time()
    for number in range(2500):
        consensus.alias(f"synonym{number}", f"other{number}")
    print(f"2,500 aliases then take {time.process_time() - start:.1f} s")
    print_header("labels", "votes/s")
    for name, given, parents in (
        ("ten, flat", flat, {}),
        ("the tree", votes, flora.parents),
        ("padded", votes, padded),
    ):
        print_row(name, [max(votes_a_second(given, parents) for _ in range(2))], 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--species", type=int, default=3000)
    parser.add_argument("--items", type=int, default=30_000)
    parser.add_argument("--people", type=int, default=800)
    parser.add_argument("--taxa", type=int, default=500_000, help="that pad the tree")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--parts", nargs="+", choices=["accuracy", "costs"], default=["accuracy", "costs"])
    arguments = parser.parse_args()
    load_kernels()
    flora = simulate(arguments.species, arguments.items, arguments.people, arguments.seed)
    for classifier in (False, True) * ("accuracy" in arguments.parts):
        title = "with the classifier" if classifier else "votes alone"
        print_header(title, "species right", "rare species right", "its taxon is right", "right, to genus or finer")
        for name, rule in (("tally", tally), ("two thirds", two_thirds)):
            print_row(name, scores(flora, {item: rule(flora, item, classifier) for item in flora.truth}), 3)
        print_row("crowdtally", scores(flora, streamed(flora, classifier)), 3)
    if "costs" in arguments.parts:
        print_costs(flora, arguments.taxa)


if __name__ == "__main__":
    main()
