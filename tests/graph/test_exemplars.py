import doctest
from itertools import combinations

import numpy as np
import pytest

from crowdtally.graph import exemplars
from crowdtally.graph.exemplars import choose_exemplars


def likeness_of(points):
    return np.exp(-np.linalg.norm(points[:, None] - points, axis=2))


def worst_covered(likeness, chosen):
    return likeness[list(chosen)].max(axis=0).min()


def test_each_look_of_an_individual_gets_an_exemplar_however_rare():
    looks = np.repeat([0, 1, 2, 3], [60, 20, 3, 1])
    points = 3 * np.eye(4)[looks] + np.random.default_rng(0).normal(0, 0.05, (len(looks), 4))
    assert sorted(looks[choose_exemplars(likeness_of(points), 4)]) == [0, 1, 2, 3]


def test_the_cover_is_nearly_as_tight_as_brute_force_finds():
    ratios = []
    for seed in range(20):
        likeness = likeness_of(np.random.default_rng(seed).random((12, 2)))
        best = max(worst_covered(likeness, chosen) for chosen in combinations(range(12), 3))
        chosen = choose_exemplars(likeness, 3)
        assert len(chosen) <= 3
        ratios.append(np.log(worst_covered(likeness, chosen)) / np.log(best))
    assert max(ratios) < 1.5
    assert np.mean(ratios) < 1.15


def test_weights_decide_which_annotations_are_covered_first():
    ring = np.array([[float(min((a - b) % 6, (b - a) % 6) <= 1) for a in range(6)] for b in range(6)])
    assert choose_exemplars(ring, 2) == [0, 3]
    assert choose_exemplars(ring, 2, weights=[5, 5, 5, 1, 1, 1]) == [1, 4]


def test_a_few_annotations_are_all_exemplars_and_identical_ones_need_only_one():
    assert choose_exemplars(np.ones((0, 0))) == []
    assert choose_exemplars(np.eye(3)) == [0, 1, 2]
    assert choose_exemplars(np.ones((9, 9))) == [0]


@pytest.mark.parametrize(
    ("likeness", "options", "reason"),
    [
        (np.ones((2, 3)), {}, "square"),
        (np.full((2, 2), np.nan), {}, "finite"),
        (np.eye(2), {"count": 0}, "at least 1"),
        (np.eye(2), {"weights": [1, 0]}, "positive"),
    ],
)
def test_bad_input_is_refused(likeness, options, reason):
    with pytest.raises(ValueError, match=reason):
        choose_exemplars(likeness, **options)


def test_the_docstring_example_runs():
    assert doctest.testmod(exemplars) == (0, 1)
