"""Work on all of the graph is done in bounded steps."""

import pytest

from crowdtally.graph import Settings, sweeps
from crowdtally.graph.core import Graph

PAIRS = 100


@pytest.fixture
def graph(monkeypatch):
    monkeypatch.setattr(sweeps, "STEP", 10)
    graph = Graph()
    for number in range(PAIRS):
        for side in "ab":
            graph.add_annotation(f"{side}{number}")
        graph.review(f"a{number}", f"b{number}", "match", reviewer="ann")
    graph.changes()
    return graph


@pytest.mark.parametrize(
    ("begin", "outcome"),
    [
        (lambda graph: graph.refit(), (PAIRS, 0, ["ann"])),
        (lambda graph: graph.erase_reviewer("ann"), (2 * PAIRS, 2 * PAIRS, [])),
        (lambda graph: graph.anonymise_reviewer("ann", "someone"), (PAIRS, 0, ["someone"])),
        (lambda graph: graph.configure(Settings(positive_redundancy=1)), (PAIRS, PAIRS, ["ann"])),
    ],
)
def test_each_step_changes_little_and_the_graph_is_not_done_before_the_last(graph, begin, outcome):
    begin(graph)
    steps = 0
    while graph.sweeping:
        changes = graph.changes()
        assert max(len(changes.pairs), len(changes.individuals)) <= 20
        assert changes.status.sweep and not changes.status.done
        graph.continue_sweep()
        steps += 1
    status = graph.read.status()
    assert steps >= 9
    assert (status.individuals, status.confirmed, [each.reviewer for each in graph.read.reviewers()]) == outcome


def test_a_review_that_overtakes_an_anonymisation_replaces_the_persons_earlier_one(graph):
    graph.anonymise_reviewer("ann", "someone")
    graph.review("a99", "b99", "no_match", reviewer="ann")
    reviews = graph.read.pair("a99", "b99").reviews
    assert [(review.reviewer, review.replaced) for review in reviews] == [("someone", True), ("someone", False)]
