from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

import symsom
from symsom.datasets import make_intervals
from symsom.metrics import corrected_rand


@pytest.fixture(scope="module")
def five():
    return make_intervals(600, 6, 5, cluster_std=0.6, random_state=1)


def greedy_merges(bounds, labels):
    """Yield the rows' groups after each merge, straight from the definition."""
    overall = bounds.var(axis=0).sum(axis=1)

    def criterion(rows):
        shares = bounds[rows].var(axis=0).sum(axis=1) / overall
        return rows.sum() * np.prod(shares + 0.01) ** (1 / len(shares))

    def rise(pair):
        first, second = (labels == label for label in pair)
        return criterion(first | second) - criterion(first) - criterion(second)

    while len(set(labels)) > 1:
        kept, gone = min(combinations(set(labels), 2), key=rise)
        labels = np.where(labels == gone, kept, labels)
        yield labels


@pytest.mark.parametrize("distance", ["euclidean", "cityblock"])
def test_merges_follow_the_definition(distance):
    bounds = make_intervals(90, 3, 4, as_frame=False, random_state=0).data
    som = symsom.SOM((4, 4), distance=distance).fit(bounds)
    for expected in greedy_merges(bounds, som.labels_):
        assert corrected_rand(expected, som.superclusters(len(set(expected)))[som.labels_]) == 1


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"grid": symsom.Grid(12, 14, lattice="hexagonal", toroidal=True)},
        {"distance": "hausdorff", "scope": "local"},
        {"distance": "mahalanobis"},
        {"weighting": None},
        {"weighting": "sum"},
    ],
)
def test_the_suggested_cut_finds_the_clusters(five, options):
    som = symsom.SOM(**options).fit(five.data)
    assert som.superclusters().max() == 4
    assert corrected_rand(five.target, som.superclusters()[som.labels_]) > 0.97


def test_gaps_constants_and_an_offset_do_no_harm(five):
    bounds = make_intervals(600, 6, 5, cluster_std=0.6, as_frame=False, random_state=1).data + 1e9
    bounds[np.random.default_rng(0).random((600, 6)) < 0.1] = np.nan
    som = symsom.SOM().fit(np.hstack([bounds, np.ones((600, 1, 2))]))
    assert corrected_rand(five.target, som.superclusters(5)[som.labels_]) > 0.95


def test_cuts_are_nested_and_empty_cells_join_a_neighbour(five):
    som = symsom.SOM((9, 9)).fit(five.data[:25])
    filled, edges = np.unique(som.labels_), som.grid_.edges
    coarser = np.zeros(81)
    for k in range(1, len(filled) + 1):
        groups = som.superclusters(k)
        assert set(groups) == set(groups[filled]) == set(range(k))
        assert len(set(zip(groups, coarser, strict=True))) == k
        joined = edges[groups[edges[:, 0]] == groups[edges[:, 1]]]
        assert set(range(81)) - set(filled) <= set(joined.ravel())
        coarser = groups


def test_sample_weights_count_as_copies(five):
    X, copies = five.data[:80], np.arange(80) % 7 + 1
    start = symsom.SOM((4, 5)).fit(X).prototypes_
    weighted = symsom.SOM((4, 5), init=start).fit(X, sample_weight=copies)
    repeated = symsom.SOM((4, 5), init=start).fit(X.iloc[np.repeat(range(80), copies)])
    for k in None, 3, 9:
        np.testing.assert_array_equal(weighted.superclusters(k), repeated.superclusters(k))


def test_a_loaded_model_agrees_and_a_new_fit_starts_afresh(five, tmp_path):
    som = symsom.SOM((5, 6)).fit(five.data)
    symsom.save(som, tmp_path / "map.symsom")
    loaded = symsom.load(tmp_path / "map.symsom")
    np.testing.assert_array_equal(loaded.superclusters(7), som.superclusters(7))
    assert loaded.summary() == som.summary()
    assert len(som.set_params(grid=(2, 3)).fit(five.data).superclusters(2)) == 6


@pytest.mark.parametrize("grid", [(1, 1), (3, 3)])
def test_identical_rows_make_one_group(grid):
    som = symsom.SOM(grid).fit(np.ones((5, 2)))
    assert not som.superclusters().any()
    assert "near the average" in som.summary()


def test_bad_requests_are_refused(five):
    som = symsom.SOM((2, 2))
    for call in som.superclusters, som.summary:
        with pytest.raises(NotFittedError):
            call()
    som.fit(five.data)
    for k in 0, 2.5, "3", True:
        with pytest.raises(ValueError, match="k must be a whole number"):
            som.superclusters(k)
    with pytest.raises(ValueError, match="k=5 is more than the 4 cells that hold rows"):
        som.superclusters(5)


@pytest.mark.parametrize("name", ["cities33", "cities34"])
def test_the_default_map_beats_de_carvalhos_best_on_the_cities(real_data, name):
    table = symsom.read_table(real_data / "tables" / f"{name}.csv")
    som = symsom.SOM(random_state=0).fit(table.drop(columns="class"))
    assert corrected_rand(table["class"], som.superclusters(2)[som.labels_]) > 0.839


@pytest.mark.parametrize(
    "model",
    [
        symsom.SOM((1, 2)),
        symsom.KMeans(2, distance="wasserstein", random_state=0),
        symsom.FuzzyCMeans(2, weight_by="component", random_state=0),
    ],
)
def test_summary_says_what_sets_each_group_apart(model):
    second, noise = np.arange(100) >= 30, np.random.default_rng(0).normal(0, 0.01, 100)
    radius = 1 + 5 * second + noise
    X = pd.DataFrame(
        {
            "span": pd.arrays.IntervalArray.from_arrays(-radius, radius),
            "level": noise[::-1] - second,
            "colour": pd.Categorical(np.where(second, "red", "blue")),
            "flat": 1.0,
        }
    )
    lines = model.fit(X).summary().splitlines()
    found = {line.split()[1]: set(line.split("%  ")[1].split(", ")) for line in lines[-2:]}
    assert found == {
        "30": {"narrow span", "high level", "colour: blue"},
        "70": {"wide span", "low level", "colour: red"},
    }
    assert ["flat", "number", "0.0%"] in [line.split() for line in lines]
