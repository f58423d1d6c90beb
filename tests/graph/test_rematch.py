"""When the graph asks for a rematch, and what the search then offers."""

import numpy as np
import pytest

from crowdtally.graph import Candidate, Identification, Settings
from crowdtally.graph.core import Graph
from tests.graph.herds import embedded_herd, groups, say, work


def answered(probability, **settings):
    """Return a graph whose first rematch has offered the pairs (0, 1), (2, 3) and so on."""
    graph = Graph(Settings(**settings))
    for number in range(20):
        graph.add_annotation(str(number), dimensions=2)
    while graph.pending:
        offered = [Candidate(str(first), str(first + 1), probability) for first in range(0, 20, 2)]
        graph.add_candidates(offered, generation=graph.pending.generation, last=True)
    return graph


@pytest.mark.parametrize(
    ("settings", "decision", "reason", "reviews"),
    [
        ({"rematch_reviews": 4}, "match", "reviews", 4),
        ({"rematch_negatives": 3}, "no_match", "negative_reviews", 3),
        ({"rematch_probability": 2.6}, "match", "remaining_probability", 5),
    ],
)
def test_each_threshold_brings_a_rematch_that_names_it(settings, decision, reason, reviews):
    graph = answered(0.5, **settings)
    for first in range(0, 2 * reviews, 2):
        assert graph.pending is None
        events = graph.review(str(first), str(first + 1), decision, reviewer="ann")
    assert (events[-1], events[-1].reason, graph.read.status().done) == (graph.pending, reason, False)


def test_the_search_widens_once_before_it_ends():
    graph, widths = Graph(), []
    graph.add_annotation("a", dimensions=2)
    while graph.pending:
        widths.append(graph.pending.neighbours)
        graph.add_candidates([], generation=graph.pending.generation, last=True)
    assert (widths, graph.read.status().done) == ([5, 5, 20], True)


def test_annotations_that_come_after_the_end_join_their_individuals():
    run, rng = Identification(), np.random.default_rng(0)
    centres, truth = rng.normal(size=(15, 16)), {}
    for season in range(3):
        new = {f"{season}-{number}": number % 15 for number in range(30)}
        run.add_annotations(new, centres[list(new.values())] + rng.normal(0, 0.3, (30, 16)))
        truth |= new
        assert not run.status().done
        work(run, truth)
        assert (groups(run.individuals()), run.status().done) == (groups(truth), True)


@pytest.mark.parametrize(("column", "setting"), [("viewpoints", "filter_viewpoints"), ("species", "filter_species")])
def test_a_filter_keeps_candidates_within_a_kind_until_it_is_turned_off(column, setting):
    run, truth = Identification(), dict.fromkeys("abcd", 0)
    run.add_annotations(truth, [[1, 0.1], [1, 0.2], [1, 0.3], [1, 0.4]], **{column: list("xyxy")})
    work(run, truth)
    assert groups(run.individuals()) == [["a", "c"], ["b", "d"]]
    run.configure(**{setting: False})
    work(run, truth)
    assert groups(run.individuals()) == [list("abcd")]


class Witness:
    def __init__(self):
        self.pairs = []

    def score(self, pairs, snapshot):
        self.pairs = pairs
        return [(0.5, 0.5, 0, 0)] * len(pairs)


def test_a_search_leaves_out_the_own_individual_and_those_told_apart():
    run, _ = embedded_herd(1, 5, scorer=(witness := Witness()))
    say(run, "n0", "n1", "match", "ann")
    say(run, "n1", "n2", "match", "ann")
    say(run, "n2", "n3", "no_match", "ann")
    run.rematch()
    assert sorted(map(sorted, witness.pairs)) == [[f"n{number}", "n4"] for number in range(4)]


def test_one_more_annotation_during_review_is_searched_for_alone_and_the_queue_stays():
    run, _ = embedded_herd(60, 5, scorer=(witness := Witness()))
    run.next_pair("ann")
    depth = run.status().queue_depth
    run.add_annotations(["late"], np.ones((1, 16)))
    run.next_pair("ann")
    assert [pair.count("late") for pair in witness.pairs] == [1] * 5
    assert run.status().queue_depth == depth + 5
