import subprocess
import sys

import numpy as np
import pytest

from benchmarks.embedding_search import exact_neighbours, recall, simulate_embeddings
from crowdtally.graph.matching.index import EmbeddingIndex, Exclusions


def index_of(vectors, **options):
    index = EmbeddingIndex(np.shape(vectors)[1], **options)
    index.add(vectors)
    return index


def allowed_by_similarity(vectors, query, exclusions):
    groups = exclusions.groups
    different = {frozenset(pair) for pair in exclusions.different.tolist()}

    def allowed(row):
        return (
            min(groups[row], groups[query]) >= 0
            and groups[row] != groups[query]
            and {groups[row], groups[query]} not in different
            and all(len({codes[row], codes[query]} - {-1}) < 2 for codes in (exclusions.viewpoints, exclusions.species))
        )

    return sorted(filter(allowed, range(len(vectors))), key=lambda row: -vectors[row] @ vectors[query])


@pytest.mark.parametrize("seed", range(3))
def test_exact_search_equals_sorting_the_allowed_rows(seed):
    rng = np.random.default_rng(seed)
    index = index_of(rng.normal(size=(1300, 8)))
    codes = rng.integers(-1, 3, (2, 1300))
    exclusions = Exclusions(rng.integers(-1, 12, 1300), rng.integers(0, 12, (25, 2)), *codes)
    found = index.search(np.arange(1300), 5, exclusions)
    for query in rng.choice(1300, 25):
        expected = allowed_by_similarity(index.vectors, query, exclusions)[:6]
        assert found.rows[query].tolist() == (expected[:5] or [-1] * 5)
        if expected:
            distances = np.linalg.norm(index.vectors[expected] - index.vectors[query], axis=1)
            assert found.scores[query] == pytest.approx(distances[5] - distances[:5], abs=1e-4)
            assert found.similarities[query] == pytest.approx(1 - distances[:5] ** 2 / 2, abs=1e-4)


def test_ties_go_to_the_lower_row_and_short_lists_are_padded():
    found = index_of([[1, 0], [0, 2], [3, 0], [5, 0]]).search([3], 5, Exclusions(np.arange(4)))
    assert found.rows.tolist() == [[0, 2, 1, -1, -1]]
    assert found.scores[0] == pytest.approx([2**0.5, 2**0.5, 0, 0, 0])


@pytest.mark.parametrize("grouping", ["alone", "individuals", "one huge individual"])
def test_approximate_search_keeps_its_recall_whatever_is_excluded(grouping):
    vectors, individuals = simulate_embeddings(6000, 24)
    rows = np.arange(6000)
    nearby = vectors @ vectors[0] > np.median(vectors @ vectors[0])
    groups = {"alone": rows, "individuals": individuals, "one huge individual": np.where(nearby, 0, rows)}[grouping]
    found = index_of(vectors, exact_limit=100).search(rows, 5, Exclusions(groups)).rows
    assert (groups[found] != groups[:, None]).all()
    assert 0.95 <= recall(found, exact_neighbours(vectors, groups, rows)) < 1


def test_embeddings_without_structure_cost_time_and_not_recall():
    index = index_of(np.random.default_rng(0).normal(size=(3000, 128)), exact_limit=100)
    rows = np.arange(3000)
    assert recall(index.search(rows, 5, Exclusions(rows)).rows, exact_neighbours(index.vectors, rows, rows)) >= 0.95


def test_a_rare_species_is_found_in_whatever_cell_it_lies():
    vectors, _ = simulate_embeddings(4000, 12)
    rows = np.arange(4000)
    found = index_of(vectors, exact_limit=100).search(rows, 5, Exclusions(rows, species=rows % 1000 == 0))
    assert sorted(found.rows[0]) == [-1, -1, 1000, 2000, 3000]


def test_rows_added_or_replaced_after_a_search_are_found():
    vectors, _ = simulate_embeddings(3000, 12)
    index = index_of(vectors, exact_limit=100)
    index.search(np.arange(3000), 1, Exclusions(np.arange(3000)))
    assert index.add(vectors[:500]) == range(3000, 3500)
    index.replace(2999, vectors[700])
    nearest = index.search(np.arange(3500), 1, Exclusions(np.arange(3500))).rows[:, 0]
    assert nearest[:500].tolist() == list(range(3000, 3500))
    assert nearest[700] == 2999


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_an_embedding_of_any_length_becomes_a_unit_vector(scale):
    assert index_of([[3 * scale, -4 * scale]]).vectors[0] == pytest.approx([0.6, -0.8])


@pytest.mark.parametrize(
    ("embeddings", "reason"),
    [
        ([[1, 2], [np.nan, 1]], "embedding 1 holds NaN"),
        ([[1, 2], [0, 0]], "embedding 1 is all zeros"),
        ([[1, 2, 3]], r"shape \(n, 2\)"),
        ([[1, 2], [1]], "rows of 2 numbers"),
        ([["left", "right"]], "rows of 2 numbers"),
    ],
)
def test_bad_embeddings_are_refused_and_none_is_added(embeddings, reason):
    index = EmbeddingIndex(2)
    with pytest.raises(ValueError, match=reason):
        index.add(embeddings)
    assert len(index) == 0


def test_a_search_that_does_not_fit_the_index_is_refused():
    index = index_of(np.eye(3))
    with pytest.raises(ValueError, match="no row 3"):
        index.search([3], 1, Exclusions(np.arange(3)))
    with pytest.raises(ValueError, match="one entry for each of the 3 rows"):
        index.search([0], 1, Exclusions(np.arange(2)))


def test_a_search_works_where_no_cache_can_be_written():
    program = """
import tempfile

def refuse(*arguments, **options):
    raise PermissionError("read-only file system")

tempfile.TemporaryFile = refuse  # numba's probe of a cache folder
from crowdtally.graph import Identification
run = Identification()
run.add_annotations(["p", "q"], [[1.0, 0.0], [0.9, 0.1]])
print(*sorted(run.next_pair("ann")))
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "p q\n"
