"""The kernels' promises: float64 labels, whatever the screen, pruning or threads do."""

import sys
import tracemalloc
from dataclasses import replace
from itertools import cycle

import numpy as np
import pandas as pd
import pytest
import transcription as plain
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from samples import intervals
from sklearn.base import clone

from symsom import SOM, FuzzyCMeans, Grid, KMeans, Minkowski
from symsom._estimators import som as som_module
from symsom._kernels import kernels, using_threads
from symsom._training import neighborhood as neighborhood_module
from symsom._training import quantized
from symsom._training.membership import Hard, nearest
from symsom._training.rows import Block


def awkward(rng, kind, n, p):
    """Tables on which float32 alone gets labels wrong."""
    X = intervals(n, p, clusters=10, seed=rng.integers(1000))
    if kind == "ties":
        X = np.sort(rng.integers(0, 3, X.shape), axis=2).astype(float)
    if kind == "near ties":
        X = X[rng.integers(0, 12, n)] + rng.normal(0, 1e-7, (n, p, 1))
    if kind == "heavy tails":
        X = np.sort(np.exp(rng.normal(0, 5, X.shape)), axis=2)
    if kind == "far clusters":
        X += 1e6 * (np.arange(n) % 2)[:, None, None]
    if kind == "gaps":
        X[rng.random((n, p)) < 0.3] = np.nan
    return X


KINDS = ["plain", "ties", "near ties", "heavy tails", "far clusters", "gaps"]
pytestmark = pytest.mark.filterwarnings("ignore:.* far rows? had no weight")


def float64_labels(model, X):
    return nearest(model._fitted.costs(model._open(X).resident))


@given(
    seed=st.integers(0, 10**6),
    kind=st.sampled_from(KINDS),
    p=st.integers(1, 19),
    distance=st.sampled_from(["euclidean", "cityblock"]),
    scope=st.sampled_from(["global", "local"]),
    scale=st.booleans(),
)
def test_labels_are_those_of_float64(seed, kind, p, distance, scope, scale):
    X = awkward(np.random.default_rng(seed), kind, 1500, p)
    som = SOM((7, 9), distance=distance, scope=scope, scale=scale, assignment="nearest")
    expected = float64_labels(som.set_params(n_epochs=4, weighting="product").fit(X), X)
    assert_array_equal(som.labels_, expected)
    assert_array_equal(som.predict(X), expected)
    assert_array_equal([som.predict(X[i : i + 1])[0] for i in range(5)], expected[:5])


def assert_identical(first, second):
    for name in "labels_", "prototypes_", "weights_", "history_":
        assert_array_equal(getattr(first, name), getattr(second, name), err_msg=name)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("distance", ["euclidean", "hausdorff"])
@pytest.mark.parametrize("scope", ["global", "local"])
def test_pruning_changes_no_bit(kind, distance, scope, monkeypatch):
    X = awkward(np.random.default_rng(0), kind, 12_000, 5)
    monkeypatch.setattr(quantized, "MIN_ROWS", np.inf)
    options = {"grid": (8, 9), "n_epochs": 8, "distance": distance, "scope": scope}
    pruned = SOM(**options).fit(X)
    monkeypatch.setattr(som_module, "Hard", lambda *rule: Hard(*rule, prune=False))
    unpruned = SOM(**options).fit(X)
    assert not unpruned._fitted.membership.prune
    assert_identical(pruned, unpruned)


@pytest.fixture
def checked_passes(monkeypatch):
    """Compare each quantized pass with float64, and list the number of stages that it had."""
    passes, assign = [], quantized.QuantizedRows.assign

    def checked(self, costs, block, keys, bounds):
        if not assign(self, costs, block, keys, bounds):
            return False
        for run, labels in enumerate(block.labels):
            assert_array_equal(labels, nearest(costs(block, run)))
        passes.append("skipping" if bounds else {0: 1, 16: 2, 64: 3}[self.axes.shape[1]])
        return True

    monkeypatch.setattr(quantized.QuantizedRows, "assign", checked)
    monkeypatch.setattr(quantized, "MIN_ROWS", 1)
    return passes


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("p", "stages"), [(3, 1), (21, 2), (130, 3)])
@pytest.mark.parametrize("scope", ["global", "local"])
@pytest.mark.parametrize("distance", ["euclidean", "kl"])
def test_quantized_labels_are_those_of_float64(kind, p, stages, scope, distance, checked_passes):
    X = awkward(np.random.default_rng(p), kind, 601, p)
    X[7] = np.nan if kind == "gaps" else X[8]
    X = X - np.nanmin(X) if distance == "kl" else X.astype(np.float32 if p % 2 else float)
    SOM((8, 8 + (p > 3)), distance=distance, scope=scope, weighting="product", n_epochs=4).fit(X)
    assert len(checked_passes) >= 4 and set(checked_passes) == {stages}


