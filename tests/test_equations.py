"""Every estimator, distance and weighting against the NumPy transcription."""

import numpy as np
import pytest
import transcription as plain
from numpy.testing import assert_allclose, assert_array_equal
from samples import assert_never_rises, distance, intervals

from symsom import SOM, FuzzyCMeans, Grid, KMeans

X = intervals()
WEIGHTINGS = [
    {"weighting": None},
    {"weighting": "product", "scope": "global"},
    {"weighting": "product", "scope": "local"},
    {"weighting": "sum", "scope": "global"},
    {"weighting": "sum", "scope": "local", "beta": 3.0},
]
each_weighting = pytest.mark.parametrize("weights", WEIGHTINGS, ids=lambda w: str([*w.values()]))
each_distance = pytest.mark.parametrize("name", plain.DISTANCES)


def assert_same_fit(model, X, expected):
    assigned, prototypes, weights, history, D = expected
    if assigned.ndim == 2:
        assert_allclose(model.memberships_, assigned, atol=1e-8)
        assigned = assigned.argmax(axis=1)
    assert_array_equal(model.labels_, assigned)
    assert_array_equal(model.predict(X), assigned)
    assert_allclose(model.prototypes_, prototypes, rtol=1e-8)
    assert_allclose(model.weights_, weights, rtol=1e-6)
    assert_allclose(model.history_, history, rtol=1e-8)
    assert_allclose(model.transform(X), D, rtol=1e-6, atol=1e-12)
    assert model.criterion_ == model.history_[-1]
    assert (model.prototypes_[..., 0] <= model.prototypes_[..., 1]).all()


def compare_map(X, grid, assignment, name="euclidean", sample_weight=None, **options):
    options = {"weighting": "product"} | options
    start, radius = intervals(grid.size, X.shape[1], seed=1), (2.0, 0.6)
    bubble = grid.neighborhood == "bubble"
    som = SOM(grid, distance=distance(name), assignment=assignment, radius=radius, n_epochs=6)
    som.set_params(init=start, **options).fit(X, sample_weight=sample_weight)
    delta = plain.grid_distances(*grid.shape, grid.hexagonal, grid.toroidal)
    passes = plain.map_passes(delta, radius, 6, assignment, bubble)
    assert_same_fit(
        som, X, plain.fit(X, start, passes, name, sample_weight=sample_weight, **options)
    )
    assert som.score(X, sample_weight=sample_weight) == pytest.approx(-som.criterion_)


def compare_clustering(X, rule, name, sample_weight=None, **options):
    start, options = intervals(3, seed=0) + 0.1, {"weighting": "product"} | options
    model = KMeans() if isinstance(rule, plain.Hard) else FuzzyCMeans(fuzzifier=rule.fuzzifier)
    model.set_params(
        n_clusters=3, distance=distance(name), init=start, max_iter=4, tol=0, **options
    )
    model.fit(X, sample_weight=sample_weight)
    passes = [rule] * (model.n_iter_ + 1)
    expected = plain.fit(X, start, passes, name, sample_weight=sample_weight, **options)
    assert_same_fit(model, X, expected)
    return model


@each_weighting
@pytest.mark.parametrize("assignment", ["neighborhood", "nearest", "auto"])
def test_the_slides(weights, assignment):
    compare_map(X, Grid(2, 3), assignment, scale=False, reg=0, **weights)


@each_distance
@each_weighting
def test_map(name, weights):
    compare_map(X, Grid(3, 2), "auto", name, reg=0.1, **weights)


@each_distance
@each_weighting
@pytest.mark.parametrize("rule", [plain.Hard(np.eye(3)), plain.Fuzzy(1.7)], ids=["hard", "fuzzy"])
def test_clustering(name, weights, rule):
    assert_never_rises(compare_clustering(X, rule, name, reg=0.05, **weights).history_)


@each_distance
@pytest.mark.parametrize("scope", ["global", "local"])
def test_gaps_and_sample_weights(name, scope):
    X, s = intervals(gaps=0.15), np.random.default_rng(0).uniform(0.2, 3, 90)
    compare_map(X, Grid(2, 3), "neighborhood", name, s, scope=scope, reg=0.1)
    compare_clustering(X, plain.Hard(np.eye(3)), name, s, scope=scope, reg=0.1)
    compare_clustering(X, plain.Fuzzy(2), name, s, scope=scope, reg=0.1)


@each_distance
@each_weighting
def test_feature_weights(name, weights):
    options = {"feature_weights": [3, 0, 1, 0.5], "reg": 0.1, **weights}
    compare_map(X, Grid(3, 2), "auto", name, **options)
    assert_never_rises(compare_clustering(X, plain.Fuzzy(1.7), name, **options).history_)


def test_a_beta_for_each_cluster():
    options = {"weighting": "sum", "scope": "local", "beta": [2, 2.1, 2.2], "reg": 0.1}
    compare_clustering(X, plain.Fuzzy(2), "euclidean", **options)


@pytest.mark.parametrize("name", ["euclidean", "cityblock"])
@pytest.mark.parametrize("lattice", ["rectangular", "hexagonal"])
@pytest.mark.parametrize("toroidal", [False, True])
@pytest.mark.parametrize("neighborhood", ["gaussian", "bubble"])
def test_grids(name, lattice, toroidal, neighborhood):
    grid = Grid(4, 5, lattice=lattice, toroidal=toroidal, neighborhood=neighborhood)
    # A bubble's medians often coincide, and rounding would then break the ties in the sums.
    tied = neighborhood == "bubble" and name == "cityblock"
    compare_map(intervals(200), grid, "nearest" if tied else "auto", name, reg=0.1)


@pytest.mark.parametrize("name", ["euclidean", "hausdorff"])
@pytest.mark.parametrize("scope", ["global", "local"])
@pytest.mark.parametrize("gaps", [0, 0.1])
def test_a_table_large_enough_to_be_pruned(name, scope, gaps):
    compare_map(intervals(3000, 9, 8, gaps=gaps), Grid(7, 8), "auto", name, scope=scope, reg=0.1)


@each_distance
@each_weighting
def test_criterion_never_rises_at_a_fixed_radius(name, weights):
    som = SOM((2, 3), distance=distance(name), assignment="neighborhood", radius=(0.8, 0.8))
    som.set_params(n_epochs=8, init="random", random_state=0, reg=0, **weights).fit(X)
    assert_never_rises(som.history_)
    assert som.history_[-1] < som.history_[0]
