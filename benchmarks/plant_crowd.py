"""A simulated crowd with the shape of The Plant Game data in the NPBAC paper, which is not public.

The paper gives the numbers of species, labels, items and annotators. The rest is assumed: 20 votes an item, a few
annotators who cast many of them, and a mean skill of 0.6 that varies by annotator and species.
"""

from dataclasses import dataclass

import numpy as np

from benchmarks.vote_sets import Vote

SPECIES = 5
VOTES_AN_ITEM = 20
MISTAKEN_FOR_TWIN = 0.6  # of the mistakes on either species of a confused pair


@dataclass(frozen=True)
class Shape:
    items: int
    annotators: int
    labels: int
    confused_pair: bool


PLANTS_1 = Shape(items=155, annotators=400, labels=93, confused_pair=False)
PLANTS_2 = Shape(items=200, annotators=677, labels=95, confused_pair=True)


def simulate(shape: Shape, seed: int) -> tuple[list[Vote], dict[str, str]]:
    """Return the votes, item by item, and each item's true label."""
    generator = np.random.default_rng(seed)
    activity = generator.lognormal(0, 1, shape.annotators)
    ability = generator.beta(6, 4, (shape.annotators, 1))
    skills = generator.beta(5 * ability, 5 * (1 - ability), (shape.annotators, SPECIES))

    # Each species is mistaken for a few look-alikes often, and for many other plants now and then.
    mistakes = np.array([1 / (1 + generator.permutation(shape.labels)) for _ in range(SPECIES)])
    np.fill_diagonal(mistakes, 0)
    mistakes /= mistakes.sum(axis=1, keepdims=True)
    if shape.confused_pair:
        mistakes[:2] *= 1 - MISTAKEN_FOR_TWIN
        mistakes[[0, 1], [1, 0]] += MISTAKEN_FOR_TWIN

    votes, truth = [], {}
    for item, species in enumerate(generator.integers(SPECIES, size=shape.items)):
        truth[f"item{item}"] = f"plant{species}"
        for annotator in generator.choice(shape.annotators, VOTES_AN_ITEM, replace=False, p=activity / activity.sum()):
            right = generator.random() < skills[annotator, species]
            label = species if right else generator.choice(shape.labels, p=mistakes[species])
            votes.append((f"item{item}", f"annotator{annotator}", f"plant{label}"))
    return votes, truth
