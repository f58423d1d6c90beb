"""Several classes may share a label, but only where the votes earn it."""

import random

from crowdtally.model import Consensus
from tests.model.crowds import add, simulate


def two_oaks(items, seed=0):
    """Annotators often take a red oak for an elm, and a white oak for an ash. Nothing else is confused."""
    rng = random.Random(seed)
    wrong = {"red": "elm", "white": "ash"}
    truth = {f"i{number}": rng.choice(["red", "white", "elm", "ash"]) for number in range(items)}
    votes = [
        (item, f"a{who}", kind if kind not in wrong else wrong[kind] if rng.random() < 0.3 else "oak")
        for item, kind in truth.items()
        for who in rng.sample(range(40), 15)
    ]
    return votes, truth


def test_a_label_with_two_patterns_of_confusion_splits_without_an_alert():
    votes, truth = two_oaks(1200)
    model = Consensus()
    events = add(model, votes) + model.refit()
    assert sorted(view.label for view in model.classes()) == ["ash", "elm", "oak", "oak"]
    assert "novel_class" not in {event.type for event in events}
    red, white = ([model.result(item).class_id for item in truth if truth[item] == kind] for kind in ("red", "white"))
    commonest = max(set(red), key=red.count)
    assert red.count(commonest) > 0.9 * len(red)
    assert white.count(commonest) < 0.1 * len(white)


def test_the_halves_merge_when_the_votes_that_parted_them_are_withdrawn():
    votes, truth = two_oaks(1200)
    model = Consensus()
    add(model, votes)
    model.refit()
    ids = {view.class_id for view in model.classes()}
    parting = [(item, who) for item, who, label in votes if label != "oak" and truth[item] in ("red", "white")]
    model.withdraw(*zip(*parting, strict=True))
    model.refit()
    assert sorted(view.label for view in model.classes()) == ["ash", "elm", "oak"]
    assert {view.class_id for view in model.classes()} < ids


def test_a_large_crowds_commonest_class_does_not_split_to_take_the_contested_items():
    rng, model = random.Random(0), Consensus()
    chances = {f"i{number}": rng.betavariate(0.35, 1) for number in range(1500)}
    votes = [
        (item, f"a{who}", "yes" if rng.random() < chance else "no")
        for item, chance in chances.items()
        for who in rng.sample(range(200), 12)
    ]
    add(model, votes)
    model.refit()
    assert sorted(view.label for view in model.classes()) == ["no", "yes"]


def test_even_noise_splits_nothing():
    model = Consensus()
    add(model, simulate(2000, votes=10, annotators=40)[0])
    model.refit()
    assert sorted(view.label for view in model.classes()) == ["ash", "elm", "oak", "yew"]


def test_beta_grows_with_the_number_of_classes():
    few, many = Consensus(), Consensus()
    add(few, simulate(1000)[0])
    add(many, simulate(1000, labels=[f"l{number}" for number in range(60)])[0])
    assert many.summary().beta > 5 * few.summary().beta
