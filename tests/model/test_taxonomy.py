"""Votes at any rank, the deepest sure taxon, moving taxa, and the checklist."""

import math
import random

import pytest

from crowdtally.model import Consensus
from crowdtally.model.kernels.layout import ONE
from crowdtally.model.running import announcing
from crowdtally.model.schema.priors import Priors
from tests.model.crowds import GENERA, PARENTS, add, plant_tree, simulate, simulate_plants, types, unanimous


@pytest.fixture
def meadow():
    model = plant_tree(Consensus())
    add(model, simulate_plants()[0])
    return model


def votes(item, *labels):
    return [(item, f"new{who}", label) for who, label in enumerate(labels)]


def lineage(label):
    return [label, *lineage(PARENTS[label])] if label else []


def every_species(model, labels):
    """The oracle: docs/taxonomy.md for newcomers' votes, with every species of the tree scored by itself."""
    memory = model._engine._memory
    totals, index = memory.statistics.questions.rows[0], memory.register.spellings
    error, misses = 1 - model.summary().skill, (totals["misses"] / ONE + 1).tolist()
    said = {each: int(memory.statistics.labels.rows["votes"][index[each]]) for each in GENERA}
    prior = {view.label: view.share * totals["weight"] / ONE + 1 for view in model.classes()}

    def share(taxon):
        return sum(weight for each, weight in prior.items() if taxon in lineage(each)) / sum(prior.values())

    def nearness(one, other):
        return next((step for step in (1, 2) if lineage(one)[step] == lineage(other)[step]), 3) - 1

    def chance(label, truth):
        if label not in GENERA:
            wrong = totals["coarse_wrong"] / totals["coarse"]
            near = wrong * misses[0] / sum(misses) * bool(PARENTS[label])
            own, above = ((taxon in lineage(truth)) / share(taxon) if taxon else 0 for taxon in (label, PARENTS[label]))
            return (1 - wrong) * own + near * above + wrong - near
        if label == truth:
            return 1 - error
        near = nearness(label, truth)
        alike = sum(count for each, count in said.items() if each != truth and nearness(each, truth) == near)
        return error * misses[near] / sum(misses) * said[label] / alike

    scores = {truth: prior[truth] * math.prod(chance(label, truth) for label in labels) for truth in GENERA}
    return {truth: score / sum(scores.values()) for truth, score in scores.items()}


@pytest.mark.parametrize("seed", range(10))
def test_grouping_the_unscored_species_equals_scoring_each(meadow, seed):
    rng = random.Random(seed)
    labels = rng.choices([label for label in PARENTS if lineage(label)[-1] == "Fa" or seed % 2], k=1 + seed % 3)
    expected = every_species(meadow, labels)
    meadow._engine._memory.set_priors(Priors(class_strength=1e9))  # The oracle knows no confusion of one class.
    add(meadow, votes("x", *labels))
    path = meadow.explain("x").path
    assert [step.label for step in path] == lineage(meadow.result("x").label)[::-1]
    for step in path:
        assert step.probability == pytest.approx(
            sum(share for each, share in expected.items() if step.label in lineage(each)), abs=0.07
        )


def test_a_genus_supports_its_species_and_decides_between_genera(meadow):
    add(meadow, votes("alone", "Ga sax") + votes("backed", "Ga sax", "Ga") + votes("split", "Ga sax", "Gd sdx", "Gd"))
    alone, backed, split = map(meadow.result, ("alone", "backed", "split"))
    assert backed.label == "Ga sax" and backed.confidence > alone.confidence
    assert (split.label, split.taxon) == ("Gd sdx", "Gd")


def test_the_taxon_is_the_deepest_that_is_sure_enough(meadow):
    add(meadow, votes("kin", "Ga sax", "Ga say") + votes("sure", *["Ga sax"] * 4) + votes("far", "Ga sax", "Gd sdx"))
    add(meadow, votes("coarse", "Gb", "Gb"))
    found = {item: meadow.result(item) for item in ("kin", "sure", "far", "coarse")}
    assert [(each.taxon, each.taxon_rank) for each in found.values()] == [
        ("Ga", "genus"),
        ("Ga sax", "species"),
        (None, None),
        ("Gb", "genus"),
    ]
    assert GENERA[found["coarse"].label] == "Gb" and found["coarse"].confidence < 0.5
    meadow.configure(taxon_confidence=1)
    assert meadow.result("kin").taxon is None


def test_the_tree_is_more_accurate_than_the_same_votes_without_it():
    (cast, truth), right = simulate_plants(1500, votes=2), []
    for model in (plant_tree(Consensus()), Consensus()):
        add(model, cast)
        right.append(sum(model.result(item).label == label for item, label in truth.items()))
    assert right[0] > right[1] + 15


