import random
from itertools import combinations

import pytest

from crowdtally.graph import Identification
from tests.graph.herds import TEN, embedded_herd, say, spelled, started, work


def test_careless_reviewers_are_found_out_and_then_count_for_little():
    run, truth = embedded_herd(40, 8)
    work(run, truth, error=0.02, careless=TEN[:2])
    for view in run.reviewers():
        low, high = view.interval
        assert high < 0.8 if view.reviewer in TEN[:2] else low > 0.8
        missed = view.confusion["match"]["no_match"] / sum(view.confusion["match"].values())
        assert (missed > 0.25) == (view.reviewer in TEN[:2])
    run.add_annotations(list("xy"))
    say(run, "x", "y", "no_match", *TEN[:2])
    say(run, "x", "y", "match", TEN[2])
    assert run.individuals()["x"] == run.individuals()["y"]


def test_answers_that_nobody_has_checked_leave_the_interval_wide():
    run = started(range(200))
    for first in range(0, 200, 2):
        say(run, first, first + 1, "match", "ann")
    assert run.reviewers()[0].interval[0] < 0.5


@pytest.mark.parametrize(("ours", "theirs", "result"), [("certain", "guessing", "ab"), ("unsure", "sure", "a b")])
def test_the_surer_of_two_reviewers_prevails(ours, theirs, result):
    run = started("ab")
    say(run, "a", "b", "match", "ann", confidence=ours)
    say(run, "a", "b", "no_match", "bob", confidence=theirs)
    assert spelled(run) == result


def test_a_refit_learns_who_never_says_match_and_beats_the_majority():
    """A catalogue lists each product twice. Half the crowd seldom sees a match, and two say match to anything."""
    rng = random.Random(0)
    rates = dict(zip(TEN, [(0.15, 0.01)] * 5 + [(0.9, 0.03)] * 3 + [(0.8, 0.8)] * 2, strict=True))
    pairs = [pair for start in range(0, 600, 6) for pair in combinations(range(start, start + 6), 2)]
    rows, majority = [], set()
    for a, b in pairs:
        answers = {name: rng.random() < rates[name][a // 2 != b // 2] for name in rng.sample(TEN, 3)}
        rows += [(a, b, name, "match" if same else "no_match") for name, same in answers.items()]
        majority |= {(a, b)} if sum(answers.values()) >= 2 else set()
    run = Identification()
    run.add_reviews(*zip(*rows, strict=True))
    run.refit()
    found, true = run.individuals(), {(a, b) for a, b in pairs if a // 2 == b // 2}
    grouped = {(a, b) for a, b in pairs if found[str(a)] == found[str(b)]}

    def f1(matches):
        return 2 * len(matches & true) / (len(matches) + len(true))

    assert f1(grouped) > f1(majority) + 0.2


@pytest.mark.parametrize("reviewers", [1, 10])
@pytest.mark.parametrize("size", [40, 1000])
def test_a_history_of_nothing_but_matches_is_believed(size, reviewers):
    rng, run = random.Random(0), Identification()
    firsts = rng.sample(range(size - 1), size - 1)
    run.add_reviews(
        firsts, [first + 1 for first in firsts], rng.choices(TEN[:reviewers], k=size - 1), ["match"] * (size - 1)
    )
    run.refit()
    assert run.status().individuals == 1


@pytest.mark.parametrize("share", [0.02, 0.3, 0.97])
def test_reviews_that_nothing_opposes_stand_however_rare_their_answer(share):
    rng, run = random.Random(0), Identification()
    decisions = rng.choices(["match", "no_match"], [share, 1 - share], k=500)
    run.add_reviews(range(500), range(500, 1000), ["ann"] * 500, decisions)
    run.refit()
    assert run.status().individuals == 1000 - decisions.count("match")
