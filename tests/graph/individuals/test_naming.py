from itertools import pairwise

import pytest

from tests.graph.herds import say, spelled, started


def joined(*chains):
    run = started("".join(chains))
    for chain in chains:
        for a, b in pairwise(chain):
            say(run, a, b, "match", "ann")
    return run


def test_a_named_individual_keeps_its_name_as_it_grows_and_a_repeat_changes_nothing():
    run = joined("ab", "c")
    run.name_individual("i1", "Z1")
    say(run, "c", "b", "match", "ann")
    assert say(run, "b", "c", "match", "ann") == []
    assert (run.individuals(), run.individual("i1").name) == (dict.fromkeys("abc", "i1"), "Z1")


def test_in_a_merge_a_name_outranks_size_and_every_old_id_resolves():
    run = joined("abcd", "e")
    run.name_individual("i5", "Z1")
    (merge,) = say(run, "a", "e", "match", "ann")
    assert (merge.individual, merge.absorbed, merge.name, merge.size) == ("i5", "i1", "Z1", 5)
    assert {run.individual(f"i{number}").individual for number in range(1, 6)} == {"i5"}


def test_taking_back_a_wrong_merge_restores_both_ids_and_names():
    run = joined("abc", "de")
    run.name_individual("i1", "Z1")
    run.name_individual("i4", "Z2")
    before = run.individuals(), run.individual("i1"), run.individual("i4")
    say(run, "c", "d", "match", "bob")
    assert run.individual("i4").name == "Z1"
    (split,) = run.withdraw_review("d", "c", reviewer="bob")
    assert (split.individual, split.new_individual, split.annotations) == ("i1", "i4", ["d", "e"])
    assert (run.individuals(), run.individual("i1"), run.individual("i4")) == before


def test_in_a_split_the_name_stays_with_the_annotations_that_were_named():
    run = joined("ab", "cdef")
    run.name_individual("i1", "Z1")
    say(run, "b", "c", "match", "ann")
    say(run, "b", "c", "no_match", "ann")
    assert run.individual("i1").members == ["a", "b"]


def test_a_withdrawal_does_not_bring_back_an_earlier_review():
    run = joined("ab")
    say(run, "a", "b", "no_match", "ann")
    run.withdraw_review("a", "b", reviewer="ann")
    assert (spelled(run), run.pair("a", "b"), run.reviewers()) == ("a b", None, [])


def test_the_later_review_by_time_stands_whichever_comes_first():
    run = started("ab")
    say(run, "a", "b", "match", "ann", time=2)
    say(run, "a", "b", "no_match", "ann", time=1)
    assert spelled(run) == "ab"


def test_removing_an_annotation_splits_what_it_joined_and_the_id_stays_with_the_larger_part():
    run = joined("abcdef")
    run.remove_annotation("c")
    assert (spelled(run), run.individual("i1").members) == ("ab def", ["d", "e", "f"])


@pytest.mark.parametrize("name", ["i9", "i01", "1", "i", "i" + "9" * 5000])
def test_an_id_that_never_was_is_refused(name):
    with pytest.raises(ValueError, match="there is no individual"):
        joined("ab").individual(name)
