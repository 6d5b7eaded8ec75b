"""Inputs on which other clustering packages have gone wrong.

Thread counts are in test_kernels.py, and Ctrl-C in test_threads.py.
"""

import os
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import transcription as plain
from numpy.testing import assert_allclose, assert_array_equal
from samples import frame, histograms, intervals
from sklearn.exceptions import ConvergenceWarning

from symsom import SOM, FuzzyCMeans, Grid, KMeans, metrics
from symsom.datasets import make_intervals

X = intervals(300)
MODELS = [
    lambda **options: SOM((4, 5), **options),
    lambda **options: KMeans(4, random_state=0, n_init=1, **options),
    lambda **options: FuzzyCMeans(4, random_state=0, n_init=1, **options),
]
each_model = pytest.mark.parametrize("make", MODELS, ids=["SOM", "KMeans", "FuzzyCMeans"])


@each_model
@pytest.mark.parametrize("distance", ["euclidean", "cityblock", "mahalanobis"])
def test_a_huge_offset_changes_no_label(make, distance):
    exact = np.round(X * 1024) / 1024  # so that adding 1e9 loses no digit
    near, far = (make(distance=distance).fit(exact + offset) for offset in (0, 1e9))
    assert_array_equal(near.labels_, far.labels_)
    assert far.criterion_ == pytest.approx(near.criterion_, rel=1e-5)


@each_model
def test_one_nan_is_a_missing_value(make):
    numbers = X[..., 0].copy()
    numbers[7, 1] = np.nan
    model = make().fit(numbers)
    assert np.isfinite(model.prototypes_).all() and model.labels_[7] >= 0
    assert model.impute(numbers)[7, 1] == model.prototypes_[model.labels_[7], 1]


@each_model
@pytest.mark.parametrize("distance", ["euclidean", "hausdorff", "kl"])
def test_gaps_and_empty_rows(make, distance):
    table = intervals(300, gaps=0.1)
    table[[0, 17]] = np.nan
    from_array, from_frame = (make(distance=distance).fit(form) for form in (table, frame(table)))
    assert_array_equal(from_array.labels_, from_frame.labels_)
    assert_array_equal(np.flatnonzero(from_array.labels_ == -1), [0, 17])
    assert_array_equal(from_array.predict(table), from_array.labels_)
    assert np.isfinite(from_array.history_).all()
    pd.testing.assert_frame_equal(from_frame.impute(frame(table)), frame(from_array.impute(table)))


def test_an_empty_column_is_named():
    table = X.copy()
    table[:, 2] = np.nan
    with pytest.raises(ValueError, match="'v2' has no values"):
        SOM().fit(frame(table))


@pytest.mark.parametrize("scope", ["global", "local"])
def test_gaps_earn_no_weight(scope):
    table = intervals(6000)
    whole = KMeans(3, scope=scope, init=table[:3]).fit(table).weights_
    table[np.random.default_rng(0).random(6000) < 0.7, 1] = np.nan
    assert_allclose(KMeans(3, scope=scope, init=X[:3]).fit(table).weights_, whole, rtol=0.1)


@each_model
@pytest.mark.parametrize("weighting", ["product", "sum"])
@pytest.mark.parametrize("scope", ["global", "local"])
def test_a_constant_column_takes_no_part(make, weighting, scope):
    without = make(weighting=weighting, scope=scope).fit(X)
    model = make(weighting=weighting, scope=scope).fit(np.insert(X, 1, [0.1, 0.7], axis=1))
    assert_array_equal(model.labels_, without.labels_)
    assert_allclose(model.weights_, np.insert(without.weights_, 1, 0, axis=1))
    assert_allclose(model.prototypes_[:, 1], np.tile([0.1, 0.7], (len(model.weights_), 1)))


def test_one_epoch():
    som = SOM((4, 5), n_epochs=1).fit(X)
    assert som.n_iter_ == 1 and np.isfinite(som.prototypes_).all()


@pytest.mark.parametrize("distance", ["euclidean", "cityblock"])
def test_a_cell_that_no_row_reaches_keeps_its_prototype(distance):
    start = intervals(900, seed=1) + 1000 * (np.arange(900) >= 30)[:, None, None]
    som = SOM((30, 30), radius=(0.05, 0.05), n_epochs=3, init=start, scope="local")
    som.set_params(distance=distance).fit(X[:5])
    assert np.isfinite(som.prototypes_).all() and np.isfinite(som.weights_).all()
    assert_array_equal(som.prototypes_[-300:], start[-300:])


@pytest.mark.parametrize("table", [X[:12], X[[0, 1] * 10], X[[0] * 5], X[:1]], ids=len)
@pytest.mark.parametrize("init", ["pca", "random"])
@pytest.mark.parametrize("scope", ["global", "local"])
def test_more_cells_than_rows(table, init, scope):
    som = SOM((5, 5), init=init, scope=scope, reg=0, random_state=0).fit(table)
    distinct = len(np.unique(table, axis=0))
    assert min(distinct, 2) <= len(set(som.labels_)) <= distinct
    assert np.isfinite(som.prototypes_).all() and np.isfinite(som.history_).all()
    assert som.labels_.min() >= 0


