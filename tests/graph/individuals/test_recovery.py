import random
from itertools import pairwise

import networkx as nx
import pytest

from crowdtally.graph import Candidate
from crowdtally.graph.algorithms.cuts import minimum_cut
from tests.graph.herds import TEN, say, spelled, started, work


@pytest.mark.parametrize("seed", range(40))
def test_a_minimum_cut_equals_that_of_networkx(seed):
    rng, graph = random.Random(seed), nx.gnm_random_graph(14, 12 + seed, seed=seed)
    nx.set_edge_attributes(graph, {edge: rng.randint(1, 9) for edge in graph.edges}, "capacity")

    def capacities(node):
        return [(other, data["capacity"]) for other, data in graph[node].items()]

    least = nx.minimum_cut_value(graph, 0, 1)
    cut = minimum_cut(capacities, 0, 1, below=least + 1)
    assert cut.capacity == least == nx.cut_size(graph, cut.side, weight="capacity")
    assert (0 in cut.side) != (1 in cut.side)
    assert minimum_cut(capacities, 0, 1, below=least) is None


def test_a_negative_edge_that_is_lighter_than_the_cut_is_asked_first():
    run = started("abcxy")
    run.add_candidates([Candidate("x", "y", 0.97)])
    say(run, "a", "b", "match", *TEN[:3])
    say(run, "b", "c", "match", *TEN[:3])
    (alert,) = say(run, "a", "c", "no_match", "ann")
    assert (alert.type, alert.kind, spelled(run)) == ("inconsistency", "negative_inside", "abc x y")
    assert run.inconsistencies()[0].suspects == [("a", "c")]
    assert run.next_pair("bob") == ("a", "c")
    say(run, "a", "c", "match", "bob", "cat")
    assert not run.inconsistencies()


def test_a_cut_that_is_lighter_than_the_negative_edge_is_asked_first():
    run = started("abcd")
    say(run, "a", "b", "match", *TEN[:4])
    say(run, "c", "d", "match", *TEN[:4])
    say(run, "b", "c", "match", "ann")
    say(run, "a", "d", "no_match", *TEN[:3])
    assert (spelled(run), run.inconsistencies()[0].suspects) == ("ab cd", [("b", "c")])
    assert run.next_pair("bob") == ("b", "c")


def test_an_outvoted_pair_that_is_closed_does_not_put_the_whole_individual_in_question():
    truth = dict.fromkeys("abcdefghij", 0)
    run = started(truth, patience=3)
    for a, b in pairwise("abcdefghija"):
        say(run, a, b, "match", "r0", "r1")
    say(run, "a", "f", "no_match", "r0", "r1")
    say(run, "a", "f", "match", "r2")
    assert len(work(run, truth)) < 4
    assert (spelled(run), run.status().done, run.status().inconsistencies) == ("abcdefghij", True, 1)


def test_an_authoritative_review_settles_a_pair_against_any_crowd():
    run = started("abc")
    say(run, "a", "b", "match", *TEN)
    say(run, "a", "b", "no_match", "keeper", authoritative=True)
    say(run, "b", "c", "no_match", *TEN)
    say(run, "b", "c", "match", "keeper", authoritative=True)
    assert (spelled(run), run.next_pair("ann")) == ("a bc", None)


def test_an_authoritative_non_match_splits_an_individual_at_its_weakest_place():
    run = started("abcd")
    for (a, b), reviewers in zip(pairwise("abcd"), (5, 5, 3), strict=True):
        say(run, a, b, "match", *TEN[:reviewers])
    say(run, "a", "d", "no_match", "keeper", authoritative=True)
    assert spelled(run) == "abc d"


def test_the_second_animal_of_one_photo_is_a_conflict_and_not_a_merge():
    run = started("")
    run.add_annotations(list("pPq"), images=["one.jpg", "one.jpg", "two.jpg"])
    say(run, "p", "q", "match", "ann")
    (alert,) = say(run, "P", "q", "match", "ann")
    assert (alert.kind, spelled(run)) == ("same_image", "P pq")
    assert run.next_question("bob").reason == "inconsistency"


def test_only_an_authoritative_review_joins_two_annotations_of_one_image():
    run = started("")
    run.add_annotations(list("ab"), images=["mirror.jpg"] * 2)
    say(run, "a", "b", "match", *TEN)
    assert spelled(run) == "a b"
    say(run, "a", "b", "match", "keeper", authoritative=True)
    assert spelled(run) == "ab"
    run.withdraw_review("a", "b", reviewer="keeper")
    assert spelled(run) == "a b"


def test_learning_that_two_members_share_an_image_parts_them():
    run = started("abc")
    say(run, "a", "b", "match", "ann", "bob")
    say(run, "b", "c", "match", "ann")
    run.add_annotations(list("ac"), images=["one.jpg"] * 2)
    assert spelled(run) == "ab c"