@pytest.mark.parametrize("kind", KINDS[:-1])
@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.filterwarnings("ignore:found . clusters")
def test_skipped_rows_keep_the_labels_of_float64(kind, scale, checked_passes):
    X = awkward(np.random.default_rng(0), kind, 3000, 12)
    KMeans(9, n_init=2, max_iter=15, tol=0, weighting=None, scale=scale, random_state=0).fit(X)
    assert set(checked_passes) == {"skipping"}


@pytest.mark.parametrize("far", [1e12, 1e30, 1e100])
@pytest.mark.filterwarnings("ignore:found . clusters")
def test_quantizing_survives_rows_and_units_beyond_float32(far, checked_passes):
    X, weights = intervals(300, 25), np.ones(300)
    X[:3] *= far
    weights[:3] = 0
    for start in X[3:73], X[:70]:
        KMeans(70, init=start, max_iter=2, weighting="product").fit(X, sample_weight=weights)
    assert checked_passes


@pytest.mark.parametrize("weights", [None, "whole", "any"])
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_amended_moments_give_the_fit_of_fresh_ones(weights, gaps, monkeypatch):
    rng, n = np.random.default_rng(0), quantized.MIN_ROWS
    X = intervals(n, 3, clusters=5)
    start = np.concatenate([X[:8], X[:1] + 1000])  # the last is empty at first
    X[rng.random((n, 3)) < gaps] = np.nan
    weights = {None: None, "whole": rng.integers(0, 3, n), "any": rng.random(n)}[weights]
    options = {"init": start, "max_iter": 25, "tol": 0, "weighting": "product", "scope": "local"}
    amended = KMeans(9, **options).fit(X, sample_weight=weights)
    monkeypatch.setattr(quantized, "MIN_ROWS", np.inf)
    fresh = KMeans(9, **options).fit(X, sample_weight=weights)
    assert_array_equal(amended.labels_, fresh.labels_)
    for name in "prototypes_", "weights_", "history_":
        assert_allclose(getattr(amended, name), getattr(fresh, name), rtol=1e-11)


@pytest.mark.parametrize(
    "model",
    [SOM((5, 6)), SOM((15, 15), n_epochs=3), KMeans(4), FuzzyCMeans(3, max_iter=3)],
    ids=repr,
)
@pytest.mark.parametrize("n", [300, 3000])
def test_float32_gives_the_bits_of_its_float64_copy(model, n):
    X = awkward(np.random.default_rng(0), "gaps", n, 5).astype(np.float32)
    single, double = (clone(model).set_params(random_state=0).fit(x) for x in (X, X.astype(float)))
    assert_identical(single, double)
    assert_array_equal(single.transform(X), double.transform(X.astype(float)))
    assert_array_equal(single.predict(X), double.labels_)


def test_float32_is_not_copied():
    X = intervals(100_000, 32).astype(np.float32)
    tracemalloc.start()
    KMeans(4, init=X[:4], max_iter=2).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes


@pytest.mark.parametrize("distance", ["euclidean", "cityblock"])
@pytest.mark.parametrize("spread", [1e-4, 1e-2, 1])
def test_pruning_is_exact_where_gains_differ_widely(distance, spread):
    rng, n = np.random.default_rng(0), 6000
    cluster = rng.integers(0, 15, n)
    widths = spread * 10 ** rng.uniform(-2, 0, (15, 3))
    table = pd.DataFrame(rng.normal(rng.normal(0, 3, (15, 3))[cluster], widths[cluster]))
    table[3] = pd.Categorical((cluster + (rng.random(n) < 0.05)) % 4)
    som = SOM((8, 8), distance=distance, scope="local", reg=0, assignment="nearest", n_epochs=9)
    assert_array_equal(som.fit(table).labels_, float64_labels(som, table))


