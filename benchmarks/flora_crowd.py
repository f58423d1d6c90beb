"""A simulated botanical platform: a long tail of species in a tree, few votes an item, and a classifier.

People know some families better than others, and a hard photograph is hard for everyone and for the classifier. The
model assumes neither of these exactly.
"""

from dataclasses import dataclass

import numpy as np

from benchmarks.vote_sets import Vote

VOTES_AN_ITEM = {1: 0.35, 2: 0.3, 3: 0.2, 4: 0.1, 6: 0.05}
STOPS_AT = {"species": 0.65, "genus": 0.27, "family": 0.08}  # what someone who is unsure names
MISTAKES = {"genus": 0.6, "family": 0.2, "anywhere": 0.2}  # where a wrong species lies


@dataclass
class Flora:
    parents: dict[str, str | None]
    votes: dict[str, list[Vote]]
    predictions: dict[str, dict[str, float]]
    truth: dict[str, str]
    rare: set[str]  # the species outside the commonest third

    def lineage(self, label: str | None) -> list[str]:
        return [label, *self.lineage(self.parents[label])] if label else []


def simulate(species: int, items: int, people: int, seed: int) -> Flora:
    chance = np.random.default_rng(seed)
    genus = np.sort(chance.zipf(1.3, species) % (species // 4))
    family = chance.integers(max(species // 50, 2), size=species)[genus]
    abundance = chance.permutation(1 / (2 + np.arange(species)) ** 1.1)
    genus = np.unique(genus * species + np.arange(species) // 12, return_inverse=True)[1]  # At most 12 are in a genus.
    names = {"genus": [f"genus{each}" for each in genus], "family": [f"family{each}" for each in family]}
    names["species"] = [f"species{each}" for each in range(species)]
    parents: dict[str, str | None] = dict.fromkeys(names["family"])
    parents |= dict(zip(names["genus"] + names["species"], names["family"] + names["genus"], strict=True))
    skill = chance.normal(0.6, 1.0, (people, 1)) + chance.normal(0, 0.8, (people, family.max() + 1))
    activity = chance.lognormal(0.4 * skill.mean(axis=1), 1.2)
    fame = 0.2 * np.log(abundance / np.median(abundance)) - 0.5

    def pick(shares: dict) -> object:
        return list(shares)[chance.choice(len(shares), p=list(shares.values()))]

    def mistake(truth: int) -> int:
        near = {"genus": genus == genus[truth], "family": family == family[truth], "anywhere": True}[pick(MISTAKES)]
        weights = abundance**0.8 * (near + 1e-9)
        weights[truth] = 0
        return int(np.searchsorted(weights.cumsum(), chance.random() * weights.sum()))

    def knows(log_odds: float) -> bool:
        return bool(chance.logistic() < log_odds)

    def vote(person: int, truth: int, ease: float) -> str:
        if knows(skill[person, family[truth]] + fame[truth] + ease):
            return names["species"][truth]
        rank = pick(STOPS_AT)
        return names[rank][mistake(truth) if rank == "species" or chance.random() < 0.15 else truth]

    def predict(truth: int, ease: float) -> dict[str, float]:
        """It is surer than it should be."""
        scores = {mistake(truth): chance.gumbel() for _ in range(7)}
        scores[truth] = chance.gumbel() + 2.6 + 2 * fame[truth] + ease
        top = sorted(scores, key=scores.get, reverse=True)[:5]
        weights = np.exp(1.5 * np.array([scores[each] for each in top]))
        return dict(
            zip((names["species"][each] for each in top), (0.99 * weights / weights.sum()).tolist(), strict=True)
        )

    rare = {names["species"][each] for each in np.argsort(-abundance)[species // 3 :]}
    flora = Flora(parents, {}, {}, {}, rare)
    for number, truth in enumerate(chance.choice(species, items, p=abundance / abundance.sum())):
        item, ease = f"item{number}", chance.normal(0, 0.7)
        voters = chance.choice(people, pick(VOTES_AN_ITEM), replace=False, p=activity / activity.sum())
        flora.votes[item] = [(item, f"person{each}", vote(each, truth, ease)) for each in voters]
        flora.truth[item], flora.predictions[item] = names["species"][truth], predict(truth, ease)
    return flora
