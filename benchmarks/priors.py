"""What each prior of the one-label rule is worth on real votes, and accuracy on sets that did not choose the priors.

python -m benchmarks.priors VOTES_FOLDER

Each prior in turn is removed, halved and doubled. Then each set is left out: the other nine choose the best of the
three values of every prior, and the set is scored with those.
"""

import argparse
import random
from pathlib import Path

import numpy as np

from benchmarks.accuracy import accuracy, print_header, print_row, print_wins, read_peers
from benchmarks.vote_sets import Vote, read_set
from crowdtally.model.engine import Engine
from crowdtally.model.schema.priors import Priors

# For each prior, the value that removes its part of the rule. A belief of endless strength learns nothing.
REMOVED = {
    "ignorance": 0.99,
    "crowd_strength": 1e9,
    "class_strength": 1e9,
    "own_strength": 1e9,
    "row_strength": 1e9,
    "vote_share": 0,
    "least_share": 0,
    "young_votes": 1,
}


def run(votes: list[Vote], truth: dict[str, str], priors: dict[str, float], shuffles: int) -> np.ndarray:
    """The accuracy after one pass, and after a refit."""
    found = []
    for seed in range(shuffles):
        engine = Engine(item_events=False, priors=Priors(**priors))
        engine.add_votes(*zip(*random.Random(seed).sample(votes, len(votes)), strict=True))
        for refit in (False, True):
            if refit:
                engine.start_refit()
            while engine.sweep:
                engine.continue_sweep()
            found.append(accuracy({each.item: (each.label, each.confidence) for each in engine.results()}, truth))
    return np.reshape(found, (shuffles, 2)).mean(axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--shuffles", type=int, default=2)
    arguments = parser.parse_args()
    sets = {folder.name: read_set(folder) for folder in sorted((arguments.folder / "standard").iterdir())}

    def on_all(**priors: float) -> np.ndarray:
        return np.array([run(*each, priors, arguments.shuffles) for each in sets.values()])

    shipped, tried = on_all(), {}
    print(f"with the priors as shipped: {shipped[:, 0].mean():.4f} in one pass, {shipped[:, 1].mean():.4f} refitted")
    print_header("points gained, the mean of one pass and refit", "removed", "halved", "doubled")
    for name, removed in REMOVED.items():
        value = getattr(Priors(), name)
        tried[name] = {value: shipped} | {each: on_all(**{name: each}) for each in (value / 2, value * 2)}
        changed = [on_all(**{name: removed}), tried[name][value / 2], tried[name][value * 2]]
        print_row(f"`{name}`", [100 * (each - shipped).mean() for each in changed], 2)

    print_header("set, left out", "one pass", "refit")
    scores = {}
    for place, (left_out, data) in enumerate(sets.items()):
        chosen = {
            name: max(values, key=lambda value, values=values: np.delete(values[value], place, axis=0).mean())
            for name, values in tried.items()
        }
        scores[left_out] = run(*data, chosen, arguments.shuffles)
        print_row(left_out, scores[left_out])
    print_row("**mean**", np.mean(list(scores.values()), axis=0))
    print_wins({name: refit for name, (_, refit) in scores.items()}, read_peers(arguments.folder))


if __name__ == "__main__":
    main()