@pytest.mark.parametrize("distance", ["cityblock", Minkowski(3)], ids=str)
@pytest.mark.parametrize("lattice", ["rectangular", "hexagonal"])
@pytest.mark.parametrize(("toroidal", "radius"), [(False, 0.33), (True, 0.5), (False, 1.5)])
def test_a_window_of_cells_gives_the_rule_of_the_whole_map(distance, lattice, toroidal, radius):
    X, grid = intervals(3000, 1, clusters=2), Grid(12, 15, lattice=lattice, toroidal=toroidal)
    som = SOM(grid, distance=distance, assignment="nearest", n_epochs=4).fit(X)
    block, rule = som._open(X).resident, Hard(grid._at_radius(radius), by_neighborhood=True)
    block.labels[:] = som.labels_  # so that each batch is in one part of the map
    rule.assign(som._fitted.costs, block)
    costs = np.ascontiguousarray(som._fitted.costs(block).T)
    assert_array_equal(block.labels[0], rule.neighborhood.smooth(costs[None])[0].argmin(axis=0))


@pytest.mark.parametrize("kind", KINDS[:-1])
@pytest.mark.parametrize("distance", ["euclidean", "cityblock"])
def test_a_large_map_is_pruned_exactly(kind, distance):
    X = awkward(np.random.default_rng(0), kind, 1100, 2)
    som = SOM((45, 47), distance=distance, weighting="product", n_epochs=4).fit(X)
    block, neighborhood = som._open(X).resident, som.grid_._at_radius(0.8)
    rule, costs = Hard(neighborhood, distance == "euclidean").simplify(som._fitted.costs)
    for hints in som.labels_, som.labels_[::-1]:
        block.labels[:] = hints
        replace(rule, by_neighborhood=False).assign(costs, block)
        assert_array_equal(block.labels[0], nearest(costs(block)))


def test_an_empty_row_does_not_keep_another_run_s_pruning():
    X = intervals(2048, 3, clusters=12)
    X = X[np.argsort(X[:, 0, 0])]  # so that each batch is tight
    fitted = SOM((9, 9), assignment="nearest").fit(X)._fitted
    both = np.stack([fitted.centres, fitted.centres[::-1]])
    costs = fitted.objective.costs(fitted.objective.start(both))
    hints = np.zeros((2, 2048), np.int32)
    hints[1, 63::64] = -1
    block = Block(X.reshape(2048, -1), None, hints, False)
    with using_threads(1):
        Hard().assign(costs, block)
    assert_array_equal(block.labels, [nearest(costs(block, run)) for run in (0, 1)])


def test_pruning_is_exact_whatever_the_last_labels():
    X = intervals(5000, 3, clusters=12)
    som = SOM((9, 9), assignment="nearest", scope="local").fit(X)
    values = X.reshape(len(X), -1)
    for hints in np.zeros(5000), np.arange(5000) % 81, som.labels_[::-1], som.labels_:
        block = Block(values, None, hints.astype(np.int32)[None], False)
        Hard().assign(som._fitted.costs, block)
        assert_array_equal(block.labels[0], som.labels_)


@pytest.mark.parametrize(
    "model",
    [
        SOM((8, 8), n_epochs=6),
        SOM((15, 15), n_epochs=3, distance="hausdorff"),
        SOM((3, 4), n_epochs=6, init="random", n_init=5, scope="local"),
        SOM((8, 8), n_epochs=6, distance="cityblock"),
        KMeans(5, n_init=3, distance="mahalanobis", max_iter=5),
        KMeans(5, n_init=2, distance="kl", max_iter=3),
        FuzzyCMeans(5, n_init=2, max_iter=5),
        FuzzyCMeans(5, n_init=1, max_iter=3, distance="cityblock"),
    ],
    ids=repr,
)
def test_any_thread_count_gives_the_same_bits(model, monkeypatch):
    X = intervals(20_000, 24 if isinstance(model, SOM) else 4)  # sums that depend on their order
    # By default the count may change from one kernel to the next.
    counts = cycle([1, 2, 3, 2, 1, 1, 4])
    monkeypatch.setattr(sys.modules["symsom._kernels.threads"], "_throttle", lambda _: next(counts))
    first, *others = (
        type(model)(**{**model.get_params(), "n_jobs": n_jobs, "random_state": 0}).fit(X)
        for n_jobs in (1, 8, None)
    )
    for other in others:
        assert_identical(first, other)