def test_gold_at_a_genus_leaves_the_species_to_the_votes(meadow):
    add(meadow, votes("x", "Gd sdx", "Gd sdx", "Ga say"))
    meadow.add_gold(["x"], ["Ga"])
    result = meadow.result("x")
    assert (result.label, result.gold) == ("Ga say", True)
    assert meadow.explain("x").path[1].probability == pytest.approx(1)


def test_retirement_can_ask_for_a_rank(meadow):
    add(meadow, votes("x", "Ga sax", "Ga say", "Ga"))
    meadow.configure(retirement={"confidence": 0.95})
    assert not meadow.result("x").retired
    events = meadow.configure(retirement={"confidence": 0.95, "rank": "genus"})
    assert meadow.result("x").retired
    assert [event.taxon for event in events if event.type == "item_retired" and event.item == "x"] == ["Ga"]


def test_moving_a_taxon_moves_its_items_and_their_counts(meadow):
    add(meadow, votes("x", *["Ga sax"] * 4))
    before = {taxon.label: taxon.items for taxon in meadow.taxa()}
    assert before["Fa"] + before["Fb"] == 601
    meadow.add_taxa(["Ga"], ["Fb"], ["genus"])
    after = {taxon.label: taxon.items for taxon in meadow.taxa()}
    assert [step.label for step in meadow.explain("x").path] == ["Fb", "Ga", "Ga sax"]
    assert after["Fb"] == pytest.approx(before["Fb"] + before["Ga"], abs=5)


def test_a_tree_that_comes_after_the_votes_applies_to_them():
    model = Consensus()
    add(model, votes("x", "Ga", "Ga", "Ga sax"))
    assert model.result("x").label == "Ga"
    assert plant_tree(model).result("x").label == "Ga sax"


def test_a_cycle_is_named_and_changes_nothing(meadow):
    before = meadow._engine.dump()
    with pytest.raises(ValueError, match="cycle: 'Fa' under 'Ga sax' under 'Ga' under 'Fa'"):
        meadow.add_taxa(["new", "Fa"], ["Fb", "Ga sax"])
    assert meadow._engine.dump() == before


def test_skill_differs_by_branch(meadow):
    rng, (cast, truth) = random.Random(0), simulate_plants(300, votes=5, seed=1, prefix="late")
    own = [(item, "local", each if "Fa" in lineage(each) else rng.choice([*GENERA])) for item, each in truth.items()]
    add(meadow, cast + own)
    skills = {each.label: each.skill for each in meadow.annotators()[-1].branches}
    assert skills["Fa"] > 0.8 and skills["Fb"] < 0.25


def test_a_misspelling_is_offered_and_raises_no_alert_where_a_new_label_does(meadow):
    meadow.add_taxa(["Quercus robur"], ["Ga"])
    cast = [
        vote
        for label in ("Quercus robur", "Qercus robur", "Ilex aquifolium")
        for number in range(8)
        for vote in unanimous(f"{label}{number}", label, 4)
    ]
    assert [event.label for event in add(meadow, cast) if event.type == "novel_class"] == ["Ilex aquifolium"]
    assert [(each.label, each.suggestion, each.votes) for each in meadow.unlisted()] == [
        ("Qercus robur", "Quercus robur", 32)
    ]
    meadow.alias("Qercus robur", "Quercus robur")
    assert meadow.unlisted() == [] and meadow.result("Qercus robur0").label == "Quercus robur"


def test_a_misspelling_loses_to_one_vote_for_a_species_but_stands_alone_or_with_a_majority(meadow):
    meadow.add_taxa(["Quercus robur", "Quercus ilex", "Quercus suber"], ["Ga"] * 3)
    add(meadow, votes("contested", "Qercus robur", "Quercus robur") + votes("alone", "Qercus ilex"))
    add(meadow, votes("outvoted", "Quercus suber", *["Ilex aquifolium"] * 3))
    labels = [meadow.result(item).label for item in ("contested", "alone", "outvoted")]
    assert labels == ["Quercus robur", "Qercus ilex", "Ilex aquifolium"]


def test_a_closed_list_keeps_other_votes_without_counting_them(meadow):
    meadow.configure(closed_list=True)
    add(meadow, votes("x", "weed", "weed", "weed", "Ga sax"))
    assert (meadow.result("x").label, meadow.result("x").votes) == ("Ga sax", 1)
    assert [(each.label, each.votes) for each in meadow.unlisted()] == [("weed", 3)]
    meadow.configure(closed_list=False)
    assert (meadow.result("x").label, meadow.result("x").votes) == ("weed", 4)


def test_hundreds_of_new_species_raise_a_readable_number_of_alerts_and_are_all_listed():
    model = Consensus()
    events = add(model, simulate(4000, labels=[f"l{number}" for number in range(400)], skill=0.9)[0])
    assert announcing.READABLE <= types(events).count("novel_class") < 80
    assert model.summary().novel_classes == sum(view.novel for view in model.classes()) > 250
    evidence = [alert.evidence for alert in model.alerts()]
    assert evidence == sorted(evidence, reverse=True)
