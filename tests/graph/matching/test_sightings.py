"""Viewpoints, species, places, encounters and times in the search."""

from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pytest

from crowdtally.graph import Candidate, Identification, Settings
from crowdtally.graph.asking.leasing import choose
from crowdtally.graph.matching.index import EmbeddingIndex, Exclusions
from tests.graph.herds import embedded_herd, say, spelled, work


def alike(letters, settings=None, **columns):
    run = Identification(settings)
    run.add_annotations(list(letters), [[1, 0.01 * row] for row in range(len(letters))], **columns)
    return run


@pytest.mark.parametrize(
    ("column", "first", "second", "asked"),
    [
        *(("viewpoints", "left", other, True) for other in ("Left", "frontleft", "Left side", "unknown", "L")),
        *(("viewpoints", "left", other, False) for other in ("right", "front", "back-right", "fluke")),
        ("viewpoints", "Fluke", "fluke ", True),
        ("species", "Plains Zebra", "plains_zebra", True),
        ("species", "zebra", "giraffe", False),
    ],
)
def test_neighbouring_viewpoints_are_compared_whatever_their_spelling(column, first, second, asked):
    assert bool(alike("ab", **{column: [first, second]}).next_pair("ann")) == asked


@pytest.mark.parametrize(("strict", "found"), [(False, "abc"), (True, "ac b")])
def test_the_search_keeps_to_a_place_first_and_for_good_only_if_told(strict, found):
    run = alike("abc", Settings(filter_places=strict), places=["north", "south", "North"])
    first, *_ = work(run, dict.fromkeys("abc", 0))
    assert ((first.a, first.b), spelled(run)) == (("a", "c"), found)


@pytest.mark.parametrize("column", ["encounters", "seen_at"])
def test_what_was_seen_together_is_compared_though_strangers_look_more_alike(column):
    rng, truth = np.random.default_rng(0), {f"n{row}": row // 2 for row in range(120)}
    run = Identification(Settings(effort=2))
    run.add_annotations(truth, rng.normal(size=(120, 8)), **{column: [10**11 * owner for owner in truth.values()]})
    work(run, truth)
    assert run.status().individuals <= 62


def test_a_reviewer_stays_with_an_encounter():
    run = Identification()
    run.add_annotations(list("abcxyz"), encounters=["E1", "E2", "E1", None, None, None])
    run.add_candidates([Candidate("a", "x", 0.9), Candidate("b", "y", 0.8), Candidate("c", "z", 0.7)])
    assert [each.subject for each in work(run, dict(zip("abcxyz", [0, 1, 2] * 2, strict=True)), ["ann"])] == list("acb")
    assert choose([], "ann", encounter="E1") is None


def test_an_impossible_journey_of_any_member_counts_against_a_match_until_two_people_agree():
    run = Identification(Settings(audit=0))
    run.add_annotations(["a", "b"], names=["Z1"] * 2, seen_at=[None, "2026-05-01T12:00"], coordinates=[None, (0, 36)])
    run.add_annotations(["x"], seen_at=["2026-05-01T13:00"], coordinates=[(0, 39)])
    run.add_candidates([Candidate("a", "x", 0.99)])
    assert (spelled(run), run.next_question("ann").probability < 0.5) == ("ab x", True)
    say(run, "a", "x", "match", "ann")
    assert (spelled(run), run.next_question("bob").reason) == ("ab x", "confirm_merge")
    say(run, "b", "x", "match", "bob")
    assert spelled(run) == "abx"


@pytest.mark.parametrize(
    ("times", "longitude", "expected"),
    [
        (["2026-05-01", "2026-05-01"], 36.2, "ab"),
        (["2026-05-01T00:00:00+03:00", "2026-05-01T00:05:00+03:00"], 36.2, "ab"),
        (["2026-05-01", "2026-05-01"], 66, "a b"),
        (["2026-05-01T09:00", "2026-05-01T09:00"], 36.2, "a b"),
    ],
)
def test_a_date_without_a_time_leaves_the_whole_day_for_a_journey(times, longitude, expected):
    run = Identification()
    run.add_annotations(["a", "b"], seen_at=times, coordinates=[(0, 36), (0, longitude)])
    say(run, "a", "b", "match", "ann")
    assert spelled(run) == expected


def test_a_time_is_read_however_python_holds_it():
    noon = datetime(2026, 5, 1, 12)
    times = [noon, noon.replace(tzinfo=UTC), np.datetime64(noon, "ns"), pd.Timestamp(noon), "2026-05-01 12:00"]
    times += [1_777_636_800_000_000, date(2026, 5, 1), pd.NaT, np.datetime64("NaT"), ""]
    run = Identification()
    run.add_annotations(range(len(times)), seen_at=times)
    hours = [(run.annotation(row).seen_at or "")[:13] for row in range(len(times))]
    assert hours == ["2026-05-01T12"] * 6 + ["2026-05-01T00", "", "", ""]


@pytest.mark.parametrize(
    "bad",
    [{"seen_at": ["May"]}, {"seen_at": [1.5]}, *({"coordinates": [each]} for each in ((91, 0), (1, None), "12", 7))],
)
def test_a_time_or_position_that_cannot_be_read_is_refused(bad):
    run = Identification()
    with pytest.raises(ValueError, match=r"seen_at is|a position is"):
        run.add_annotations(["a"], **bad)
    assert run.individuals() == {}


@pytest.mark.parametrize("seed", range(3))
def test_a_search_lists_the_nearest_two_of_each_individual_as_brute_force_does(seed):
    rng, index = np.random.default_rng(seed), EmbeddingIndex(4)
    index.add(rng.normal(size=(150, 4)))
    groups, held = rng.integers(12, size=150), rng.random(150) < 0.3
    found = index.search(range(150), 6, Exclusions(groups, held=held, most_of_a_group=2))
    for query, rows in enumerate(found.rows):
        expected = []
        for row in np.argsort(-index.vectors @ index.vectors[query]):
            allowed = groups[row] != groups[query] and not (held[row] and held[query])
            if allowed and sum(groups[each] == groups[row] for each in expected) < 2:
                expected.append(row)
        assert rows.tolist() == expected[:6]


def test_a_question_names_the_other_individuals_that_its_subject_may_be():
    run, _ = embedded_herd(10, 4)
    question = run.next_question("ann")
    chances = [question.probability, *(rival.probability for rival in question.rivals)]
    assert len({*question.individuals, *(rival.individual for rival in question.rivals)}) == 5
    assert chances == sorted(chances, reverse=True)


def test_what_varies_within_individuals_is_learned_and_ignored(monkeypatch):
    def refusals():
        rng = np.random.default_rng(0)
        owners = rng.permutation(np.repeat(np.arange(20), 10))
        pose = np.pad(rng.normal(0, 4, (200, 2)), ((0, 0), (0, 14)))
        truth, run = {f"n{row}": owner for row, owner in enumerate(owners)}, Identification()
        run.add_annotations(truth, rng.normal(size=(20, 16))[owners] + pose + rng.normal(0, 0.3, (200, 16)))
        return sum(truth[question.a] != truth[question.b] for question in work(run, truth))

    learned = refusals()
    monkeypatch.setattr("crowdtally.graph.matching.matcher.normalised", lambda vectors, census: None)
    assert learned < 0.8 * refusals()
