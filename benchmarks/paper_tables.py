"""The tables of the NPBAC paper beside its printed values: Dog for 1 and 2, and a simulated crowd for 3 to 9.

python -m benchmarks.paper_tables DOG_FOLDER [--seeds 10] [--tables 1 2 ...]

As in the paper, a class counts as the true label that most of its items have, and only items outside the training set
are scored.
"""

import argparse
import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.plant_crowd import PLANTS_1, PLANTS_2, Shape, simulate
from benchmarks.vote_sets import Vote, read_set
from crowdtally.model import Consensus
from crowdtally.model.reference.variational import UNKNOWN, Votes, fit
from crowdtally.model.reference.weights import DirichletWeights, GammaPrior, StickWeights, Weights

DOG_STICKS = 10


@dataclass(frozen=True)
class Table:
    """``printed`` has the paper's rows, as "model accuracy classes". A model is J=classes, β=value or gamma."""

    plants: Shape | None
    training: float
    printed: str
    one_class_untrained: bool = False


TABLES = {
    1: Table(None, 0, "J=4 .796 3.7, β=1 .83 4.6, β=10 .857 5.9, β=100 .826 6.2, gamma .81 4.5"),
    2: Table(None, 0.1, "J=4 .842 4, β=1 .837 4, β=10 .84 4, β=100 .839 4, gamma .841 4"),
    3: Table(
        PLANTS_1,
        0,
        "J=5 .86 3.5, J=93 .934 4.3, β=10 .98 5.4, β=100 .95 5.4, β=500 .95 5.7, β=1000 .88 5, gamma .96 5.4",
    ),
    4: Table(PLANTS_2, 0, "J=5 .74 4.1, J=95 .808 5.1, β=500 .91 6, β=1000 .86 6.8, gamma .84 5"),
    5: Table(
        PLANTS_1,
        0.1,
        "J=5 .96 4.6, J=93 .96 4.7, β=10 .97 4.7, β=100 .98 5.2, β=500 .93 5.3, β=1000 .93 5.4, gamma .97 4.9",
    ),
    6: Table(PLANTS_2, 0.1, "J=5 .95 4.6, J=95 .95 4.7, β=10 .97 4.7, β=1000 .91 5.5, gamma .95 4.6"),
    7: Table(
        PLANTS_1,
        0.5,
        "J=5 .993 5, J=93 .96 5, β=10 .994 5, β=100 1 5.1, β=500 .996 6, β=1000 .995 6, gamma .995 5",
    ),
    8: Table(PLANTS_2, 0.5, "J=5 .994 5, J=95 .994 5, β=100 1 5.4, β=500 1 6, β=1000 1 6, gamma .999 5"),
    9: Table(
        PLANTS_1,
        0.1,
        "J=5 .89 4.2, J=95 .904 4.2, β=100 .98 4.8, β=500 .96 5, β=1000 .95 5, gamma .98 5",
        one_class_untrained=True,
    ),
}


@dataclass(frozen=True)
class Trial:
    votes: list[Vote]
    truth: dict[str, str]
    gold: dict[str, str]
    seed: int

    def score(self, classes: Mapping[str, Hashable]) -> float:
        members: dict[Hashable, Counter[str]] = defaultdict(Counter)
        for item in self.truth.keys() - self.gold.keys():
            members[classes[item]][self.truth[item]] += 1
        return sum(max(labels.values()) for labels in members.values()) / (len(self.truth) - len(self.gold))


def draw_trial(table: Table, dog: Path, seed: int) -> Trial:
    votes, truth = read_set(dog) if table.plants is None else simulate(table.plants, seed)
    chance = random.Random(seed)
    untrained = chance.choice(sorted(set(truth.values()))) if table.one_class_untrained else None
    trainable = [item for item, label in truth.items() if label != untrained]
    gold = {item: truth[item] for item in chance.sample(trainable, round(table.training * len(truth)))}
    return Trial(chance.sample(votes, len(votes)), truth, gold, seed)


def weights_of(model: str, sticks: int) -> Weights:
    kind, _, value = model.partition("=")
    if kind == "J":
        return DirichletWeights(int(value))
    if kind == "β":
        return StickWeights(sticks, float(value))
    prior = GammaPrior()
    return StickWeights(sticks, prior.shape / prior.rate, prior)


def run_batch(trial: Trial, weights: Weights) -> tuple[float, int]:
    (items, item_numbers), (_, annotators), (_, labels) = (
        np.unique(column, return_inverse=True) for column in zip(*trial.votes, strict=True)
    )
    trained = sorted(set(trial.gold.values()))
    training = np.array([trained.index(trial.gold[item]) if item in trial.gold else UNKNOWN for item in items])
    fitted = fit(Votes(item_numbers, annotators, labels), weights, training=training, seed=trial.seed, tolerance=1e-5)
    classes = fitted.posterior.argmax(axis=1)
    return trial.score(dict(zip(items, classes, strict=True))), len(set(classes))


def run_online(trial: Trial) -> tuple[float, int]:
    """One pass over the shuffled votes, with the default settings and no refit."""
    consensus = Consensus()
    consensus.add_gold(list(trial.gold), list(trial.gold.values()))
    consensus.add_votes(*zip(*trial.votes, strict=True))
    return trial.score({result.item: result.class_id for result in consensus.results()}), len(consensus.classes())


def print_row(model: str, outcomes: list[tuple[float, int]], printed: str) -> None:
    (accuracy, classes), (accuracy_spread, classes_spread) = np.mean(outcomes, axis=0), np.std(outcomes, axis=0)
    print(f"| {model} | {accuracy:.3f} ({accuracy_spread:.3f}) | {classes:.1f} ({classes_spread:.1f}) | {printed} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dog", type=Path, help="the folder with Dog's votes.csv and truth.csv")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--tables", type=int, nargs="+", choices=TABLES, default=list(TABLES))
    arguments = parser.parse_args()
    print("| table | model | accuracy (σ) | classes (σ) | printed accuracy | printed classes |\n" + "|---" * 6 + "|")
    for number in arguments.tables:
        table = TABLES[number]
        trials = [draw_trial(table, arguments.dog, seed) for seed in range(arguments.seeds)]
        sticks = DOG_STICKS if table.plants is None else table.plants.labels
        for model, accuracy, classes in map(str.split, table.printed.split(",")):
            outcomes = [run_batch(trial, weights_of(model, sticks)) for trial in trials]
            print_row(f"{number} | {model}", outcomes, f"{float(accuracy):.3f} | {float(classes):.1f}")
        print_row(f"{number} | online", [run_online(trial) for trial in trials], "|")


if __name__ == "__main__":
    main()
