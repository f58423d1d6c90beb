"""Several questions about one item, and follow-ups."""

import random

import pytest

from crowdtally.model import Consensus
from tests.model.crowds import SURVEY, TREES, add, simulate, unanimous

TRAP = {key: SURVEY[key] for key in ("seen", "count")}


def labels(model):
    return {result.item: result.label for result in model.results()}


def test_each_question_has_its_own_classes_and_a_follow_up_its_own_label():
    model = Consensus(questions=SURVEY)
    add(model, unanimous("x", "deer", 2), question="kind")
    add(model, unanimous("x", ["deer", "fox"], 2), question="seen")
    add(model, unanimous("x", 4, 2) + unanimous("x", 1, 2), question="count", about=["deer", "deer", "fox", "fox"])
    assert labels(model) == {"x:kind": "deer", "x:seen": "deer + fox", "x:count:deer": "4", "x:count:fox": "1"}
    assert sorted((view.question, view.label) for view in model.classes()) == [
        ("kind", "deer"),
        ("seen", "deer"),
        ("seen", "fox"),
    ]
    model.delete_item("x")
    assert model.results() == []


def test_what_is_known_of_a_person_on_one_question_is_a_prior_on_the_next():
    model, rng = Consensus(questions={"leaf": {"type": "one"}, "bark": {"type": "one"}}), random.Random(1)
    votes, truth = simulate(200)
    votes += [(item, "careful", label) for item, label in truth.items()]
    add(model, votes + [(item, "careless", rng.choice(TREES)) for item in truth], question="leaf")
    for item, (good, bad) in {"x": ("rough", "smooth"), "y": ("smooth", "rough")}.items():
        add(model, [(item, "careless", bad), (item, "careful", good)], question="bark")
        assert model.result(f"{item}:bark").label == good


def test_an_item_retires_when_its_questions_and_the_follow_ups_of_its_labels_are_settled():
    model = Consensus(questions=TRAP, retirement={"max_votes": 3})

    def about_the_item(events):
        return [event.type for event in events if event.type.startswith("item_") and event.item == "x"]

    add(model, unanimous("x", 2, 2) + unanimous("x", 1, 1), question="count", about=["deer", "deer", "fox"])
    assert about_the_item(add(model, unanimous("x", ["deer"], 3), question="seen")) == []
    assert model.result("x:seen").retired
    assert about_the_item(add(model, [("x", "a2", 2)], question="count", about="deer")) == ["item_retired"]
    assert about_the_item(model.withdraw(["x"], ["a2"], question="count", about="deer")) == ["item_reopened"]


def test_declaring_a_question_takes_over_the_votes_under_its_ids_and_can_be_undone():
    model = Consensus()
    add(model, [("x:size", f"a{who}", value) for who, value in enumerate(["10", "10", "13", "14", "15", "big"])])
    assert labels(model) == {"x:size": "10"}
    model.configure(questions={"size": {"type": "number"}})
    assert 11 < float(model.result("x:size").label) < 14 and model.classes() == []
    model.configure(questions={})
    assert labels(model) == {"x:size": "10"}


def test_an_item_that_was_registered_before_the_questions_becomes_their_subject():
    model = Consensus()
    model.add_items(["x", "y"], ["x.png", None], [{"site": 3}, None], [[1, 0], [0, 1]])
    add(model, unanimous("y", "deer", 1))
    model.configure(questions=TRAP)
    add(model, unanimous("x", 2, 1), question="count", about="deer")
    assert labels(model) == {"y": "deer", "x:seen": None, "x:count:deer": "2"}
    assert [(view.image, view.metadata) for view in map(model.explain, ("x:seen", "x:count:deer"))] == [
        ("x.png", {"site": 3})
    ] * 2
    assert "picture/x:seen" in model._engine.dump()


def test_registered_items_do_not_use_up_the_warm_up():
    model = Consensus()
    model.add_items([f"i{number}" for number in range(500)])
    add(model, simulate(50)[0])
    assert model.alerts() == [] and len(model.classes()) == 4


@pytest.mark.parametrize(
    ("answer", "options", "cause"),
    [
        (["deer", "fox"], {"question": "kind"}, "must be text"),
        ("deer", {"question": "size"}, "takes a number"),
        (3, {"question": "count"}, "`about` must give the label"),
        ("deer", {"question": "kind", "about": "fox"}, "only for a question that follows"),
        ("deer", {"question": "colour"}, "colour"),
    ],
)
def test_an_answer_of_the_wrong_type_is_refused_with_its_cause(answer, options, cause):
    model = Consensus(questions=SURVEY)
    with pytest.raises(ValueError, match=cause):
        add(model, [("x", "ann", answer)], **options)
    assert model.results() == []


def test_a_label_goes_with_the_last_erased_person_who_used_it_also_in_a_set():
    model = Consensus(question_type="many")
    model.add_votes(["x", "y", "z"], ["ann", "bob", "cy"], [["secret", "deer"], ["secret"], ["deer"]])
    model.erase("ann")
    model.erase("bob")
    assert b"secret" not in b"".join(model._engine.dump().values())