@pytest.mark.parametrize("estimator", [KMeans, FuzzyCMeans])
@pytest.mark.parametrize("kind", ["intervals", "categories"])
def test_fewer_distinct_rows_than_clusters(estimator, kind):
    table = X[[0, 1, 2, 3] * 10]
    if kind == "categories":
        table = pd.DataFrame({"a": list("xxyy") * 10, "b": list("pqpq") * 10}, dtype="category")
    with pytest.warns(ConvergenceWarning, match="found 4 clusters.*distinct rows"):
        assert len(set(estimator(6, random_state=0).fit(table).labels_)) == 4


@pytest.mark.parametrize("shape", [(11, 7), (7, 11), (1, 5)])
def test_hexagonal_neighbours(shape):
    grid = Grid(*shape, lattice="hexagonal")
    delta = plain.grid_distances(*shape, hexagonal=True)
    assert np.bincount(grid.edges.ravel()).max() == (6 if shape[0] > 1 else 2)
    assert_allclose(delta[tuple(grid.edges.T)], 1)
    som = SOM(grid).fit(X)
    first, second = np.argsort(som.transform(X), axis=1, kind="stable")[:, :2].T
    assert metrics.topographic_error(som, X) == np.mean(delta[first, second] > 1.001)


def test_no_rows_by_units_array():
    table = make_intervals(200_000, 2, as_frame=False, random_state=0).data
    tracemalloc.start()
    try:
        som = SOM((30, 30), n_epochs=2).fit(table)
        som.predict(table)
        assert 0 < metrics.quantization_error(som, table) < 1
        assert 0 <= metrics.topographic_error(som, table) < 1
        assert 0.9 < metrics.explained_dispersion(som, table) < 1
        assert tracemalloc.get_traced_memory()[1] < 200_000 * 900 / 4
    finally:
        tracemalloc.stop()


def test_exponents_near_and_below_one():
    for model in FuzzyCMeans(3, fuzzifier=1.0001), FuzzyCMeans(3, weighting="sum", beta=1.0001):
        model.set_params(random_state=0).fit(X)
        assert np.isfinite(model.prototypes_).all() and np.isfinite(model.weights_).all()
        assert_allclose(model.memberships_.sum(axis=1), 1)
    for name in "fuzzifier", "beta":
        with pytest.raises(ValueError, match=name):
            FuzzyCMeans(3, **{name: 0.8}).fit(X)


def test_a_row_on_a_centre_has_membership_one():
    model = FuzzyCMeans(3, weighting=None, random_state=0).fit(X)
    assert_array_equal(model.predict_proba(model.prototypes_), np.eye(3))


def test_the_default_fuzzifier_finds_clusters_in_many_columns():
    data = make_intervals(2000, 16, 20, random_state=0)
    model = FuzzyCMeans(20, random_state=0).fit(data.data)
    assert metrics.corrected_rand(data.target, model.labels_) > 0.99
    assert metrics.partition_coefficient(model, data.data) > 0.8


def test_missing_and_unseen_categories():
    table = pd.DataFrame({"a": list("xxyy"), "b": list("ppqq")}, dtype="category")
    model = KMeans(2, init=table[1:3], weighting=None, scale=False).fit(table)
    new = pd.DataFrame({"a": [None, "z", None], "b": ["q", "q", None]})
    assert_array_equal(model.transform(new), [[1, 0], [2, 1], [np.nan, np.nan]])
    assert_array_equal(model.predict(new), [1, 1, -1])


@pytest.mark.parametrize("weight_by", ["variable", "component"])
def test_histograms_that_differ_only_in_spread(weight_by):
    classes = np.arange(80) % 2
    noise = histograms(np.random.default_rng(0).normal(size=80), 1)
    table = pd.DataFrame({"spread": histograms(0, 1 + 2 * classes), "noise": noise})
    model = KMeans(2, weight_by=weight_by, random_state=0).fit(table)
    assert metrics.corrected_rand(classes, model.labels_) == 1
    assert model.feature_importances_[0] > 0.7


def test_a_core_that_does_not_compile_gives_no_wheel(tmp_path):
    checkout = Path(__file__).parents[1]
    if not (checkout / "meson.build").exists():
        pytest.skip("needs the source")
    for name in "meson.build", "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(checkout / name, tmp_path)
    shutil.copytree(checkout / "symsom", tmp_path / "symsom")
    (tmp_path / "symsom/_kernels/cpu.pyx").write_text("cimport absent\n")  # the first to be built
    command = [sys.executable, "-P", "-c", "import mesonpy; mesonpy.build_wheel('.')"]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    built = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert built.returncode and "absent.pxd" in built.stdout
    assert not list(tmp_path.glob("*.whl"))


def test_a_global_matrix_is_learned_without_going_through_every_pair_of_columns():
    """Each step over units x pairs was a call that Ctrl-C had to wait for."""
    table = np.random.default_rng(0).normal(size=(100, 300))
    som = SOM((8, 8), distance="mahalanobis", weighting=None, n_epochs=2)
    tracemalloc.start()
    som.fit(table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 64 * (300 * 299 // 2) * 8
