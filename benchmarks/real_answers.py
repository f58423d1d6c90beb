"""Sets and numbers on real answers, beside the obvious rules.

python -m benchmarks.real_answers --sets FOLDER... --numbers FOLDER...

Each folder has votes.csv (item, annotator, label) and truth.csv (item, label). A set has a row for each of its labels,
and a taxonomy.csv (label, parent). Numbers may have a column `question`.
"""

import argparse
import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, median

from benchmarks.accuracy import print_header, print_row
from benchmarks.vote_sets import read_rows
from crowdtally.model import Consensus


def passes(consensus: Consensus, answers: list[tuple]) -> Iterator[str]:
    """Yield the name of each stage, once the model has reached it."""
    consensus.add_votes(*zip(*random.Random(0).sample(answers, len(answers)), strict=True))
    yield "crowdtally, one pass"
    consensus.refit()
    yield "crowdtally, refitted"


def print_sets(folder: Path) -> None:
    parents = {row["label"]: row["parent"] or None for row in read_rows(folder / "taxonomy.csv")}
    truth = read_rows(folder / "truth.csv")
    ticks, scored = defaultdict(set), {row["item"] for row in truth}
    for row in read_rows(folder / "votes.csv"):
        ticks[row["item"], row["annotator"]].update(filter(None, [row["label"]]))
    voters = Counter(item for item, _ in ticks)
    tally = Counter((item, label) for (item, _), labels in ticks.items() if item in scored for label in labels)

    def score(name: str, found: set[tuple[str, str]]) -> None:
        figures = []
        for raised in ({}, parents):
            given, true = (
                {(item, raised.get(label) or label) for item, label in pairs if label}
                for pairs in (found, ((row["item"], row["label"]) for row in truth))
            )
            figures.append(2 * len(given & true) / (len(given) + len(true)))
        print_row(name, figures, 3)

    print_header(folder.name, "F1", "F1 of the labels' parents")
    score("any tick", set(tally))
    score("most voters' ticks", {pair for pair, count in tally.items() if 2 * count > voters[pair[0]]})
    consensus = Consensus(question_type="many")
    consensus.add_taxa(list(parents), list(parents.values()))
    for stage in passes(consensus, [(*key, sorted(labels)) for key, labels in ticks.items()]):
        score(stage, {(item, label) for item in scored for label in consensus.result(item).label.split(" + ")})


def print_numbers(folder: Path) -> None:
    errors, covered = defaultdict(list), defaultdict(list)
    votes, truth = read_rows(folder / "votes.csv"), read_rows(folder / "truth.csv")
    for question in sorted({row.get("question", "") for row in truth}):
        answers = [
            (row["item"], row["annotator"], float(row["label"])) for row in votes if row.get("question", "") == question
        ]
        true = {row["item"]: float(row["label"]) for row in truth if row.get("question", "") == question}
        given = defaultdict(list)
        for item, _, number in answers:
            given[item].append(number)
        for name, rule in (("mean", fmean), ("median", median)):
            errors[name] += [abs(rule(given[item]) - value) for item, value in true.items()]
        consensus = Consensus(question_type="number")
        for stage in passes(consensus, answers):
            for item, value in true.items():
                result = consensus.result(item)
                errors[stage].append(abs(float(result.label) - value))
                covered[stage].append(result.low <= value <= result.high)
    print_header(folder.name, "mean error", "truth within the 90% interval")
    for name, each in errors.items():
        print_row(name, [fmean(each), *([fmean(covered[name])] if name in covered else [])], 3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sets", nargs="+", type=Path, default=[])
    parser.add_argument("--numbers", nargs="+", type=Path, default=[])
    arguments = parser.parse_args()
    for folder in arguments.sets:
        print_sets(folder)
    for folder in arguments.numbers:
        print_numbers(folder)


if __name__ == "__main__":
    main()
