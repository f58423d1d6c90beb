import pytest

from crowdtally.graph import Candidate
from crowdtally.graph.core import Graph
from tests.graph.herds import groups, say, spelled, started
from tests.graph.histories import Store


def backfilled(graph):
    for name in "abcd":
        graph.add_annotation(name)
    graph.review("a", "b", "no_match", reviewer="rosalind")
    graph.review("a", "b", "match", reviewer="rosalind")
    graph.review("c", "d", "match", reviewer="bob")
    graph.review("a", "late", "match", reviewer="rosalind")
    return graph


@pytest.mark.parametrize("pseudonym", [None, "someone"])
def test_a_forgotten_reviewer_is_named_nowhere_after_a_restart_and_a_second_backfill(pseudonym):
    graph, store = backfilled(Graph(key=b"secret")), Store()
    assert "rosalind" in repr(store.take(graph).tables)
    graph.anonymise_reviewer("rosalind", pseudonym) if pseudonym else graph.erase_reviewer("rosalind")
    graph = backfilled(store.take(graph).restored())
    graph.add_annotation("late")
    assert "rosalind" not in repr(store.take(graph).tables)
    assert [view.reviewer for view in graph.read.reviewers()] == ["bob", *filter(None, [pseudonym])]
    assert (["a", "b", "late"] in groups(graph.read.individuals())) == bool(pseudonym)


def test_the_trace_of_an_erasure_depends_on_the_key():
    def trace(key):
        graph = Graph(key=key)
        graph.erase_reviewer("rosalind")
        return [name for name in graph.changes().records if name.startswith("x:")]

    assert trace(b"one") == trace(b"one") != trace(b"two")


def test_an_anonymised_reviewer_can_still_be_erased():
    run = started("ab")
    say(run, "a", "b", "match", "ann")
    run.anonymise("ann", "someone")
    run.erase("ann")
    say(run, "a", "b", "match", "ann", "someone")
    assert (spelled(run), run.reviewers()) == ("a b", [])


def test_an_anonymised_reviewer_is_not_asked_again_and_an_erased_one_is_asked_nothing():
    run = started("ab")
    run.add_candidates([Candidate("a", "b", 0.9)])
    run.anonymise("ann", "someone")
    run.erase("cy")
    assert (run.next_pair("cy"), run.next_pair("ann")) == (None, ("a", "b"))
    say(run, "a", "b", "match", "ann")
    assert (run.next_pair("ann"), run.next_pair("bob")) == (None, ("a", "b"))


def test_a_pseudonym_cannot_be_someone_elses_name():
    run = started("ab")
    say(run, "a", "b", "match", "ann", "bob")
    with pytest.raises(ValueError, match="'bob' is taken"):
        run.anonymise("ann", "bob")


def test_a_review_waits_for_both_its_annotations_and_can_be_withdrawn_meanwhile():
    run = started("")
    say(run, "a", "b", "match", "ann")
    say(run, "b", "c", "match", "ann")
    run.withdraw_review("c", "b", reviewer="ann")
    run.add_annotations(list("a"))
    assert run.status().waiting == 1
    run.add_annotations(list("bc"))
    assert (spelled(run), run.status().waiting) == ("ab c", 0)
