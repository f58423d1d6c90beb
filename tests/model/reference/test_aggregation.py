import random

import pytest

from crowdtally.model.reference import METHODS, Row, aggregate

TREES = ["oak", "elm", "ash"]


def simulated_crowd():
    chance = random.Random(0)
    truth = {f"item{number}": chance.choice(TREES) for number in range(120)}
    votes = [
        (item, f"annotator{number}", label if chance.random() < 0.8 else chance.choice(TREES))
        for item, label in truth.items()
        for number in range(7)
    ]
    return list(zip(*votes, strict=True)), truth


@pytest.mark.parametrize("method", METHODS)
def test_classes_are_named_by_their_votes(method):
    columns, truth = simulated_crowd()
    rows = aggregate(method, *columns)
    assert [row.item for row in rows] == list(truth)
    assert sum(row.label == truth[row.item] for row in rows) >= 115
    assert all(row.votes == 7 and 0.3 < row.confidence <= 1 for row in rows)
    assert rows == aggregate(method, *columns)


@pytest.mark.parametrize("method", METHODS)
def test_gold_overrules_the_votes_and_needs_none(method):
    columns, _ = simulated_crowd()
    rows = aggregate(method, *columns, gold={"item0": "yew", "unseen": "oak"})
    assert (rows[0].label, rows[0].confidence) == ("yew", 1)
    assert rows[-1] == Row("unseen", "oak", 1, 0, None)


def test_gold_teaches_what_the_annotators_words_mean():
    columns, truth = simulated_crowd()
    rows = aggregate("npbac", *columns, gold={item: truth[item].upper() for item in list(truth)[:30]})
    assert sum(row.label == truth[row.item].upper() for row in rows) >= 115


def test_a_later_vote_replaces_an_earlier_one_and_a_tie_ignores_order():
    (row,) = aggregate("majority", ["i"] * 3, ["a", "b", "a"], ["oak", "oak", "elm"])
    assert (row.label, row.confidence, row.votes) == ("elm", 0.5, 2)
    assert aggregate("majority", ["i"] * 2, ["b", "a"], ["oak", "elm"]) == [row]


@pytest.mark.parametrize("method", METHODS)
def test_no_votes_and_a_single_vote(method):
    assert aggregate(method, [], [], []) == []
    assert [(row.label, row.confidence) for row in aggregate(method, ["i"], ["a"], ["oak"])] == [("oak", 1)]


def test_tables_that_would_not_fit_are_refused_but_majority_vote_needs_none():
    ids = [str(number) for number in range(5000)]
    with pytest.raises(ValueError, match=r"5,000 labels.*use the online model"):
        aggregate("npbac", ids, ids, ids)
    assert len(aggregate("majority", ids, ids, ids)) == 5000


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="unknown method 'glad'"):
        aggregate("glad", [], [], [])
    with pytest.raises(ValueError, match="1 items, 0 annotators"):
        aggregate("bac", ["i"], [], ["oak"])
