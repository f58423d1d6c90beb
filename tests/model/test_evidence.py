"""Classifiers and pictures: each counts for as much as it has earned."""

import random
from statistics import mean

import numpy as np
import pytest

from crowdtally.model import Consensus
from crowdtally.model.kernels.layout import ONE
from crowdtally.model.learning import survey
from tests.model.crowds import TREES, add, simulate, types


def accuracy(model, truth):
    return mean(model.result(item).label == label for item, label in truth.items())


def with_classifier(predict, labels=TREES, votes=2, items=1000):
    (cast, truth), model, rng = simulate(items, votes, labels=labels, skill=0.6), Consensus(), random.Random(0)
    for number, (item, label) in enumerate(truth.items()):
        if predict:
            model.add_probabilities(item, "v1", predict(rng, label))
        add(model, cast[number * votes : (number + 1) * votes])
    return model, truth


def test_a_new_classifiers_probabilities_are_half_believed_and_the_prior_counts_once():
    model = Consensus()
    add(model, simulate(400, labels=["oak"] * 20 + ["elm"], skill=1)[0])
    model.add_probabilities("x", "v1", {"elm": 0.8, "oak": 0.2})
    prior = {view.label: view.share for view in model.classes()}
    found = {each.label: each.probability for each in model.explain("x").alternatives}
    assert found == pytest.approx({"elm": 0.4 + prior["elm"] / 2, "oak": 0.1 + prior["oak"] / 2}, abs=0.005)


def test_a_good_classifier_adds_and_a_useless_or_overconfident_one_costs_nothing():
    def right(share, claimed):
        return lambda rng, label: {label if rng.random() < share else rng.choice(TREES): claimed}

    alone, good, overconfident, useless = (
        accuracy(*with_classifier(predict)) for predict in (None, right(0.85, 0.89), right(0.3, 0.999), right(0, 0.999))
    )
    assert good > alone + 0.12 and overconfident > alone and useless > alone - 0.02


def test_a_sure_classifier_finds_a_rare_class_that_the_prior_would_bury():
    model, _ = with_classifier(lambda _, label: {label: 0.97}, labels=["oak"] * 100 + TREES)
    model.add_probabilities("x", "v1", {"yew": 0.97})
    assert model.result("x").label == "yew" and model.result("x").confidence > 0.6


def test_a_label_far_down_a_prediction_breaks_a_tie():
    labels = [f"l{number}" for number in range(30)]

    def shortlist(rng, label):
        return dict.fromkeys([label, *rng.sample(labels, 9)], 0.1)

    model, _ = with_classifier(shortlist, labels, votes=3)
    for item, (inside, outside) in {"x": ("l9", "l8"), "y": ("l8", "l9")}.items():
        model.add_probabilities(item, "v1", dict.fromkeys(labels[:7], 0.11) | {inside: 0.09})
        add(model, [(item, "new", inside), (item, "newer", outside)])
        assert model.result(item).label == inside


def pictured(noise, items=600, labels=TREES, seed=0, prefix="i", model=None, say=lambda who, label: label):
    (cast, truth), model = simulate(items, 2, labels=labels, skill=0.6, seed=seed, prefix=prefix), model or Consensus()
    centres = dict(zip([*TREES, "fir"], np.eye(16), strict=False))
    scatter, events = np.random.default_rng(seed).normal(size=(items, 16)), []
    vectors = {item: centres[label] + noise * scatter[number] for number, (item, label) in enumerate(truth.items())}
    for item, who, label in cast:
        events += model.add_items([item], embeddings=[vectors[item]])
        events += model.add_votes([item], [who], [say(who, label)])
    return model, truth, vectors, [event for event in events if event.type == "novel_class"]


def test_pictures_add_and_noise_weighs_nothing():
    alone, (helped, truth, _, alerts), (misled, _, _, more) = Consensus(), pictured(0.25), pictured(1e3)
    add(alone, simulate(600, 2, skill=0.6)[0])
    assert accuracy(helped, truth) > accuracy(alone, truth) + 0.12
    assert misled.results() == alone.results()
    assert alerts == more == []


def test_a_pictures_evidence_equals_its_formula():
    model, truth, vectors, _ = pictured(0.5)
    memory = model._engine._memory
    question, slots = memory.register.questions.rows[0], memory.items.in_order()
    points = np.array([vectors[item] / np.linalg.norm(vectors[item]) for item in truth])
    shares = np.zeros((len(slots), 4))
    for place in range(4):
        rows = memory.items.rows[slots]
        shares[np.arange(len(slots)), rows["classes"][:, place]] += rows["shares"][:, place] / ONE
    for number in range(0, 600, 60):
        others = shares * (np.arange(len(slots)) != number)[:, None]
        sizes, middle = others.sum(axis=0), others.sum(axis=1) @ points / others.sum()
        apart = (others.T @ points / sizes[:, None] - middle) * (sizes / (sizes + question["picture_strength"]))[
            :, None
        ]
        evidence = question["picture_weight"] * (apart @ (points[number] - middle) - (apart**2).sum(axis=1) / 2)
        without, shown = (
            np.array([survey.predict(memory, slots[[number]], with_pictures=each).of_class(c)[0] for c in range(4)])
            for each in (False, True)
        )
        expected = without * np.exp(evidence)
        assert shown / shown.sum() == pytest.approx(expected / expected.sum(), abs=0.003)


def test_pictures_find_a_class_that_nobody_can_name():
    model = pictured(0.15)[0]

    def say(who, label):
        return TREES[int(who[1:]) % 2] if label == "fir" else label

    _, truth, _, [alert] = pictured(0.15, 150, [*TREES, "fir"], 1, "late", model, say)
    assert alert.label is None and mean(truth.get(item) == "fir" for item in alert.items) > 0.8


@pytest.mark.parametrize("seed", range(3))
def test_newcomers_who_always_give_one_answer_are_no_new_class(seed):
    model, rng = pictured(0.15)[0], random.Random(seed)
    cast, truth = simulate(250, 3, skill=0.8, seed=seed + 1, prefix="late")
    centres, scatter = dict(zip(TREES, np.eye(16), strict=False)), np.random.default_rng(seed)
    model.add_items(
        list(truth), embeddings=[centres[label] + 0.15 * scatter.normal(size=16) for label in truth.values()]
    )
    lazy = [(item, f"new {who}", "oak") if rng.random() < 0.3 else (item, who, label) for item, who, label in cast]
    assert "novel_class" not in types(add(model, lazy))


@pytest.mark.parametrize(
    ("embedding", "cause"), [([1, 2], "have 3 numbers"), ([0, 0, 0], "all zeros"), ([1, 2, np.nan], "not finite")]
)
def test_a_bad_embedding_is_refused_with_its_cause(embedding, cause):
    model = Consensus()
    model.add_items(["x"], embeddings=[[1, 2, 3]])
    with pytest.raises(ValueError, match=cause):
        model.add_items(["y"], embeddings=[embedding])
    assert [result.item for result in model.results()] == ["x"]
