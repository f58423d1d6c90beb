import numpy as np
import pytest

from benchmarks.identification import pairwise_f1
from crowdtally.graph import Candidate
from tests.graph.herds import embedded_herd, say, spelled, started, work


@pytest.mark.parametrize(
    ("candidate", "state"),
    [
        (Candidate("a", "b", 0.99), "match"),
        (Candidate("a", "b", 0.001), "no_match"),
        (Candidate("a", "b", 0.01, incomparable=0.98), "incomparable"),
        (Candidate("a", "b", 0.97), None),
        (Candidate("a", "b", 0.99, photobomb=0.3), None),
    ],
)
def test_a_trusted_matcher_decides_what_passes_a_threshold_unless_it_may_be_a_photobomb(candidate, state):
    run = started("ab", audit=0)
    run.add_candidates([candidate])
    view = run.pair("a", "b")
    assert (view and view.state, run.status().automatic_decisions) == (state, int(state is not None))
    assert spelled(run) == ("ab" if state == "match" else "a b")


def test_a_reviewers_photobomb_flag_vetoes_automatic_decisions_on_its_annotations():
    run = started("abc", audit=0)
    say(run, "a", "b", "no_match", "ann", photobomb=True)
    run.add_candidates([Candidate("b", "c", 0.999)])
    assert spelled(run) == "a b c"


def test_an_automatic_match_is_checked_by_a_person_who_can_overrule_it():
    run = started("ab", audit=0)
    run.add_candidates([Candidate("a", "b", 0.999)])
    assert run.next_pair("ann") == ("a", "b")
    say(run, "a", "b", "no_match", "ann")
    assert spelled(run) == "a b"


def test_of_a_pair_that_is_sent_twice_the_last_word_counts():
    run = started("ab", audit=0)
    run.add_candidates([Candidate("a", "b", 0.001), Candidate("b", "a", 0.6)])
    assert run.next_question("ann").probability == 0.6


def test_the_verifier_earns_automatic_decisions_on_good_embeddings():
    run, truth = embedded_herd(200, 6, noise=0.25)
    work(run, truth)
    assert run.status().automatic_decisions > 100
    assert pairwise_f1(run.individuals(), truth) > 0.99


class Boaster:
    def score(self, pairs, snapshot):
        return np.tile([(0.999, 0.001, 0, 0), (0.001, 0.999, 0, 0)], (len(pairs), 1))[: len(pairs)]


@pytest.mark.parametrize("scorer", [None, Boaster()])
def test_a_matcher_that_is_no_good_earns_none_and_the_search_still_ends(scorer):
    run, truth = embedded_herd(60, 4, noise=30, scorer=scorer, rematch_negatives=30)
    work(run, truth, error=0.02)
    status = run.status()
    assert (status.automatic_decisions, status.done) == (0, True)
