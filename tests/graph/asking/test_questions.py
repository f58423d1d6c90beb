"""What is asked, in what order, and when the asking ends."""

from collections import Counter
from itertools import combinations, pairwise
from math import comb

import networkx as nx
import pytest

from benchmarks.identification import pairwise_f1
from crowdtally.graph import Candidate
from tests.graph.herds import TEN, embedded_herd, groups, matched_herd, say, spelled, started, work

SIZES = [1, 1, 2, 3, 5, 8]


def decided(run, names):
    return [view for a, b in combinations(names, 2) if (view := run.pair(a, b))]


def net_reviewers(view):
    votes = Counter(review.decision for review in view.reviews if not review.replaced)
    return votes["match"] - votes["no_match"]


@pytest.mark.parametrize("sizes", [SIZES, [12], [1] * 7, [2] * 16])
def test_without_errors_or_redundancy_the_reviews_are_the_fewest_possible(sizes):
    run, truth = matched_herd(sizes, positive_redundancy=1, negative_redundancy=1, exhaustive=True)
    assert len(work(run, truth)) == sum(size - 1 for size in sizes) + comb(len(sizes), 2)
    assert groups(run.individuals()) == groups(truth)


@pytest.mark.parametrize("error", [0, 0.05])
@pytest.mark.parametrize(("positive", "negative"), [(1, 1), (2, 2), (3, 1), (1, 3), (4, 2)])
def test_a_finished_graph_is_consistent_complete_and_as_redundant_as_asked(positive, negative, error):
    run, truth = matched_herd(SIZES, positive_redundancy=positive, negative_redundancy=negative, exhaustive=True)
    work(run, truth, error=error)
    status, found = run.status(), run.individuals()
    assert (status.done, status.inconsistencies, status.confirmed) == (True, 0, status.individuals)

    matches, apart = nx.Graph(), Counter()
    for view in decided(run, truth):
        if found[view.a] == found[view.b]:
            assert view.state != "no_match"
            matches.add_edge(view.a, view.b, weight=max(0, net_reviewers(view)))
        else:
            apart[frozenset((found[view.a], found[view.b]))] -= net_reviewers(view)
    for members in groups(found):
        assert len(members) == 1 or nx.stoer_wagner(matches.subgraph(members))[0] >= positive
    assert len(apart) == comb(status.individuals, 2)
    assert min(apart.values()) >= negative


def test_exhaustive_mode_completes_a_graph_that_has_no_candidates():
    truth = dict(zip("abcdefg", [0, 1, 0, 2, 1, 0, 3], strict=True))
    run = started(truth)
    assert not work(run, truth)
    run.configure(exhaustive=True)
    assert not run.status().done
    work(run, truth)
    assert (spelled(run), run.status().done) == ("acf be d g", True)


def test_early_stopping_leaves_most_pairs_of_individuals_unasked():
    run, truth = embedded_herd(80, 4)
    turned_down = [question for question in work(run, truth) if truth[question.a] != truth[question.b]]
    assert pairwise_f1(run.individuals(), truth) > 0.97
    assert len(turned_down) < comb(80, 2) / 2
    assert run.status().done


def test_what_can_be_inferred_is_not_asked():
    run = started("abcd", positive_redundancy=1, negative_redundancy=1)
    run.add_candidates(Candidate(a, b, 0.5) for a, b in combinations("abcd", 2))
    for a, b, decision in (("a", "b", "match"), ("b", "c", "match"), ("c", "d", "no_match")):
        say(run, a, b, decision, "ann")
    assert run.next_pair("bob") is None


def test_an_incomparable_pair_says_nothing_of_the_others():
    run = started("abc", positive_redundancy=1)
    run.add_candidates([Candidate("a", "c", 0.8), Candidate("b", "c", 0.6)])
    say(run, "a", "b", "match", "ann")
    say(run, "a", "c", "incomparable", "ann")
    assert run.next_pair("bob") == ("b", "c")


def test_a_chain_is_checked_by_its_far_ends():
    run = started("abcdefgh")
    for a, b in pairwise("cadhbgfe"):
        say(run, a, b, "match", "ann")
    assert not run.individual("i1").confirmed
    question = run.next_question("bob")
    assert (question.a, question.b, question.reason) == ("c", "e", "confirm_match")


def test_a_wrong_merge_that_nothing_contradicts_is_found_and_undone():
    truth = dict(zip("abcdefgh", [0] * 4 + [1] * 4, strict=True))
    run = started(truth)
    for a, b in pairwise(truth):
        say(run, a, b, "match", "ann")
    work(run, truth)
    assert spelled(run) == "abcd efgh"


def test_a_diameter_is_met_where_one_is_set():
    truth = dict.fromkeys((f"n{number}" for number in range(20)), 0)
    run = started(truth, diameter=3)
    for a, b in pairwise(truth):
        say(run, a, b, "match", "ann")
    work(run, truth)
    assert nx.diameter(nx.Graph((view.a, view.b) for view in decided(run, truth))) <= 3


def test_a_pair_alone_is_confirmed_by_a_second_reviewer():
    run = started("ab")
    say(run, "a", "b", "match", "ann")
    assert (run.next_pair("ann"), run.next_pair("bob")) == (None, ("a", "b"))
    say(run, "a", "b", "match", "bob")
    assert run.individual("i1").confirmed


@pytest.mark.parametrize("error", [0, 0.05])
def test_one_reviewer_alone_can_finish(error):
    run, truth = embedded_herd(25, 5)
    work(run, truth, ["ann"], error=error)
    assert run.status().done
    assert pairwise_f1(run.individuals(), truth) > 0.9


def test_one_reviewer_can_finish_what_another_has_left():
    run, truth = matched_herd([2, 2, 1, 3])
    for reviewer in ("bob", "cat"):
        a, b = run.next_pair(reviewer)
        say(run, a, b, "match", reviewer)
    for _ in range(2):
        work(run, truth, ["bob"])
    assert run.status().done
    assert groups(run.individuals()) == groups(truth)


def test_a_pair_in_doubt_goes_to_someone_else():
    run = started("ab")
    say(run, "a", "b", "match", "ann")
    say(run, "a", "b", "no_match", "bob")
    question = run.next_question("cat")
    assert (question.a, question.b, question.reason, run.next_pair("ann")) == ("a", "b", "doubt", None)


def test_a_pair_that_people_cannot_settle_is_left():
    run = started("ab", patience=4)
    say(run, "a", "b", "match", "ann")
    answers = 1
    for reviewer in TEN:
        if run.next_pair(reviewer):
            say(run, "a", "b", "no_match" if answers % 2 else "match", reviewer)
            answers += 1
    assert (answers, run.status().done) == (4, True)


@pytest.mark.parametrize(("error", "careless"), [(0.1, ()), (0.02, TEN[:2])])
def test_a_herd_comes_out_right_though_reviewers_are_wrong(error, careless):
    run, truth = embedded_herd(30, 8)
    work(run, truth, error=error, careless=careless)
    assert pairwise_f1(run.individuals(), truth) > 0.95
    assert run.status().done
