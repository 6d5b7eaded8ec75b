"""Medians, Minkowski centres and sums of losses, against NumPy on awkward columns."""

import numpy as np
import pytest
import transcription as plain
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import kl_div

from symsom import SOM, Grid, KMeans, Minkowski
from symsom._kernels import kernels

EXPONENTS = [1, 1.05, 1.5, 2.5, 3, 4, 7, 20]


def awkward(n, seed=0):
    rng = np.random.default_rng(seed)
    far = rng.normal(size=n)
    far[[0, -1]] = 1e9, -1e6
    columns = [
        rng.normal(size=n),
        rng.integers(0, 3, n),
        rng.lognormal(0, 2, n),
        np.where(rng.random(n) < 0.9, 0, rng.exponential(size=n)),
        1e6 + rng.normal(size=n),
        np.where(np.arange(n) % 3 == 1, np.nan, rng.random(n)),
        np.full(n, 0.1),
        far,
    ]
    return np.column_stack(columns)


def neighborhood_of(grid, radius):
    """Return the kernels' K and the transcription's, whose last row serves the label -1."""
    if radius is None:
        return None, np.eye(grid.size + 1, grid.size)
    delta = plain.grid_distances(*grid.shape, grid.hexagonal, grid.toroidal)
    bubble = grid.neighborhood == "bubble"
    K = 1.0 * (delta <= radius) if bubble else np.exp(-(delta**2) / (2 * radius**2))
    return grid._at_radius(radius), np.vstack([K, np.zeros(grid.size)])


