"""Confidence means what it says, and follows annotators whose skill drifts."""

import random
from statistics import mean

import pytest

from crowdtally.model import Consensus
from tests.model.crowds import TREES, add, simulate


def overconfidence(model, truth):
    return mean(model.result(item).confidence - (model.result(item).label == label) for item, label in truth.items())


def fitted(votes, gold, **settings):
    model = Consensus(**settings)
    model.add_gold(list(gold), list(gold.values()))
    add(model, votes)
    model.refit()
    return model


def test_independent_annotators_need_no_gold():
    votes, truth = simulate(3000, votes=3, skill=0.6)
    assert overconfidence(fitted(votes, {}), truth) == pytest.approx(0, abs=0.05)


def test_gold_shows_the_mistakes_that_annotators_share():
    votes, seeming = simulate(3000, votes=7)
    rng = random.Random(0)
    truth = {item: rng.choice(TREES) if rng.random() < 0.2 else label for item, label in seeming.items()}
    gold = dict(rng.sample(sorted(truth.items()), 300))
    rest = {item: label for item, label in truth.items() if item not in gold}
    assert overconfidence(fitted(votes, {}), rest) > 0.1
    assert overconfidence(fitted(votes, gold), rest) == pytest.approx(0, abs=0.05)


def drifting():
    """a0 is good for 2,000 items, and then always says oak."""
    late = simulate(600, skill=0.9, seed=1, prefix="late")[0]
    return simulate(2000, skill=0.9)[0] + [(item, who, "oak" if who == "a0" else label) for item, who, label in late]


def skills(model):
    return {view.annotator: view.skill for view in model.annotators()}


def test_a_horizon_forgets_an_annotators_old_skill():
    assert skills(fitted(drifting(), {}))["a0"] > 0.7
    forgetful = skills(fitted(drifting(), {}, forget_after_votes=2500))
    assert forgetful["a0"] < 0.4 < 0.8 < forgetful["a1"]


def test_removing_the_horizon_brings_the_old_votes_back():
    model = fitted(drifting(), {}, forget_after_votes=2500)
    model.configure(forget_after_votes=None)
    assert skills(model) == pytest.approx(skills(fitted(drifting(), {})), abs=0.02)
