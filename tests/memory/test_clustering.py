import itertools
import tracemalloc

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage

from contemplative_agent.memory import clustering
from contemplative_agent.memory.clustering import cluster


def unit(rows):
    rows = np.array(rows, float)
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


def by_scipy(vectors, threshold):
    labels = fcluster(linkage(vectors, "average", "cosine"), 1 - threshold, "distance")
    return sorted(np.flatnonzero(labels == label).tolist() for label in set(labels))


@pytest.fixture
def searches(monkeypatch):
    """How many rows each round looks for a neighbour for."""
    counts, search = [], clustering._Forest.search

    def counted(forest, rows):
        counts.append(len(rows))
        search(forest, rows)

    monkeypatch.setattr(clustering._Forest, "search", counted)
    return counts


@pytest.mark.parametrize("seed", range(60))
def test_the_partition_is_scipys(seed, monkeypatch):
    if seed % 2:  # so that these sizes span several tiles
        monkeypatch.setattr(clustering, "_TILE_ROWS", 24)
        monkeypatch.setattr(clustering, "_TILE_COLUMNS", 100)
    random = np.random.default_rng(seed)
    count, size = random.choice([2, 3, 17, 120, 257, 700]), random.choice([4, 16, 96])
    themes = random.normal(size=(random.integers(1, 30), size)) + random.uniform(0, 1)
    noise = random.normal(size=(count, size)) * random.uniform(0.2, 1.5, (count, 1))
    vectors = unit(themes[random.integers(len(themes), size=count)] + noise)
    if seed % 3 == 0:
        vectors = vectors[random.integers(count, size=count)]
    for threshold in random.uniform(-0.2, 0.95, 3):
        assert sorted(cluster(vectors, threshold)) == by_scipy(vectors, threshold)


def test_the_mean_decides_and_not_the_nearest_or_the_farthest_pair():
    angles = np.radians([0, 20, 60])  # the third has cosines 0.50 and 0.77 to the others, 0.633 on average
    vectors = unit(np.c_[np.cos(angles), np.sin(angles)])
    assert cluster(vectors, 0.64) == [[0, 1], [2]]
    assert cluster(vectors, 0.63) == [[0, 1, 2]]


def test_largest_first_and_the_input_is_left_alone():
    vectors = unit([[0, 0, 1], [0, 1, 0], [1, 0.1, 0], [0.1, 1, 0], [1, 0, 0.1], [1, 0, 0]])
    before = vectors.copy()
    assert cluster(vectors, 0.9) == [[2, 4, 5], [1, 3], [0]]
    assert np.array_equal(vectors, before)


def test_no_rows_and_one_row():
    assert cluster(np.empty((0, 0), np.float32), 0.7) == []
    assert cluster(np.empty((0, 8), np.float32), 0.7) == []
    assert cluster(unit([[1, 2]]), -1) == [[0]]


def test_a_cosine_equal_to_the_threshold_merges():
    assert cluster(unit([[1, 0], [3, 4]]), 0.6) == [[0, 1]]
    assert cluster(unit([[1, 0], [3, 4]]), 0.6001) == [[0], [1]]
    assert cluster(unit([[1, 2, 3], [3, 1, 1], [1, 2, 3]]), 1) == [[0, 2], [1]]


@pytest.mark.parametrize("threshold", [0.1, 0.3, 0.45, 0.6])
def test_ties_end_in_a_partition_with_nothing_left_to_merge(threshold):
    vectors = unit([row for row in itertools.product([0, 1], repeat=8) if sum(row) == 3])
    found = cluster(vectors, threshold)
    assert sorted(itertools.chain(*found)) == list(range(56))
    for one, other in itertools.combinations(found, 2):
        assert (vectors[one] @ vectors[other].T).mean() < threshold
    for rows in found:
        assert len(rows) == 1 or (vectors[rows] @ vectors[rows].T)[np.triu_indices(len(rows), 1)].mean() >= threshold


@pytest.mark.parametrize("jitter", [0, 1e-6])
def test_thousands_of_copies_take_few_rounds(searches, jitter):
    random = np.random.default_rng(0)
    vectors = unit(np.tile(random.normal(size=(2, 768)), (1500, 1)) + jitter * random.normal(size=(3000, 768)))
    assert cluster(vectors, 0.7) == [list(range(0, 3000, 2)), list(range(1, 3000, 2))]
    assert len(searches) <= (60 if jitter else 12)


def test_a_cluster_that_grows_one_row_at_a_time_is_not_searched_for_by_all_each_round(searches):
    vectors = unit(np.c_[np.ones(400), np.diag(np.linspace(0.1, 0.5, 400))])
    assert cluster(vectors, 0.7) == [list(range(400))]
    assert sum(searches) <= 400 * 32


def test_memory_stays_far_below_a_matrix_of_all_pairs():
    vectors = unit(np.random.default_rng(0).normal(size=(6000, 8)))
    tracemalloc.start()
    try:
        cluster(vectors, 0.9)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 6000 * 6000 * 4 / 6