def assert_solves(rows, X, weights, labels, p, grid, radius):
    neighborhood, K = neighborhood_of(grid, radius)
    start = np.tile(X[len(X) // 2 // 3 * 3] + 0.01, (1, grid.size, 1))
    centres, losses = rows.solve(labels[None], neighborhood, start, True, 2)[:, 0]
    given_losses = rows.solve(labels[None], neighborhood, start, False, 2)[1, 0]
    H = K[labels] * (1 if weights is None else weights[:, None])
    for r, c in np.ndindex(centres.shape):
        used = ~np.isnan(X[:, c]) & (H[:, r] > 0)
        x, h, w = X[used, c], H[used, r], centres[r, c]
        if not used.any():
            assert (w, losses[r, c]) == (start[0, r, c], 0)
            continue
        if p == 1:
            assert w == plain.median(x, h)
        else:
            # The slope changes sign at the minimum.
            margin = 1e-9 * np.median(np.abs(x - w)) + 1e-14 * (abs(w) + np.nanmedian(abs(X[:, c])))
            sides = np.array([[w - margin - 1e-20], [w + margin + 1e-20]]) - x
            sides /= np.abs(sides).max()
            below, above = np.sign(sides) * np.abs(sides) ** (p - 1) @ h
            assert below <= 0 <= above
        rounding = 1e-15 * h.sum() * (np.ptp(X[~np.isnan(X[:, c]), c]) if p == 1 else 1e-3)
        for centre, loss in (w, losses[r, c]), (start[0, r, c], given_losses[r, c]):
            assert loss == pytest.approx(h @ np.abs(x - centre) ** p, rel=1e-9, abs=rounding)


@pytest.mark.parametrize("n", [1, 24, 25, 700, 70_000])
def test_the_sort_is_stable(n):
    rng = np.random.default_rng(0)
    nested = rng.choice([-1, 1], n) * 2.0 ** rng.integers(-1070, 100, n)
    X = np.column_stack([awkward(n), nested, np.arange(n)[::-1], np.full(n, np.nan)])
    rows = kernels.SortedRows(X, X.shape[1], None, 1, 2)
    found = map(np.asarray, (rows.values, rows.order, rows.counts))
    for column, values, order, count in zip(X.T, *found, strict=True):
        expected = np.argsort(column, kind="stable")[: np.count_nonzero(~np.isnan(column))]
        assert_array_equal(order[:count], expected)
        assert_array_equal(values[:count], column[expected])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    n=st.sampled_from([2, 31, 64, 65, 300, 2500]),
    p=st.sampled_from([1, 1, *EXPONENTS]),
    grid=st.builds(
        Grid,
        st.sampled_from([1, 2, 4]),
        st.integers(1, 3),
        lattice=st.sampled_from(["rectangular", "hexagonal"]),
        toroidal=st.booleans(),
        neighborhood=st.sampled_from(["gaussian", "bubble"]),
    ),
    radius=st.sampled_from([None, 0.3, 1.2]),
    weighted=st.booleans(),
    seed=st.integers(0, 99),
)
def test_centres_and_losses(n, p, grid, radius, weighted, seed):
    rng, X = np.random.default_rng(seed), awkward(n, seed)
    weights = rng.exponential(size=n) * (rng.random(n) < 0.9) if weighted else None
    labels = (X[:, seed % 3].argsort().argsort() * grid.size // n).astype(np.int32)
    labels[rng.random(n) < 0.05] = -1
    rows = kernels.SortedRows(X, X.shape[1], weights, p, 2)
    assert_solves(rows, X, weights, labels, p, grid, radius)


@pytest.mark.parametrize("p", [1, 1.5, 3])
@pytest.mark.parametrize("radius", [None, 0.5])
@pytest.mark.parametrize("weights", [None, np.arange(4000.0) % 3], ids=["plain", "weighted"])
def test_sums_follow_the_rows_that_move(p, radius, weights):
    rng, X, grid = np.random.default_rng(0), awkward(4000), Grid(2, 3)
    rows = kernels.SortedRows(X, X.shape[1], weights, p, 2)
    labels = rng.integers(0, 5, len(X), np.int32)
    # The far rows pass through a unit that then empties, and a row loses its label.
    for moved, label in (
        (slice(0), 0),
        (slice(None, None, 31), 5),
        (slice(None, None, 31), 1),
        (7, -1),
    ):
        labels[moved] = label
        assert_solves(rows, X, weights, labels, p, grid, radius)


@pytest.mark.parametrize("p", [1, 3])
def test_threads_may_change_between_passes(p):
    rng, X = np.random.default_rng(0), awkward(20_000)
    steady, changing = (kernels.SortedRows(X, X.shape[1], None, p, 1) for _ in range(2))
    labels = rng.integers(0, 4, (1, len(X)), np.int32)
    for threads in 1, 3, 2, 4:
        labels[0, rng.integers(0, len(X), 500)] = threads - 1
        task = labels, None, np.zeros((1, 4, X.shape[1])), True
        assert_array_equal(changing.solve(*task, threads), steady.solve(*task, 1))


@pytest.mark.parametrize("offset", [0, 1e6])
@pytest.mark.parametrize("model", [KMeans(4, n_init=3), SOM((3, 3), assignment="nearest")])
def test_kl_criterion_is_the_sum_over_rows(offset, model):
    X = awkward(3000)[:, 1:4] + offset
    model.set_params(distance="kl", weighting=None, scale=False, random_state=0).fit(X)
    x, w = X[:, None].astype(np.longdouble), np.maximum(model.prototypes_, 1e-300)
    D = kl_div(X[:, None], w) if offset == 0 else x * np.log1p((x - w) / w) - (x - w)
    K = neighborhood_of(Grid(3, 3), 0.33)[1] if isinstance(model, SOM) else np.eye(4)
    assert_allclose(model.criterion_, float((K[model.labels_] * D.sum(axis=2)).sum()), rtol=1e-8)


@pytest.mark.parametrize("distance", ["cityblock", "kl", Minkowski(3)], ids=str)
def test_threads_change_no_bit(distance):
    X = np.abs(awkward(20_000)[:, :6])
    model = SOM((4, 4), distance=distance, weighting="product", n_epochs=6, random_state=0)
    one = model.set_params(n_jobs=1).fit(X).history_, model.prototypes_
    three = model.set_params(n_jobs=3).fit(X).history_, model.prototypes_
    for first, second in zip(one, three, strict=True):
        assert_array_equal(first, second)