def test_ties_go_to_the_lowest_unit():
    X = np.array([[0.0], [2.0], [4.0]] * 30)
    model = KMeans(3, init=X[2::-1], weighting=None).fit(X)
    assert_array_equal(model.predict([[1.0], [3.0]] * 50), [1, 0] * 50)


def test_rows_too_large_for_float32_are_still_labelled():
    X = np.array([[-1.0], [1.0]] * 50)
    model = KMeans(2, init=X[:2], distance="cityblock").fit(X)
    far = replace(model._fitted.costs, centres=np.array([[[-1e60], [1e60]]]))
    block = Block(
        np.tile([[3e60], [-3e60], [2e59]], (40, 1)), None, np.full((1, 120), -1, "i"), False
    )
    Hard().assign(far, block)
    assert_array_equal(block.labels[0], [1, 0, 1] * 40)


@given(
    rows=st.sampled_from([1, 2, 4, 6]),
    columns=st.integers(1, 7),
    hexagonal=st.booleans(),
    toroidal=st.booleans(),
    bubble=st.booleans(),
    radius=st.sampled_from([0.05, 0.7, 1.0, 2.3, 50.0]),
    width=st.integers(1, 40),
)
def test_smoothing_is_the_product_with_k(rows, columns, hexagonal, toroidal, bubble, radius, width):
    grid = Grid(
        rows,
        columns,
        lattice="hexagonal" if hexagonal else "rectangular",
        toroidal=toroidal,
        neighborhood="bubble" if bubble else "gaussian",
    )
    delta = plain.grid_distances(rows, columns, hexagonal, toroidal)
    K = 1.0 * (delta <= radius + 1e-9) if bubble else np.exp(-(delta**2) / (2 * radius**2))
    values = np.random.default_rng(0).random((2, grid.size, width))
    neighborhood, cells = grid._at_radius(radius), np.arange(grid.size, dtype=np.int32)
    assert_allclose(neighborhood.smooth(values), K @ values)
    assert_allclose(kernels.reach(neighborhood, grid.size, cells, 1), K, atol=1e-300)
    assert_allclose(grid.distance(cells[:, None], cells), delta, atol=1e-12)
    assert grid.diameter == pytest.approx(delta.max())
    assert_array_equal(grid.edges, np.argwhere(np.triu(np.isclose(delta, 1))))


@pytest.mark.parametrize("shape", [(1, 700), (300, 2), (130, 3), (2, 200)])
@pytest.mark.parametrize("lattice", ["rectangular", "hexagonal"])
@pytest.mark.parametrize("toroidal", [False, True])
@pytest.mark.parametrize("radius", [0.4, 2, 90])
def test_a_long_grid_is_smoothed_in_parts(shape, lattice, toroidal, radius, monkeypatch):
    monkeypatch.setattr(neighborhood_module, "MAX_WORK", 100_000)
    grid, rng = Grid(*shape, lattice=lattice, toroidal=toroidal), np.random.default_rng(0)
    K = np.exp(-(plain.grid_distances(*shape, grid.hexagonal, toroidal) ** 2) / (2 * radius**2))
    values = rng.random((1, grid.size, 3)) * (rng.random((grid.size, 1)) < 0.3)
    assert_allclose(grid._at_radius(radius).smooth(values), K @ values, atol=1e-300)


@given(fuzzifier=st.floats(1.01, 6) | st.sampled_from([2, 1.4, 1.1, 3]), units=st.integers(1, 20))
def test_memberships_over_many_magnitudes(fuzzifier, units):
    D = 10 ** np.random.default_rng(0).uniform(-30, 30, (70, units))
    u = (D / D.min(axis=1, keepdims=True)) ** (-1 / (fuzzifier - 1))
    u /= u.sum(axis=1, keepdims=True)
    for raised, expected in (False, u), (True, u**fuzzifier):
        found = D.copy()
        assert_array_equal(kernels.fuzzify(found, fuzzifier, None, raised, 2), D.argmin(axis=1))
        assert_allclose(found, expected, rtol=1e-11, atol=1e-290)
